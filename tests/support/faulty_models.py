"""Small models that go wrong for some inputs."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper


def _model(nodes, inputs, functions=()):
    declared = [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in inputs.items()]
    result = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("own", 1)]
    graph = helper.make_graph(nodes, "faulty", declared, [result])
    return helper.make_model(graph, opset_imports=opsets, ir_version=9, functions=functions)


def rooted():
    """The square root gives NaN for a negative input."""
    steps = [
        ("Identity", ["x"], "a", "/first/Identity"),
        ("Add", ["a", "a"], "b", "/first/Add"),
        ("Sqrt", ["b"], "c", "/second/Sqrt"),
        ("Neg", ["c"], "d", "/second/Neg"),
        ("Exp", ["d"], "e", "/third/Exp"),
        ("Neg", ["e"], "y", "/third/Neg"),
    ]
    nodes = [helper.make_node(op, ins, [out], name) for op, ins, out, name in steps]
    return _model(nodes, {"x": ["batch", 3, 4, 4]})


def ramp(*, negative_at=None):
    x = np.arange(96, dtype=np.float32).reshape(2, 3, 4, 4)
    if negative_at:
        x[negative_at] = -1
    return {"x": x}


def rooted_weight():
    """The square root of a weight, which is folded into the division, gives one NaN."""
    nodes = [
        helper.make_node("Relu", ["x"], ["a"], "/first/Relu"),
        helper.make_node("Sqrt", ["variance"], ["deviation"], "/norm/Sqrt"),
        helper.make_node("Div", ["a", "deviation"], ["b"], "/norm/Div"),
        helper.make_node("Neg", ["b"], ["y"], "/norm/Neg"),
    ]
    model = _model(nodes, {"x": [2, 4]})
    variance = np.float32([4, 9, -1, 16])
    model.graph.initializer.append(numpy_helper.from_array(variance, "variance"))
    return model


def mismatched():
    """It fails unless its inputs are of one length."""
    return _model([helper.make_node("Add", ["a", "b"], ["y"], "sum")], {"a": ["n"], "b": ["m"]})


def called_twice():
    """The same function takes the root of x, and then of its negation."""
    body = [helper.make_node("Sqrt", ["p"], ["q"]), helper.make_node("Exp", ["q"], ["r"])]
    root = helper.make_function("own", "Root", ["p"], ["r"], body, [helper.make_opsetid("", 18)])
    nodes = [
        helper.make_node("Root", ["x"], ["a"], "good", domain="own"),
        helper.make_node("Neg", ["a"], ["b"]),
        helper.make_node("Root", ["b"], ["y"], "bad", domain="own"),
    ]
    return _model(nodes, {"x": ["n"]}, [root])
