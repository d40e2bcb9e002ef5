"""Whatever ONNX Runtime runs can be run, optimised and timed."""

import gc
import tempfile

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from support.onnx_text import parse

from graphview import GraphView, load, optimize
from graphview.runtime.onnx import optimizing
from graphview.runtime.onnx.profiling import measure_time

X = np.random.default_rng(0).random((4, 4), np.float32)


def with_functions():
    """One function is called at the top, and in a branch within a loop within another function."""
    return parse(
        """net (float[4,4] x) => (float[4,4] y) <int64 n = {3}> {
            [first] a = local.Dense (x, x)
            [again] b = local.Dense (a, x)
            [refine] y = local.Refine (b, x, n) }""",
        "Dense (x, w) => (y) { t = MatMul (x, w) y = Tanh (t) }",
        """Refine (x, w, n) => (y) {
            y = Loop (n, "", x) <body = step (int64 i, bool go, h) => (more, next) {
                more = Identity (go)
                total = ReduceSum <keepdims = 0> (h)
                zero = Constant <value_float = 0.0> ()
                positive = Greater (total, zero)
                next = If (positive) <
                    then_branch = yes () => (p) { p = local.Dense (h, w) },
                    else_branch = no () => (q) { q = Neg (h) }> }> }""",
    )


def of_ir_version_3():
    """Every weight is an input too, and one is folded."""
    proto = onnx.parser.parse_model("""<ir_version: 3, opset_import: ["": 8]>
        net (float[4,4] x) => (float[4,4] y) {
            turned = Transpose (w)
            [product] a = MatMul (x, turned)
            [tanh] y = Tanh (a) }""")
    proto.graph.initializer.append(numpy_helper.from_array(X, "w"))
    proto.graph.input.append(helper.make_tensor_value_info("w", onnx.TensorProto.FLOAT, X.shape))
    return proto


def result_of(proto):
    return onnxruntime.InferenceSession(proto.SerializeToString()).run(None, {"x": X})[0]


@pytest.mark.parametrize(
    ("build", "timed"),
    [(with_functions, {"first", "again", "refine"}), (of_ir_version_3, {"product", "tanh"})],
)
def test_a_model_that_runs_is_optimised_and_timed(build, timed):
    truth = result_of(build())
    for level in ("basic", "extended", "all"):
        optimised = optimize(build(), level)
        assert ([value.name for value in optimised.main.inputs], optimised.warnings) == (["x"], ())
        assert result_of(optimised.native.proto()) == pytest.approx(truth, abs=1e-5)
    assert GraphView(build()).run(X)["y"] == pytest.approx(truth, abs=1e-5)
    timing = measure_time(load(build()), {"x": X})
    assert ({node.name for node in timing.by_node}, timing.unplaced) == (timed, 0)


def test_large_weights_stay_in_a_file_for_as_long_as_they_are_needed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(optimizing, "_MAX_BYTES_IN_MEMORY", 0)
    weight = np.arange(4096, dtype=np.float32).reshape(4, -1)
    proto = parse("net (float[4,4] x) => (float[4,1024] y) { y = MatMul (x, w) }")
    proto.graph.initializer.append(numpy_helper.from_array(weight, "w"))
    model = optimize(proto)
    assert measure_time(model, {"x": X}).unplaced == 0
    value = model.value("w")
    del model
    gc.collect()
    assert np.array_equal(value.numpy(), weight)
    del value
    gc.collect()
    assert not list(tmp_path.iterdir())
