"""Textbook architectures as ONNX, spelled out the way exporters do."""

from collections import Counter
from itertools import pairwise

import numpy as np
from onnx import helper, numpy_helper

from support.random_models import make_model, tensor_info


class Network:
    def __init__(self, named=True):
        self.nodes, self.constants = [], []
        self._named = named
        self._seen = Counter()

    def op(self, scope, kind, *inputs, **attrs):
        self._seen[scope, kind] += 1
        name = f"{scope}/{kind}_{self._seen[scope, kind]}" if self._named else None
        output = f"t{len(self.nodes)}"
        arguments = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        self.nodes.append(helper.make_node(kind, arguments, [output], name, **attrs))
        return output

    def _constant(self, value):
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def linear(self, scope, x, before=8, after=8):
        product = self.op(scope, "MatMul", x, ones(before, after))
        return self.op(scope, "Add", product, ones(after))

    def layer_norm(self, scope, x, axes=(-1,)):
        centred = self.op(scope, "Sub", x, self.op(scope, "ReduceMean", x, list(axes)))
        variance = self.op(scope, "ReduceMean", self.op(scope, "Pow", centred, 2.0), list(axes))
        deviation = self.op(scope, "Sqrt", self.op(scope, "Add", variance, 1e-5))
        scaled = self.op(scope, "Mul", self.op(scope, "Div", centred, deviation), ones(8))
        return self.op(scope, "Add", scaled, ones(8))

    def gelu(self, scope, x):
        gate = self.op(scope, "Add", self.op(scope, "Erf", self.op(scope, "Div", x, 1.414)), 1.0)
        return self.op(scope, "Mul", self.op(scope, "Mul", x, gate), 0.5)

    def reshape(self, scope, x, *tail):
        leading = self.op(scope, "Slice", self.op(scope, "Shape", x), [0], [2])
        return self.op(scope, "Reshape", x, self.op(scope, "Concat", leading, list(tail), axis=0))

    def attention(self, scope, x, mask, memory=None):
        def heads(name, perm):
            source = x if name == "query" else memory or x
            split = self.reshape(scope, self.linear(f"{scope}/{name}", source), 2, 4)
            return self.op(scope, "Transpose", split, perm=perm)

        scores = self.op(scope, "MatMul", heads("query", [0, 2, 1, 3]), heads("key", [0, 2, 3, 1]))
        scores = self.op(scope, "Div", scores, 2.0)
        weights = self.op(scope, "Softmax", self.op(scope, "Add", scores, mask) if mask else scores)
        mixed = self.op(scope, "MatMul", weights, heads("value", [0, 2, 1, 3]))
        merged = self.reshape(scope, self.op(scope, "Transpose", mixed, perm=[0, 2, 1, 3]), 8)
        return self.linear(f"{scope}/out", merged)

    def feed_forward(self, scope, x, width=16):
        hidden = self.gelu(scope, self.linear(f"{scope}/up", x, 8, width))
        return self.linear(f"{scope}/down", hidden, width, 8)

    def finish(self, inputs, output):
        inputs = [tensor_info(name, shape=shape) for name, shape in inputs.items()]
        return make_model(self.nodes, inputs, [tensor_info(output, shape=None)], self.constants)


def ones(*shape):
    return np.ones(shape, np.float32)


def transformer(layers, named=True, widths=None):
    """Pre-norm. As in real exports, the shared mask is made inside the first layer."""
    net = Network(named)
    x = net.linear("/embed", "x")
    mask = net.op("/layer.0/attention", "Mul", net.op("/layer.0/attention", "Neg", "mask"), 1e9)
    for index in range(layers):
        scope = f"/layer.{index}"
        attended = net.attention(f"{scope}/attention", net.layer_norm(f"{scope}/ln1", x), mask)
        x = net.op(scope, "Add", x, attended)
        width = (widths or {}).get(index, 16)
        fed = net.feed_forward(f"{scope}/mlp", net.layer_norm(f"{scope}/ln2", x), width)
        x = net.op(scope, "Add", x, fed)
    output = net.linear("/head", net.layer_norm("/norm", x), 8, 3)
    return net.finish({"x": ("batch", "tokens", 8), "mask": ("tokens", "tokens")}, output)


def translator(layers=3):
    """An encoder, and a decoder that reads it by cross-attention."""
    net = Network()

    def tower(name, x, memory=None):
        x = net.linear(f"/{name}/embed", x)
        for scope in (f"/{name}/layer.{index}" for index in range(layers)):
            for part, source in [("self", None), ("cross", memory)][: 2 if memory else 1]:
                normed = net.layer_norm(f"{scope}/{part}_norm", x)
                x = net.op(scope, "Add", x, net.attention(f"{scope}/{part}", normed, None, source))
            fed = net.feed_forward(f"{scope}/mlp", net.layer_norm(f"{scope}/mlp_norm", x))
            x = net.op(scope, "Add", x, fed)
        return net.layer_norm(f"/{name}/norm", x)

    output = tower("decoder", "target", tower("encoder", "source"))
    return net.finish({"source": (1, 9, 8), "target": (1, 4, 8)}, output)


def unet(widths=(4, 8, 16, 32), has_skips=True):
    net = Network(named=False)

    def pair(x, before, after):
        for channels in (before, after):
            x = net.op("", "Relu", net.op("", "Conv", x, ones(after, channels, 3, 3), pads=[1] * 4))
        return x

    x, skips = pair("x", 3, widths[0]), []
    for before, after in pairwise(widths):
        skips.append(x)
        x = pair(net.op("", "MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]), before, after)
    for before, after in pairwise(widths[::-1]):
        x = net.op("", "ConvTranspose", x, ones(before, after, 2, 2), strides=[2, 2])
        x = net.op("", "Concat", skips.pop(), x, axis=1) if has_skips else x
        x = pair(x, before if has_skips else after, after)
    return net.finish({"x": (1, 3, 32, 48)}, net.op("", "Conv", x, ones(2, widths[0], 1, 1)))


def resnet(stages):
    net = Network(named=False)

    def conv(x, **attrs):
        return net.op("", "Conv", x, ones(4, 4, 1, 1), **attrs)

    x = net.op("", "Relu", conv("x"))
    for blocks in stages:
        for index in range(blocks):
            branch = conv(net.op("", "Relu", conv(x)))
            x = net.op("", "Relu", net.op("", "Add", branch, x if index else conv(x)))
    return net.finish({"x": (1, 4, 8, 8)}, net.op("", "GlobalAveragePool", x))


def experts(count):
    net = Network()
    results = [net.feed_forward(f"/experts.{index}", "x") for index in range(count)]
    total = results[0]
    for result in results[1:]:
        total = net.op("", "Add", total, result)
    return net.finish({"x": (1, 4, 8)}, total)
