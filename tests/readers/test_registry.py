import os
import subprocess
import sys

import onnx.parser
import pytest

from graphview.ir import ModelError
from graphview.readers import load
from graphview.readers.common.source import StampedFile

PROTO = onnx.parser.parse_model(
    '<ir_version: 10, opset_import: ["": 18]> net (float[2] x) => (float[2] y) { y = Relu(x) }'
)
DATA = PROTO.SerializeToString()


@pytest.mark.parametrize("name", ["my model.onnx", "my model.ONNX", "my model.pb", "my model"])
def test_a_file_is_recognised_whatever_its_suffix(tmp_path, name):
    (tmp_path / name).write_bytes(DATA)
    model = load(str(tmp_path / name))
    assert (model.name, model.description, model.warnings) == ("my model", "ONNX opset 18", ())
    assert model.native.path == tmp_path / name


@pytest.mark.parametrize("source", [DATA, bytearray(DATA), memoryview(DATA), PROTO])
def test_sources_in_memory(source):
    model = load(source)
    assert (model.name, [node.op for node in model.nodes()]) == ("net", ["Relu"])
    assert model.native.proto() == PROTO
    assert load(model) is model


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.onnx", b"", "is empty"),
        ("a.onnx", b"version https://git-lfs.github.com/spec/v1\r\noid sha256:0", "git lfs pull"),
        ("a.onnx", DATA[:20], "truncated"),
        ("a.onnx", DATA[:2], "no graph"),
        ("a.onnx", b"<!DOCTYPE html><html>", "web page"),
        ("a.onnx.gz", b"\x1f\x8b\x08", "Unpack"),
        ("a.hlo", "HloModule m".encode("utf-16"), "UTF-16"),
        ("a.txt", b"hello", "unknown format"),
    ],
)
def test_refusals_name_the_cause(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ModelError, match=message):
        load(tmp_path / name)


@pytest.mark.filterwarnings("ignore:.*experimental")
@pytest.mark.parametrize("suffix", ["onnxtxt", "pbtxt", "json"])
def test_onnx_as_text_is_refused_with_a_step_that_works(tmp_path, suffix):
    onnx.save(PROTO, path := tmp_path / f"model.{suffix}")
    with pytest.raises(ModelError, match=r"onnx\.load"):
        load(path)
    assert load(onnx.load(path)).find(op="Relu")


def test_what_is_not_a_model_file(tmp_path):
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "absent.onnx")
    with pytest.raises(ModelError, match="folder"):
        load(tmp_path)
    with pytest.raises(ModelError, match="type dict"):
        load({})
    with pytest.raises(ModelError, match="no format 'caffe'"):
        load(DATA, format="caffe")


def test_a_stamped_file_survives_chdir_and_notices_a_change(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "weights"
    path.write_bytes(b"abcdef")
    file = StampedFile.of(path.relative_to(tmp_path))
    monkeypatch.chdir(tmp_path.parent)
    assert file.read(2, 3) == b"cde"
    path.write_bytes(b"ABCDEF")
    os.utime(path, ns=(1, 1))
    with pytest.raises(ModelError, match=r"view\.update"):
        file.read(2, 3)


def test_the_first_picture_needs_no_slow_import_and_the_final_pass_is_silent():
    code = f"""
import sys
from graphview.readers import load
model = load({DATA!r})
model.types.fast()
assert not {{"sympy", "onnx_shape_inference", "onnxruntime"}} & set(sys.modules)
assert model.value("y").shape == (2,)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
