import tempfile

import numpy as np
import onnx
import onnxruntime
import pytest
from support.networks import Network, resnet
from support.sample_models import counting_loop

from graphview import ModelError, load, optimize

WEIGHT = np.arange(4096, dtype=np.float32).reshape(64, 64)


def dense():
    net = Network()
    return net.finish({"x": (1, 64)}, net.op("", "Relu", net.op("", "Gemm", "x", WEIGHT)))


@pytest.mark.parametrize("form", ["path", "external", "bytes", "proto", "model"])
def test_every_source_keeps_its_weights_and_leaves_no_trace(form, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    proto, path = dense(), tmp_path / "my models" / "main.onnx"
    path.parent.mkdir()
    onnx.save(dense(), path, save_as_external_data=form == "external")
    sources = {"bytes": proto.SerializeToString(), "proto": proto, "model": load(proto)}
    files = set(tmp_path.rglob("*"))

    result = optimize(sources.get(form, path))

    (node,) = result.nodes()
    assert (result.name, node.op) == ("main (extended)", "FusedGemm")
    assert np.array_equal(node.inputs[1].numpy(), WEIGHT)
    assert (proto, set(tmp_path.rglob("*"))) == (dense(), files)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("level", ["basic", "extended", "all"])
def test_the_result_computes_the_same(level):
    proto = resnet([1])
    feed = {"x": np.random.default_rng(0).random((1, 4, 8, 8), np.float32)}
    expected, found = (
        onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)[0]
        for model in (proto, optimize(proto, level).native.proto())
    )
    assert np.allclose(found, expected)


def test_bodies_survive():
    assert len(optimize(counting_loop()).graphs) == 2


def test_a_refusal_gives_the_reason(capfd):
    proto = dense()
    proto.graph.node[1].op_type = "Unheard"
    with pytest.raises(ModelError, match=r"ONNX Runtime refuses.*Unheard"):
        optimize(proto)
    assert capfd.readouterr() == ("", "")


def test_bad_arguments_name_the_next_step(tmp_path):
    with pytest.raises(ValueError, match="basic, extended, all"):
        optimize(dense(), "most")
    with pytest.raises(ModelError, match="Export it to ONNX"):
        optimize("HloModule m\n\nENTRY e {\n  ROOT p = f32[2] parameter(0)\n}\n")
    onnx.save(dense(), tmp_path / "m.onnx", save_as_external_data=True)
    with pytest.raises(ModelError, match="Pass the model's path"):
        optimize((tmp_path / "m.onnx").read_bytes())
