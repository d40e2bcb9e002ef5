"""Written as WebDNN's `dump_dot` writes. Its axes go by name, in any order."""


def _variable(name, style="", **sizes):
    shape = "doubleoctagon" if name.startswith("w") else "octagon"
    label = f"{name}\n{tuple(sizes.values())}\nOrder=[{', '.join(sizes)}]"
    return f'var_{name} [label="{label}",shape={shape},style="{style}"];'


def _operator(op, inputs, result, **parameters):
    label = "\n".join([f"{op}1", op, *(f"{key}={value}" for key, value in parameters.items())])
    edges = (f'var_{name} -> op_{op} [label="{port}"];' for port, name in inputs.items())
    head = f'op_{op} [label="{label}", shape=box];'
    return "\n".join([head, *edges, f'op_{op} -> var_{result} [label="y"];'])


def cnn():
    halving = {"ksize": (2, 2), "stride": (2, 2)}
    lines = [
        _variable("x", "dashed", N=1, H=17, W=9, C=3),
        _variable("w1", KH=3, KW=2, C=3, N=8),
        _variable("w2", N=4, KH=2, KW=2, C=8),
        _variable("w3", C=4, H=8, W=8, N=10),
        _variable("a", N=1, H=8, W=8, C=8),
        _variable("b", N=1, H=8, W=8, C=8),
        _variable("c", N=1, H=4, W=4, C=8),
        _variable("d", C=4, N=1, H=8, W=8),
        _variable("y", "bold", N=1, C=10),
        _operator("Convolution2D", {"x": "x", "w": "w1"}, "a", ksize=(3, 2), stride=(2, 1)),
        _operator("Relu", {"x0": "a"}, "b"),
        _operator("MaxPooling2D", {"x": "b"}, "c", **halving),
        _operator("Deconvolution2D", {"x": "c", "w": "w2"}, "d", **halving),
        _operator("Linear", {"x": "d", "w": "w3"}, "y"),
    ]
    return "\n".join(["digraph webdnn_ir {", *lines, "}"])


FORMATS = {"WebDNN": str.encode}
