"""The output shapes and weights of built-in layers, derived from their config.

A rule may raise on a config that it does not understand, which leaves the result unknown.
Weights are listed in the order, and under the paths, that a `.keras` file stores them.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

Dims = tuple[Any, ...]
Config = Mapping[str, Any]
Derived = tuple[list[Dims], dict[str, Dims]]
Rule = Callable[[str, Config, list[Dims]], Derived]

_RULES: list[tuple[re.Pattern[str], Rule]] = []


def derive(op: str, config: Config, inputs: list[Dims]) -> Derived:
    for pattern, rule in _RULES:
        if pattern.fullmatch(op):
            return rule(op, config, inputs)
    raise LookupError(op)


def _rule(pattern: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.append((re.compile(pattern), rule))
        return rule

    return register


def product(dims: Sequence[Any]) -> Any:
    return None if None in dims else math.prod(dims)


def axes_of(axis: Any, rank: int) -> list[int]:
    return sorted(range(rank)[a] for a in ([axis] if isinstance(axis, int) else axis))


def broadcast(shapes: Sequence[Dims]) -> Dims:
    columns = zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1)
    sizes = [
        next((d for d in column if d not in (1, None)), None if None in column else 1)
        for column in columns
    ]
    return tuple(sizes[::-1])


def reshaped(source: Dims, target: Sequence[Any]) -> Dims:
    total, rest = product(source), product([dim for dim in target if dim != -1])
    return tuple((total // rest if total and rest else None) if d == -1 else d for d in target)


def _each(value: Any, count: int) -> list[Any]:
    return [value] * count if isinstance(value, int) else list(value)


def _split(c: Config, x: Dims) -> tuple[Dims, Any]:
    """An image's spatial dimensions and its channels."""
    return (x[2:], x[1]) if c.get("data_format") == "channels_first" else (x[1:-1], x[-1])


def _join(c: Config, x: Dims, space: Sequence[Any], channels: Any) -> list[Dims]:
    first = c.get("data_format") == "channels_first"
    return [(x[0], channels, *space) if first else (x[0], *space, channels)]


def _bias(c: Config, *dims: Any) -> dict[str, Dims]:
    return {"bias": dims} if c["use_bias"] else {}


def _within(path: str, weights: dict[str, Dims]) -> dict[str, Dims]:
    return {f"{path}/{name}": dims for name, dims in weights.items()}


