"""The scanner of protobuf's wire format, against the protobuf package."""

import io
import random

import onnx
import pytest
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from support.random_models import random_model

from graphview.readers.common.protobuf import (
    MessageCopy,
    WireError,
    WireScanner,
    encode_field,
    leading_fields,
)


def parsed(data):
    return [(field.field_number, field.data) for field in UnknownFieldSet(Empty.FromString(data))]


def random_fields(rng):
    """Some are longer than what the scanner reads at once."""
    return [
        (
            rng.choice([1, 15, 16, 2**29 - 1]),
            rng.choice([0, 127, 128, 2**64 - 1, rng.randbytes(rng.choice([0, 200, 16380, 40000]))]),
        )
        for _ in range(rng.randrange(1, 40))
    ]


@pytest.mark.parametrize("seed", range(20))
def test_fields_are_written_found_and_replaced_as_protobuf_reads_them(seed):
    rng = random.Random(seed)
    fields = random_fields(rng)
    data = b"".join(encode_field(*field) for field in fields)
    assert parsed(data) == fields
    assert leading_fields(data) == fields[:3]
    scanner = WireScanner(io.BytesIO(b"before" + data + b"after"))
    copy, expected = MessageCopy(scanner, 6, 6 + len(data)), []
    for field, (number, start, body, end) in zip(
        fields, scanner.fields(6, 6 + len(data)), strict=True
    ):
        assert (number, scanner.read(body, end)) == (
            field[0],
            field[1] if isinstance(field[1], bytes) else b"",
        )
        if is_replaced := rng.random() < 0.5:
            copy.replace(start, end, encode_field(2, b"new"))
        expected.append((2, b"new") if is_replaced else field)
    assert parsed(copy.finish()) == expected


def test_fields_of_a_fixed_width_are_stepped_over():
    data = onnx.AttributeProto(name="a", f=0.5, i=3).SerializeToString()
    assert leading_fields(data) == [(1, b"a"), (2, b"\0\0\0?"), (3, 3)]


def test_the_start_of_a_message_gives_the_start_of_its_last_field():
    model = random_model(random.Random(0), 30)
    data = onnx.ModelProto(ir_version=9, graph=model.graph).SerializeToString()
    (_, version), (number, graph) = leading_fields(data[:50])
    assert (version, number) == (9, 7)
    assert graph and model.graph.SerializeToString().startswith(graph)


@pytest.mark.parametrize(
    "data", [b"\x0a\x05abc", b"\x08", b"\x08" + b"\xff" * 11, b"\x00\x00", b"\x0f\x00", b"\x0d\x00"]
)
def test_damage_stops_a_scan_and_is_no_error_when_sniffing(data):
    with pytest.raises(WireError):
        list(WireScanner(io.BytesIO(data)).fields(0, len(data)))
    assert leading_fields(b"\x08\x01" + data)[0] == (1, 1)
