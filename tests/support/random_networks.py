"""Seeded networks that run, made of the patterns that optimisers and quantisers rewrite."""

import random

import numpy as np
from onnx import helper, numpy_helper

from support.random_models import make_model, tensor_info

WIDTH = 16
STYLES = ("scoped", "counted", "plain")


class RandomNetwork:
    """`style` is how an exporter would name things: by module, by operator, or by number."""

    def __init__(self, seed, *, has_functions=False):
        self.rng, self._numbers = random.Random(seed), np.random.default_rng(seed)
        self.style = STYLES[seed // 2 % len(STYLES)]
        self.nodes, self.constants, self.functions = [], [], []
        self._shared, self._counts, self._scope = {}, {}, ""
        self._sharing = self.rng.choice([0, 0, 0.5, 1])
        is_image = seed % 2 == 0
        shape = (2, WIDTH, 6, 6) if is_image else (2, 5, WIDTH)
        self.feed = {"x": self._numbers.standard_normal(shape, np.float32)}
        if is_image:
            blocks = [self.conv_block] * 3 + [self.bottleneck, self.branches, self.gate, self.pool]
        else:
            blocks = [self.mlp, self.mlp, self.attention, self.gated_mlp, self.norm, self.dense]
            blocks.append(self.positions)
        x = "x"
        for index in range(self.rng.randint(2, 5)):
            self._scope = f"/block{index}"
            start = len(self.nodes)
            x = self.rng.choice(blocks)(x)
            if has_functions and self.rng.random() < 0.6:
                self._make_function(start, x)
        self._scope = "/head"
        y = self.classify(x) if is_image else self.dense(x)
        if not is_image and self.rng.random() < 0.5:
            shape = ("batch", "tokens", WIDTH)
        ends = [tensor_info("x", shape=shape)], [tensor_info(y, shape=[None] * (3 - is_image))]
        self.proto = make_model(self.nodes, *ends, self.constants, self.functions)

    def _next(self, key):
        self._counts[key] = self._counts.get(key, -1) + 1
        return self._counts[key]

    def op(self, kind, *inputs, **attrs):
        if self.style == "scoped":
            name = f"{self._scope}/{kind}_{self._next((self._scope, kind))}"
            output = f"{name}_output_0"
        elif self.style == "counted":
            output = f"{kind.lower()}_{self._next(kind)}".removesuffix("_0")
            name = f"node_{output}"
        else:
            name, output = None, f"t{self._next('t')}"
        arguments = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        self.nodes.append(helper.make_node(kind, arguments, [output], name, **attrs))
        return output

    def _constant(self, value):
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        stem = f"{self._scope[1:]}.p" if self.style == "scoped" else "w"
        self.constants.append(numpy_helper.from_array(array, f"{stem}{len(self.constants)}"))
        return self.constants[-1].name

    def weight(self, *shape, mean=0.0, spread=None):
        key = shape, mean
        if key not in self._shared or self.rng.random() >= self._sharing / (len(shape) ** 2):
            spread = spread or (np.prod(shape[1:]) if shape[1:] else 9) ** -0.5
            values = mean + spread * self._numbers.uniform(-1.7, 1.7, shape)
            self._shared[key] = self._constant(values.astype(np.float32))
        return self._shared[key]

    def _make_function(self, start, result):
        body, self.nodes[start:] = self.nodes[start:], []
        made = {name for node in body for name in node.output}
        reads = list(dict.fromkeys(n for node in body for n in node.input if n not in made))
        name, opsets = f"Block{len(self.functions)}", [helper.make_opsetid("", 18)]
        self.functions.append(helper.make_function("local", name, reads, [result], body, opsets))
        self.nodes.append(helper.make_node(name, reads, [result], name.lower(), domain="local"))

    def maybe(self, chance=0.5):
        return self.rng.random() < chance

    def activation(self, x):
        match self.rng.choice(["Relu"] * 3 + ["Sigmoid", "Tanh", "Clip", "Leaky", "silu", "gelu"]):
            case "Clip":
                return self.op("Clip", x, 0.0, self.rng.choice([1.0, 6.0]))
            case "Leaky":
                return self.op("LeakyRelu", x, alpha=0.1)
            case "silu":
                return self.op("Mul", x, self.op("Sigmoid", x))
            case "gelu":
                gate = self.op("Add", self.op("Erf", self.op("Div", x, 2**0.5)), 1.0)
                return self.op("Mul", self.op("Mul", x, gate), 0.5)
            case kind:
                return self.op(kind, x)

    def no_op(self, x):
        return self.op(self.rng.choice(["Identity", "Dropout"]), x) if self.maybe(0.15) else x

    def conv(self, x, inputs=WIDTH):
        size, groups = self.rng.choice([1, 3]), WIDTH if self.maybe(0.15) else 1
        pads = [size // 2] * 4
        if size > 1 and self.maybe(0.2):
            x, pads = self.op("Pad", x, [0, 0, 1, 1] * 2), [0] * 4
        bias = [self.weight(WIDTH)] * self.maybe()
        kernel = self.weight(WIDTH, inputs // groups, size, size)
        x = self.op("Conv", x, kernel, *bias, pads=pads, group=groups)
        if self.maybe(0.15):
            x = self.op(self.rng.choice(["Mul", "Add"]), x, self.weight(WIDTH, 1, 1, mean=1.0))
        return self.batch_norm(x) if self.maybe() else x

    def batch_norm(self, x):
        scale, variance = (self.weight(WIDTH, mean=1.0, spread=0.3) for _ in range(2))
        shift, mean = self.weight(WIDTH), self.weight(WIDTH)
        return self.op("BatchNormalization", x, scale, shift, mean, variance)

    def conv_block(self, x):
        if self.maybe(0.15):
            x = self.activation(self.batch_norm(x))
        x = self.no_op(self.conv(x))
        return self.activation(x) if self.maybe(0.8) else x

    def bottleneck(self, x):
        terms = [self.conv(self.conv_block(x)), self.conv(x) if self.maybe() else x]
        total = self.op("Add", *self.rng.sample(terms, 2))
        return self.activation(total) if self.maybe(0.7) else total

    def branches(self, x):
        joined = self.op("Concat", self.conv_block(x), self.conv_block(x), axis=1)
        return self.conv(joined, 2 * WIDTH)

    def gate(self, x):
        pooled = self.op("GlobalAveragePool", x)
        mixed = self.op("Conv", pooled, self.weight(WIDTH, WIDTH, 1, 1))
        return self.op("Mul", x, self.op("Sigmoid", mixed))

    def pool(self, x):
        kind = self.rng.choice(["MaxPool", "AveragePool"])
        return self.op(kind, x, kernel_shape=[3, 3], pads=[1] * 4)

    def classify(self, x):
        x = self.op("Flatten", self.op("GlobalAveragePool", x))
        for _ in range(self.rng.randint(1, 2)):
            weights = self.weight(WIDTH, WIDTH), self.weight(WIDTH)
            x = self.op("Gemm", x, *weights, transB=int(self.maybe()))
            x = self.activation(x) if self.maybe() else x
        return self.op("Softmax", x) if self.maybe() else x

    def dense(self, x):
        x = self.op("MatMul", x, self.weight(WIDTH, WIDTH))
        if self.maybe(0.8):
            x = self.op("Add", *self.rng.sample([x, self.weight(WIDTH)], 2))
        return x

    def norm(self, x):
        scale, shift = self.weight(WIDTH, mean=1.0), self.weight(WIDTH)
        if self.maybe(0.6):
            return self.op("LayerNormalization", x, scale, shift)
        centred = self.op("Sub", x, self.op("ReduceMean", x, [-1]))
        variance = self.op("ReduceMean", self.op("Pow", centred, 2.0), [-1])
        scaled = self.op("Div", centred, self.op("Sqrt", self.op("Add", variance, 1e-5)))
        return self.op("Add", self.op("Mul", scaled, scale), shift)

    def positions(self, x):
        length = self.op("Gather", self.op("Shape", x), 1)
        rows = self.op("Gather", self.weight(8, WIDTH), self.op("Range", 0, length, 1))
        return self.op("Add", x, rows)

    def residual(self, x, layer):
        is_before = self.maybe()
        branch = self.no_op(layer(self.norm(x) if is_before else x))
        total = self.op("Add", *self.rng.sample([x, branch], 2))
        return total if is_before else self.norm(total)

    def mlp(self, x):
        return self.residual(x, lambda h: self.dense(self.activation(self.dense(h))))

    def gated_mlp(self, x):
        return self.dense(self.op("Mul", self.activation(self.dense(x)), self.dense(x)))

    def attention(self, x):
        def heads(h, perm):
            split = self.op("Reshape", self.dense(h), [0, 0, 2, WIDTH // 2])
            return self.op("Transpose", split, perm=perm)

        def attend(h):
            scores = self.op("MatMul", heads(h, [0, 2, 1, 3]), heads(h, [0, 2, 3, 1]))
            weights = self.op("Softmax", self.op("Div", scores, 8**0.5))
            mixed = self.op("MatMul", weights, heads(h, [0, 2, 1, 3]))
            merged = self.op("Transpose", mixed, perm=[0, 2, 1, 3])
            return self.dense(self.op("Reshape", merged, [0, 0, WIDTH]))

        return self.residual(x, attend)
