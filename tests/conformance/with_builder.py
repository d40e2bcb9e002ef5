from graphview import Builder

from .networks import as_it_is


class _Chain:
    """Applies each operator to the last result, and to weights of the given shapes."""

    def __init__(self, shape, dtype="float32"):
        self.net = Builder("net")
        self.last = self.net.input("x", f"{dtype}{shape}")
        self._count = 0

    def weight(self, shape):
        self._count += 1
        return self.net.weight(f"w{self._count}", f"float32{shape}")

    def then(self, op, result, *weights, category=None, **attrs):
        return self.node(op, [self.last, *map(self.weight, weights)], result, category, **attrs)

    def node(self, op, inputs, result, category=None, **attrs):
        self.last = self.net.node(op, inputs, f"float32{result}", attrs=attrs, category=category)
        return self.last

    def finish(self):
        self.net.output(self.last)
        return self.net


def cnn():
    chain = _Chain([1, 17, 9, 3])
    chain.then("Conv", [1, 8, 8, 8], [3, 2, 3, 8], category="conv", strides=[2, 1], dilation=1)
    chain.then("Relu", [1, 8, 8, 8])
    chain.then("max_pool2d", [1, 4, 4, 8], kernel_size=2, stride=2, data_format="NHWC")
    chain.then("Deconv", [1, 8, 8, 4], [2, 2, 4, 8], category="conv", stride=2, dilation=1)
    chain.then("Flatten", [1, 256])
    chain.then("Dense", [1, 10], [10, 256], category="linear")
    return chain.finish()


def grouped():
    chain = _Chain([1, 4, 9, 9])
    chain.then("Conv2d", [1, 8, 7, 7], [8, 1, 3, 3], stride=1, dilation=1)
    chain.then("Conv2d", [1, 6, 3, 3], [6, 4, 3, 3], stride=1, dilation=2)
    return chain.finish()


def transformer():
    chain, stream = _Chain([2, 6], "int64"), [2, 6, 16]
    x = chain.node("Embedding", [chain.weight([11, 16]), chain.last], stream)
    heads = []
    for _ in range(3):
        chain.node("MatMul", {"x": x, "weights": chain.weight([16, 16])}, stream)
        heads.append(chain.then("Reshape", [2, 2, 6, 8]))
    chain.node("scaled_dot_product_attention", heads, [2, 2, 6, 8], is_causal=False, scale=8**-0.5)
    chain.then("Reshape", stream)
    chain.node("Add", [x, chain.then("Linear", stream, [16, 16])], stream)
    chain.then("layer_norm", stream, [16], normalized_shape=[16])
    chain.then("Linear", [2, 6, 24], [24, 16])
    chain.then("Relu", [2, 6, 24])
    chain.then("MatMul", stream, [24, 16])
    return chain.finish()


def lstm():
    chain, stated = _Chain([2, 5, 6]), {"num_layers": 1, "bidirectional": False}
    chain.then("LSTM", [2, 5, 7], [28, 6], [28, 7], [28], hidden_size=7, **stated)
    return chain.finish()


FORMATS = {"Builder": as_it_is}
