"""Small models that the tests' kernels build."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from support.networks import Network


def two_blocks(activation="Relu"):
    """Two scopes of MatMul and an activation, then a Softmax. `activation` is the second's."""
    nodes, weights, value = [], [], "x"
    for scope, op, shape in [("encoder", "Tanh", (8, 24)), ("decoder", activation, (24, 4))]:
        weight = np.linspace(-1, 1, shape[0] * shape[1], dtype="float32").reshape(shape)
        weights.append(numpy_helper.from_array(weight, f"{scope}.weight"))
        product = [value, f"{scope}.weight"], [f"{scope}.product"]
        value = f"{scope}.result"
        nodes += [
            helper.make_node("MatMul", *product, name=f"/{scope}/MatMul"),
            helper.make_node(op, [f"{scope}.product"], [value], name=f"/{scope}/act"),
        ]
    nodes.append(helper.make_node("Softmax", [value], ["y"], name="/Softmax", axis=1))
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", 8])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", 4])
    return helper.make_model(helper.make_graph(nodes, "two_blocks", [x], [y], weights))


def nested_encoder():
    """Post-norm layers, whose attention module holds its sum and its norm, as BERT's does.

    The head has a quantised weight, and takes only a shape from the branch `sizer`.
    """
    net = Network()
    x = net.linear("/embed", "x")
    for index in range(3):
        scope = f"/encoder/layer.{index}"
        attended = net.attention(f"{scope}/attention/self", x, "mask")
        x = net.op(f"{scope}/attention/output", "Add", attended, x)
        x = net.layer_norm(f"{scope}/attention/output/LayerNorm", x)
        x = net.op(f"{scope}/output", "Add", net.feed_forward(f"{scope}/intermediate", x), x)
        x = net.layer_norm(f"{scope}/output/LayerNorm", x)
    net.constants.append(numpy_helper.from_array(np.ones((8, 8), "int8"), "head.weight_quantized"))
    weight = net.op("/head", "DequantizeLinear", "head.weight_quantized", 0.5)
    sized = net.op("/sizer", "Neg", net.op("/sizer", "Relu", "other"))
    x = net.op("/head", "Reshape", net.op("/head", "MatMul", x, weight), net.op("", "Shape", sized))
    return net.finish({"x": (1, 4, 8), "other": (4, 8), "mask": (4, 4)}, x)


def stacked_layers(count=4):
    """Equal layers, each of which reshapes a tensor to a shape that it computes."""
    nodes, weights, value = [], [], "x"
    for index in range(count):
        scope = f"/layer.{index}"
        weights.append(numpy_helper.from_array(np.eye(8, dtype="float32"), f"{scope}/weight"))
        for op, inputs in [
            ("MatMul", [value, f"{scope}/weight"]),
            ("Sub", [f"{scope}/MatMul:0", value]),
            ("Shape", [f"{scope}/Sub:0"]),
            ("Reshape", [f"{scope}/Sub:0", f"{scope}/Shape:0"]),
            ("Neg", [f"{scope}/Reshape:0"]),
            ("Tanh", [f"{scope}/Neg:0"]),
        ]:
            value = f"{scope}/{op}:0"
            nodes.append(helper.make_node(op, inputs, [value], name=f"{scope}/{op}"))
    nodes.append(helper.make_node("Softmax", [value], ["y"], name="/Softmax", axis=1))
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", 8]) for name in "xy")
    return helper.make_model(helper.make_graph(nodes, "stacked_layers", [x], [y], weights))
