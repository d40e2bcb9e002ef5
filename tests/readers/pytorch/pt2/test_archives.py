"""make_archives.py writes net.pt2, and net.json with PyTorch's own account of it."""

import io
import json
import pickle
import random
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from graphview import GraphView, ModelError, load
from graphview.ir import element_count
from graphview.ir.calls import arguments, carried, steering_inputs

PATH = Path(__file__).with_name("net.pt2")
TRUTH = json.loads(PATH.with_suffix(".json").read_text())
with zipfile.ZipFile(PATH) as archive:
    MEMBERS = {name: archive.read(name) for name in archive.namelist()}
PROGRAM = "net/models/model.json"
INDEX = "net/data/weights/model_weights_config.json"


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def test_counts_and_weights_are_pytorchs():
    model = load(PATH.read_bytes())
    assert (len(model.nodes()), model.warnings) == (TRUTH["operators"], ())
    weights = {name: v for name, v in model.main.values.items() if v.role == "weight"}
    assert sum(element_count(v.shape) for v in weights.values()) == TRUTH["parameters"]
    assert {n: v.numpy().astype(float).tolist() for n, v in weights.items()} == TRUTH["weights"]


def test_scopes_shapes_and_source_lines():
    model = load(PATH)
    (norm,) = model.find(op="batch_norm")
    assert model.main.scope_classes[norm.scope] == "BatchNorm1d"
    assert (norm.scope, norm.metadata["code"]) == (("stem", "1"), "h = self.head(self.stem(x))")
    batch = model.value("x").shape[0]
    assert [value.shape for value in model.main.outputs] == [(f"4*{batch}",), (batch, 3)]
    assert "torch.cond(" in model.find(op="sin")[0].metadata["code"]


def test_branches_and_loops_open():
    view = GraphView(PATH)
    (cond,), (loop,) = view.model.find(op="cond"), view.model.find(op="while_loop")
    assert [value.producer.op for value in steering_inputs(cond)] == ["gt"]
    assert [value.producer.op for value in arguments(cond, "false").values()] == ["mul"]
    assert [value.producer.op for value, _ in carried(loop, "body")] == ["add", "mul"]
    view.expand_all()
    shown = {box.node.op for box in view.boxes() if box.node}
    assert {"sin", "cos", "lt"} <= shown
    plumbing = {"zeros", "sym_size", "_assert_tensor_metadata"}
    assert plumbing <= {node.op for node in view.model.nodes()} - shown


def test_a_write_through_a_view_comes_before_the_next_read():
    nodes = load(PATH).nodes()
    edges = [(first.op, node.op) for node in nodes for first in node.control_inputs]
    assert edges == [("copy_", "matmul")]
    assert not load(PATH).value("ones").is_constant


def test_pickled_weights_are_left_alone():
    index = MEMBERS[INDEX].replace(b'"use_pickle": false', b'"use_pickle": true')
    model = load(zipped(MEMBERS | {INDEX: index}))
    assert "pickled" in model.warnings[0]
    with pytest.raises(ModelError, match="no data"):
        model.value("turned").numpy()


def test_reading_imports_no_torch():
    code = f"import sys, graphview; graphview.load({str(PATH)!r}).value('turned').numpy()"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.pt", zipped({"a/data.pkl": b""}), "pickle"),
        ("pytorch_model.bin", zipped({"a/data.pkl": b""}), "pickle"),
        ("old.bin", pickle.dumps(0x1950A86A20F9469CFC6C, 2), "pickle"),
        ("a.PTH", pickle.dumps({"a": 1}), "pickle"),
        ("a.pt", zipped({"a/data/0": b"", "a/data.pkl": b"", "a/constants.pkl": b""}), "Script"),
        ("a.pt2", zipped({"a/data/aotinductor/model/a.so": b""}), "AOTInductor"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_say_what_to_do(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ModelError, match=rf"{message}.*torch\.export\.save"):
        load(tmp_path / name)


def test_a_syntax_error_gives_its_line():
    with pytest.raises(ModelError, match="line 3"):
        load(zipped(MEMBERS | {PROGRAM: b"{\n\n]"}))


def slots(tree):
    for key, child in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(child, dict | list):
            yield from slots(child)


def test_damage_gives_a_model_error_or_a_model_that_draws():
    rng = random.Random(0)
    for turn in range(150):
        if turn % 3:
            member = rng.choice([PROGRAM, PROGRAM, INDEX])
            tree = json.loads(MEMBERS[member])
            parent, key = rng.choice(list(slots(tree)))
            parent[key] = rng.choice([None, -1, 2**70, "x", "", [], {}, [[1]], 0.5])
            data = zipped(MEMBERS | {member: json.dumps(tree)})
        else:
            data = bytearray(PATH.read_bytes())
            at = rng.randrange(len(data))
            data[at : at + rng.choice([1, 1, 1, 9999])] = rng.randbytes(1)
        with suppress(ModelError):
            view = GraphView(data)
            assert view.boxes()
            for value in view.model.main.values.values():
                if value.is_constant:
                    assert value.numpy().shape == value.data.shape
