"""The NaN that is blamed is the one that spoils the output, in every format that runs."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import torch
from support.onnx_text import parse
from torch import nn
from torch.nn import functional

from graphview import load
from graphview.runtime.executing import run_model

# The logarithm of DECOY is NaN in its first row, and the root of CULPRIT in its last.
DECOY, CULPRIT = np.ones((2, 4, 4), np.float32)
DECOY[0], CULPRIT[3, 1:3] = -1, -1
TRIANGLE = np.tril(np.ones((4, 4), np.float32))


def onnx_run(body, **options):
    constants = """int64[1] one = {1}, int64[1] zero = {0}, int64[1] end = {99}, float nil = {0},
        int64[2] rows = {1, 3}, int64[2] sizes = {1, 3}, int64[1] flat = {-1}, int64[1] four = {4},
        int64[4] image = {1, 1, 4, 4}, int64[1] two = {2}, int64[1] three = {3},
        float[1,1,3,3] kernel = {1, 1, 1, 1, 1, 1, 1, 1, 1}, float[4] ones = {1, 1, 1, 1},
        int64[4] pads = {2, 0, 0, 0}, int64[1,1] first = {0}, float[1,4] row = {1, 2, 3, 4}"""
    head = f"net (float[4,4] a, float[4,4] b) => (y) <{constants}>"
    text = f"{head} {{ logs = Log(a) roots = Sqrt(b) both = Add(logs, roots) {body} }}"
    proto = parse(text.replace("(y)", "(float[?] y)"))
    proto.graph.output[0].ClearField("type")
    run = run_model(load(proto), [DECOY, CULPRIT], **options)
    assert run.error is None
    return run


@pytest.mark.parametrize(
    "body",
    [
        "c = Greater(a, nil) y = Where(c, both, roots)",
        "c = IsNaN(logs) y = Where(c, nil, both)",
        "y = Slice(both, one, end)",
        "n = Shape <end = 1> (a) s = Sub(n, one) y = Slice(both, s, n)",
        "y = Gather(both, rows)",
        "dropped, y = Split(both, sizes)",
        "t = Transpose(both) y = Slice(t, one, end, one)",
        "r = Reshape(both, flat) y = Slice(r, four, end)",
        "c = Concat <axis = 0> (logs, roots) y = Slice(c, four, end)",
        "p = Pad(both, pads) y = Slice(p, three, end)",
        "y = ScatterND(both, first, row)",
        "m = MatMul(both, b) y = Slice(m, one, end)",
        "m = Gemm <transB = 1> (b, both) y = Slice(m, one, end, one)",
        "m = ReduceSum(both, one) y = Slice(m, one, end)",
        "m = Softmax(both) y = Slice(m, one, end)",
        "m = LayerNormalization(both, ones) y = Slice(m, one, end)",
        "r = Reshape(both, image) c = Conv <pads = [1,1,1,1]> (r, kernel) "
        "y = Slice(c, two, end, two)",
    ],
)
def test_a_nan_in_discarded_elements_is_not_blamed(body):
    run = onnx_run(body)
    assert np.isnan(run["y"]).any()
    assert run.fault.message == "NaN first arises at Sqrt 'roots'."


def test_of_two_that_spoil_the_output_the_first_is_blamed():
    assert onnx_run("y = Neg(both)").first_non_finite.op == "Log"


def test_a_finite_output_is_said_to_be_so():
    message = onnx_run("y = Slice(both, one, three)").fault.message
    assert message.endswith("It does not reach the outputs, which are finite.")


def test_integers_that_are_made_of_a_nan_are_doubted():
    run = onnx_run("y = ArgMax(roots)")
    assert run.first_non_finite.op == "Sqrt"
    assert "ArgMax 'y' makes integers of it" in run.fault.message


def test_elements_that_were_not_kept_leave_a_doubt():
    message = onnx_run("y = Slice(both, one, end)", budget=0).fault.message
    assert message.endswith("through Add 'both', so the cause may instead be at Sqrt 'roots'.")


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, a, b):
        return self.function(a, b)


def torch_fault(function, a=DECOY, b=CULPRIT):
    inputs = torch.tensor(a), torch.tensor(b)
    run = run_model(load(Calling(function), inputs=inputs), inputs)
    (output,) = run.outputs.values()
    np.testing.assert_array_equal(np.isnan(output), function(*inputs).isnan())
    assert np.isnan(output).any()
    return run.fault


def overwrite(a, b):
    both = a.log() + b.sqrt()
    both[a < 0] = 0
    return both


def overwrite_a_view(a, b):
    both = a.log() + b.sqrt()
    both[0] = 0
    return both * 2


def write_into_a_view(a, b):
    result = torch.zeros(4, 4)
    result[1:] = (a.log() + b.sqrt())[1:]
    return result


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: torch.where(a > 0, a.log(), b.sqrt()) + b.sqrt(),
        lambda a, b: (a.log() + b.sqrt()).masked_fill(a < 0, 0),
        lambda a, b: a.log().nan_to_num() + b.sqrt(),
        lambda a, b: (a.log() + b.sqrt())[-1],
        lambda a, b: (a.log() + b.sqrt()).T[:, 1:],
        lambda a, b: (a.log() + b.sqrt()).chunk(2)[1],
        lambda a, b: (a.log() + b.sqrt()).unbind()[3],
        lambda a, b: torch.stack([a.log(), b.sqrt()])[1],
        lambda a, b: (a.log() + b.sqrt()).triu(1)[1:].sum() + b.sqrt(),
        lambda a, b: functional.linear(a.log() + b.sqrt(), b)[torch.tensor([1, 3])],
        overwrite,
        overwrite_a_view,
        write_into_a_view,
        lambda a, b: write_into_a_view(a, b) * 2,
    ],
)
def test_pytorch_passes_over_discarded_elements(function):
    fault = torch_fault(function)
    assert fault.node.op == "sqrt"
    assert fault.message.endswith(("at sqrt.", f"at sqrt {fault.node.name!r}."))


@pytest.mark.parametrize(
    "attend",
    [
        lambda bias, q: torch.softmax(q @ q.T + bias, -1),
        lambda bias, q: torch.log_softmax(bias + q, -1).exp(),
        lambda bias, q: functional.scaled_dot_product_attention(q[None], q[None], q[None], bias),
    ],
)
def test_the_logarithm_of_a_mask_is_not_blamed(attend):
    assert torch_fault(lambda a, b: attend(a.log(), b.sqrt()), TRIANGLE).node.op == "sqrt"


def test_a_row_that_a_logarithm_masks_entirely_is_the_softmaxs_fault():
    fault = torch_fault(lambda a, b: torch.softmax(a.log() + b, -1), np.tril(TRIANGLE, -1))
    assert fault.node.op == "softmax"
    assert "masked entirely" in fault.message


def test_the_logarithm_in_an_entropy_is_blamed():
    fault = torch_fault(lambda a, b: (a * a.log()).sum() + b, TRIANGLE)
    assert (fault.node.op, fault.is_nan) == ("log", False)


def in_keras(function):
    a, b = (keras.Input((4,), batch_size=4, name=name) for name in "ab")
    return keras.Model([a, b], function(keras.ops, keras.ops.log(a), keras.ops.sqrt(b), a))


def in_tensorflow(function):
    traced = tf.function(lambda a, b: function(tf, tf.math.log(a), tf.sqrt(b), a), autograph=False)
    return traced.get_concrete_function(*(tf.TensorSpec([4, 4], name=name) for name in "ab"))


def in_litert(function):
    concrete = in_tensorflow(function)
    return tf.lite.TFLiteConverter.from_concrete_functions([concrete], tf.Module()).convert()


@pytest.mark.parametrize("build", [in_keras, in_tensorflow, in_litert])
@pytest.mark.parametrize(
    ("function", "first"),
    [
        (lambda ops, logs, roots, a: ops.where(a > 0, logs + roots, 0.0), DECOY),
        (lambda ops, logs, roots, a: (logs + roots)[1:, :], DECOY),
        (lambda ops, logs, roots, a: ops.transpose(logs + roots)[:, 3], DECOY),
        (lambda ops, logs, roots, a: getattr(ops, "nn", ops).softmax(logs + roots), TRIANGLE),
    ],
)
def test_other_formats_pass_over_masks_and_discarded_elements(build, function, first):
    model = load(build(function))
    is_first = (value.name.removesuffix(":0").endswith("a") for value in model.main.inputs)
    fault = run_model(model, [first if each else CULPRIT for each in is_first]).fault
    assert fault.node.spec.meaning == "sqrt"
    assert "instead" not in fault.message
