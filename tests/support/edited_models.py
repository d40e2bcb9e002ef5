"""Two versions of a model, with one known change of each kind."""

from onnx import helper

from support.networks import Network, ones


def edited_pair():
    def build(is_new):
        net = Network()

        def add(name, op, inputs, output, **attrs):
            net.nodes.append(helper.make_node(op, inputs, [output], name, **attrs))

        product = net.op("/block", "MatMul", "x", ones(8, 8))
        if is_new:
            net.nodes[-1] = helper.make_node("Gemm", ["x", "c0", "c0"], ["sum"], "gemm")
        else:
            add("/block/Add", "Add", [product, "c0"], "sum")
        add("/block/LeakyRelu", "LeakyRelu", ["sum"], "leaky", alpha=0.5 if is_new else 0.25)
        add("/block/Tanh", "Tanh", ["leaky"], "tanh")
        if not is_new:
            add("/head/Identity", "Identity", ["tanh"], "same")
        add("/head/Exp", "Exp", ["tanh" if is_new else "same"], "exp")
        add("/head/Softmax", "Softmax", ["exp"], "y")
        if is_new:
            add("/head/Neg", "Neg", ["y"], "z")
        return net.finish({"x": [8, 8]}, "z" if is_new else "y")

    return build(False), build(True)
