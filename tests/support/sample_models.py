"""Small ONNX models, built in code, whose right picture is known."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from support.random_models import OPSETS, make_model, tensor_info, weight


def node(op, inputs, output, name=None, **attrs):
    outputs = output if isinstance(output, list) else [output]
    return helper.make_node(op, inputs, outputs, name, **attrs)


def two_blocks(activation="Relu"):
    """x → encoder(project, activation) → head(scale, Softmax) → y."""
    nodes = [
        node("MatMul", ["x", "w"], "p", "/encoder/project/MatMul"),
        node("Add", ["p", "b"], "q", "/encoder/project/Add"),
        node(activation, ["q"], "h", "/encoder/act"),
        node("Constant", [], "two", "/head/Constant", value=weight("", (), 2)),
        node("Div", ["h", "two"], "s", "/head/Div"),
        node("Softmax", ["s"], "y", "/head/Softmax", axis=1),
    ]
    ramp = numpy_helper.from_array(np.arange(24, dtype=np.float32).reshape(4, 6), "w")
    output = tensor_info("y", shape=("batch", 6))
    return make_model(nodes, ["x"], [output], [ramp, weight("b", (6,))])


def crossed_calls():
    """One function, with two independent paths through it, called at two shapes."""
    body = [node("Relu", ["p"], "r", "left"), node("Neg", ["q"], "s", "right")]
    function = helper.make_function("local", "Pair", ["p", "q"], ["r", "s"], body, OPSETS)
    nodes = [
        node("Pair", ["x", "z"], ["a", "b"], "first", domain="local"),
        node("Pair", ["b", "a"], ["c", "d"], "second", domain="local"),
        node("Abs", ["c"], "from_z", "end_z"),
        node("Abs", ["d"], "from_x", "end_x"),
    ]
    wide = [tensor_info(name, shape=(2, 9)) for name in ("z", "from_z")]
    return make_model(nodes, ["x", wide[0]], [wide[1], "from_x"], functions=[function])


def multiplying_functions(depth=10, calls=10):
    functions = [
        helper.make_function("local", "F0", ["p"], ["r"], [node("Relu", ["p"], "r")], OPSETS)
    ]
    for level in range(1, depth + 1):
        body = [node(f"F{level - 1}", [f"v{i}"], f"v{i + 1}", domain="local") for i in range(calls)]
        functions.append(
            helper.make_function("local", f"F{level}", ["v0"], [f"v{calls}"], body, OPSETS)
        )
    top = node(f"F{depth}", ["x"], "y", "top", domain="local")
    return make_model([top], ["x"], ["y"], functions=functions)


def recursive_function():
    body = [node("Relu", ["p"], "q"), node("Again", ["q"], "r", "again", domain="local")]
    function = helper.make_function("local", "Again", ["p"], ["r"], body, OPSETS)
    top = node("Again", ["x"], "y", "top", domain="local")
    return make_model([top], ["x"], ["y"], functions=[function])


def counting_loop():
    """The body reads `step` from outside, and carries `total`."""
    flags = [tensor_info(name, TensorProto.BOOL, ()) for name in ("go", "again")]
    body = helper.make_graph(
        [node("Add", ["total", "step"], "sum", "accumulate"), node("Identity", ["go"], "again")],
        "body",
        [tensor_info("i", TensorProto.INT64, ()), flags[0], tensor_info("total")],
        [flags[1], tensor_info("sum")],
    )
    nodes = [
        node("Abs", ["x"], "step", "make_step"),
        node("Loop", ["trips", "", "x"], "y", "repeat", body=body),
    ]
    return make_model(nodes, ["x", tensor_info("trips", TensorProto.INT64, ())], ["y"])


def scoped_chain(blocks, width, changed=None):
    """Many scopes of unlike operators. `changed` turns that one operator into a Floor."""
    kinds = ["Relu", "Neg", "Tanh", "Sigmoid", "Abs", "Exp", "Sin"]
    picks = np.random.default_rng(0).integers(len(kinds), size=blocks * width)
    nodes = [
        node(
            "Floor" if at == changed else kinds[pick],
            [f"v{at}"],
            f"v{at + 1}",
            f"/stage{at // width // 20}/block{at // width}/op{at}",
        )
        for at, pick in enumerate(picks)
    ]
    return make_model(nodes, ["v0"], [f"v{len(nodes)}"])