def _slide(c: Config, space: Dims, window: Any, transposed: bool = False) -> list[Any]:
    rank = len(space)
    steps = _each(c["strides"] or window, rank), _each(c.get("dilation_rate", 1), rank)
    extras = _each(c["output_padding"], rank) if c.get("output_padding") else [None] * rank
    valid = c["padding"] == "valid"
    sizes: list[Any] = []
    for size, width, step, gap, extra in zip(
        space, _each(window, rank), *steps, extras, strict=True
    ):
        reach = (width - 1) * gap + 1
        if size is None:
            sizes.append(None)
        elif not transposed:
            sizes.append(-(-(size - reach + 1 if valid else size) // step))
        elif extra is None:
            sizes.append(size * step + (max(reach - step, 0) if valid else 0))
        else:
            sizes.append((size - 1) * step + reach + extra - (0 if valid else reach // 2 * 2))
    return sizes


@_rule(
    r"Activation|(Leaky|Thresholded)?ReLU|ELU|Softmax|(Spatial|Alpha|Gaussian)?Dropout(\dD)?"
    r"|GaussianNoise|ActivityRegularization|Masking|Identity|Rescaling|UnitNormalization"
    r"|Random(Flip|Rotation|Zoom|Translation|Contrast|Brightness)"
)
def _same(op: str, c: Config, xs: list[Dims]) -> Derived:
    return [xs[0]], {}


@_rule("Dense")
def _dense(op: str, c: Config, xs: list[Dims]) -> Derived:
    units = c["units"]
    return [(*xs[0][:-1], units)], {"kernel": (xs[0][-1], units), **_bias(c, units)}


@_rule("EinsumDense")
def _einsum_dense(op: str, c: Config, xs: list[Dims]) -> Derived:
    given, kernel, result = re.split(",|->", c["equation"].replace(" ", "").replace("...", "."))
    stated = _each(c["output_shape"], 1)
    sizes = dict(zip(result.replace(".", "")[::-1], stated[::-1], strict=False))
    elided = "." * (len(xs[0]) - len(given) + 1)
    axes = list(zip(given.replace(".", elided), xs[0], strict=True))
    sizes |= dict(axes)
    rest = [size for letter, size in axes if letter == "."]
    letters = result.replace(".", elided)
    dims = tuple(rest.pop(0) if letter == "." else sizes[letter] for letter in letters)
    weights = {"kernel": tuple(sizes[letter] for letter in kernel)}
    if biased := c["bias_axes"]:
        tail = letters[min(map(letters.index, biased)) :]
        weights["bias"] = tuple(sizes[letter] if letter in biased else 1 for letter in tail)
    return [dims], weights


@_rule("Embedding")
def _embedding(op: str, c: Config, xs: list[Dims]) -> Derived:
    return [(*xs[0], c["output_dim"])], {"embeddings": (c["input_dim"], c["output_dim"])}


@_rule(r"(Separable|Depthwise)?Conv\dD(Transpose)?")
def _convolution(op: str, c: Config, xs: list[Dims]) -> Derived:
    space, channels = _split(c, xs[0])
    window, filters = c["kernel_size"], c.get("filters")
    if op.startswith("Depthwise"):
        filters = channels * c["depth_multiplier"]
        weights = {"kernel": (*window, channels, c["depth_multiplier"])}
    elif op.startswith("Separable"):
        weights = {
            "depthwise_kernel": (*window, channels, c["depth_multiplier"]),
            "pointwise_kernel": (*[1] * len(window), channels * c["depth_multiplier"], filters),
        }
    elif op.endswith("Transpose"):
        weights = {"kernel": (*window, filters, channels)}
    else:
        weights = {"kernel": (*window, channels // c.get("groups", 1), filters)}
    sizes = _slide(c, space, window, op.endswith("Transpose"))
    return _join(c, xs[0], sizes, filters), weights | _bias(c, filters)


@_rule(r"(Global)?(Max|Average)Pooling\dD")
def _pooling(op: str, c: Config, xs: list[Dims]) -> Derived:
    space, channels = _split(c, xs[0])
    if op.startswith("Global"):
        return _join(c, xs[0], [1] * len(space) if c.get("keepdims") else [], channels), {}
    return _join(c, xs[0], _slide(c, space, c["pool_size"]), channels), {}


@_rule(r"(ZeroPadding|Cropping)\dD")
def _margins(op: str, c: Config, xs: list[Dims]) -> Derived:
    space, channels = _split(c, xs[0])
    sign, margins = (-1, c["cropping"]) if op.startswith("Cropping") else (1, c["padding"])
    pairs = zip(space, [margins] if len(space) == 1 else margins, strict=True)
    return _join(c, xs[0], [n and n + sign * sum(_each(m, 2)) for n, m in pairs], channels), {}


@_rule(r"UpSampling\dD")
def _upsampling(op: str, c: Config, xs: list[Dims]) -> Derived:
    space, channels = _split(c, xs[0])
    pairs = zip(space, _each(c["size"], len(space)), strict=True)
    return _join(c, xs[0], [product(pair) for pair in pairs], channels), {}


@_rule("Resizing|CenterCrop|RandomCrop")
def _resizing(op: str, c: Config, xs: list[Dims]) -> Derived:
    (_, _), channels = _split(c, xs[0])
    return _join(c, xs[0], [c["height"], c["width"]], channels), {}


@_rule("(Batch|Layer|Group)?Normalization")
def _normalization(op: str, c: Config, xs: list[Dims]) -> Derived:
    x = xs[0]
    dims = tuple(x[axis] for axis in axes_of([] if c["axis"] is None else c["axis"], len(x)))
    if op == "Normalization":
        adapts = c.get("mean") is None
        return [x], {"mean": dims, "variance": dims, "count": ()} if adapts else {}
    rms = c.get("rms_scaling")
    names = ["gamma"] * bool(c["scale"] or rms) + ["beta"] * bool(c["center"] and not rms)
    if op == "BatchNormalization":
        names += ["moving_mean", "moving_variance"]
    return [x], dict.fromkeys(names, dims)


@_rule("PReLU")
def _prelu(op: str, c: Config, xs: list[Dims]) -> Derived:
    shared = c["shared_axes"] or ()
    return [xs[0]], {"alpha": tuple(1 if i in shared else d for i, d in enumerate(xs[0]))[1:]}


@_rule("Add|Subtract|Multiply|Average|Maximum|Minimum")
def _merge(op: str, c: Config, xs: list[Dims]) -> Derived:
    batches = {x[0] for x in xs} - {None}
    return [(batches.pop() if len(batches) == 1 else None, *broadcast([x[1:] for x in xs]))], {}


@_rule("Concatenate")
def _concatenate(op: str, c: Config, xs: list[Dims]) -> Derived:
    columns = list(zip(*xs, strict=True))
    dims = [next((dim for dim in column if dim is not None), None) for column in columns]
    joined = columns[c["axis"]]
    dims[c["axis"]] = None if None in joined else sum(joined)
    return [tuple(dims)], {}


@_rule("Dot")
def _dot(op: str, c: Config, xs: list[Dims]) -> Derived:
    left, right = map(list, xs)
    first, second = _each(c["axes"], 2)
    del left[first], right[second]
    dims = (*left, *right[1:])
    return [dims if len(dims) > 1 else (*dims, 1)], {}


@_rule("Flatten|Reshape|Permute|RepeatVector")
def _layout(op: str, c: Config, xs: list[Dims]) -> Derived:
    x = xs[0]
    if op == "Permute":
        return [(x[0], *(x[axis] for axis in c["dims"]))], {}
    if op == "RepeatVector":
        return [(x[0], c["n"], x[1])], {}
    return [(x[0], *reshaped(x[1:], c["target_shape"] if op == "Reshape" else [-1]))], {}


@_rule("SimpleRNN|GRU|LSTM")
def _recurrent(op: str, c: Config, xs: list[Dims]) -> Derived:
    (batch, steps, width), units = xs[0], c["units"]
    gates = units * {"SimpleRNN": 1, "GRU": 3, "LSTM": 4}[op]
    bias = _bias(c, 2, gates) if c.get("reset_after") else _bias(c, gates)
    weights = {"kernel": (width, gates), "recurrent_kernel": (units, gates), **bias}
    outputs: list[Dims] = [(batch, steps, units) if c["return_sequences"] else (batch, units)]
    outputs += [(batch, units)] * ((2 if op == "LSTM" else 1) if c["return_state"] else 0)
    return outputs, _within("cell", weights)


@_rule(r"ConvLSTM\dD")
def _convolutional_recurrent(op: str, c: Config, xs: list[Dims]) -> Derived:
    (batch, steps, *image), filters, window = xs[0], c["filters"], c["kernel_size"]
    space, channels = _split(c, (batch, *image))
    (state,) = _join(c, (batch, *image), _slide(c, space, window), filters)
    weights = {
        "kernel": (*window, channels, 4 * filters),
        "recurrent_kernel": (*window, filters, 4 * filters),
        **_bias(c, 4 * filters),
    }
    outputs = [(batch, steps, *state[1:]) if c["return_sequences"] else state]
    return outputs + [state] * (2 if c["return_state"] else 0), _within("cell", weights)


def _wrapped(entry: Config, xs: list[Dims]) -> Derived:
    if str(entry.get("module", "keras")).split(".")[0] not in ("keras", "tf_keras"):
        raise LookupError(entry["class_name"])
    return derive(entry["class_name"], entry["config"], xs)


@_rule("Bidirectional")
def _bidirectional(op: str, c: Config, xs: list[Dims]) -> Derived:
    forward, own = _wrapped(c["layer"], xs)
    backward, other = _wrapped(c.get("backward_layer") or c["layer"], xs)
    merged = [forward[0]] if c["merge_mode"] else [forward[0], backward[0]]
    if c["merge_mode"] == "concat":
        merged = _concatenate(op, {"axis": -1}, [forward[0], backward[0]])[0]
    weights = _within("forward_layer", own) | _within("backward_layer", other)
    return merged + forward[1:] + backward[1:], weights


@_rule("TimeDistributed")
def _time_distributed(op: str, c: Config, xs: list[Dims]) -> Derived:
    outputs, weights = _wrapped(c["layer"], [(x[0], *x[2:]) for x in xs])
    return [(*xs[0][:2], *y[1:]) for y in outputs], _within("layer", weights)


@_rule("(MultiHead|Group(ed)?Query)Attention")
def _multi_head_attention(op: str, c: Config, xs: list[Dims]) -> Derived:
    query, value, key = xs[0], xs[1], xs[2 if len(xs) > 2 else 1]
    heads, key_dim = c.get("num_heads") or c["num_query_heads"], c.get("key_dim") or c["head_dim"]
    shared, value_dim = c.get("num_key_value_heads", heads), c.get("value_dim") or key_dim
    width = _each(c.get("output_shape") or query[-1], 1)
    weights: dict[str, Dims] = {}
    for name, x, count, size in (
        ("query", query, heads, key_dim),
        ("key", key, shared, key_dim),
        ("value", value, shared, value_dim),
    ):
        weights |= _within(
            f"{name}_dense", {"kernel": (x[-1], count, size), **_bias(c, count, size)}
        )
    weights |= _within("output_dense", {"kernel": (heads, value_dim, *width), **_bias(c, *width)})
    outputs: list[Dims] = [(*query[:-1], *width)]
    if c.get("return_attention_scores") and len(query) == 3:
        outputs.append((query[0], heads, query[1], key[1]))
    return outputs, weights


@_rule("(Additive)?Attention")
def _attention(op: str, c: Config, xs: list[Dims]) -> Derived:
    query, value = xs[:2]
    scale = query[-1:] if op == "AdditiveAttention" else ()
    weights = {"scale": scale} if c["use_scale"] else {}
    if c.get("score_mode") == "concat":
        weights["concat_score_weight"] = ()
    outputs = [(*query[:-1], value[-1])]
    if c.get("return_attention_scores"):
        outputs.append((*query[:-1], value[1]))
    return outputs, weights
