"""The same networks get the same settings and the same counts in every format."""

from collections import Counter
from dataclasses import asdict
from functools import cache
from importlib import import_module

import pytest

import graphview
from graphview.ir import meaning_of, settings_of
from graphview.ir import settings as s

MODULES = {
    "ONNX": "onnx",
    **dict.fromkeys(("PyTorch", "pt2", "torch.fx"), "torch"),
    **dict.fromkeys(("Keras", "Keras file"), "keras"),
    **dict.fromkeys(("TensorFlow", "TFLite", "XLA"), "tensorflow"),
    **dict.fromkeys(("Core ML program", "Core ML network"), "coreml"),
    "Builder": "builder",
    "nncase": "nncase",
    "WebDNN": "webdnn",
}
SPELL_OUT_ATTENTION = ("TensorFlow", "TFLite", "XLA")
PRODUCTS = (s.Contraction, s.Convolution, s.Attention, s.Recurrence)
# Positions, times the weights or the products at each.
MULTIPLY_ADDS = {
    "cnn": 8 * 8 * (3 * 2 * 3 * 8) + 4 * 4 * (2 * 2 * 8 * 4) + 256 * 10,
    "grouped": 7 * 7 * (3 * 3 * 8) + 3 * 3 * (3 * 3 * 4 * 6),
    "transformer": 2 * 6 * (4 * 16 * 16 + 2 * 6 * 16 + 2 * 16 * 24),
    "lstm": 2 * 5 * 4 * 7 * (6 + 7),
}


def formats(*left_out):
    return pytest.mark.parametrize("format", [name for name in MODULES if name not in left_out])


@cache
def model_of(format, network):
    module = import_module(f"conformance.with_{MODULES[format]}")
    build = getattr(module, "INSTEAD", {}).get((format, network)) or getattr(module, network)
    return graphview.load(module.FORMATS[format](build()))


def described(model):
    """Each node that has settings, with its exact meaning and those settings."""

    def visit(graph, types):
        for node in graph.nodes:
            # Called directly, so that a rule that raises fails the test.
            found = node.spec.describe(node, types) if node.spec.describe else None
            assert found == settings_of(node, types)
            yield node, meaning_of(node, types), found
            for role, body in node.bodies.items() if node.spec.category != "pool" else ():
                yield from visit(body, types.enter(node, role))

    return list(visit(model.main, model.types.final()))


def of_kind(model, kind):
    return [found for _, _, found in described(model) if isinstance(found, kind)]


def convolutions(model):
    return [
        (c.kernel, c.stride, c.dilation, c.groups, c.in_channels, c.out_channels, c.is_transposed)
        for c in of_kind(model, s.Convolution)
    ]


def check_count(format, network, others=None):
    """`others` is the FLOPs of all but the products, where formats agree on them."""
    model = model_of(format, network)
    cost = graphview.cost(model)
    products = [(node, found) for node, _, found in described(model) if isinstance(found, PRODUCTS)]
    if format == "Core ML network":  # Its files hold no shapes between the layers.
        assert {node for node, _ in products[:-1]} <= set(cost.unknown)
        return
    assert cost.unknown == []
    if others is not None:
        assert cost.flops == 2 * MULTIPLY_ADDS[network] + others
        return
    fused = [node.outputs[0].shape for node, found in products if getattr(found, "activation", 0)]
    assert fused in ([], [(2, 6, 24)], [(12, 24)])
    counted = sum(cost.of(node).flops for node, _ in products) - len(fused) * 2 * 6 * 24
    assert counted == 2 * MULTIPLY_ADDS[network]


@pytest.mark.parametrize("network", MULTIPLY_ADDS)
def test_the_formulas_agree_with_pytorchs_counter(network):
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    module, example = getattr(import_module("conformance.with_torch"), network)()
    # The counter knows plain products, and none of the fused kernels for the CPU.
    plain = sdpa_kernel(SDPBackend.MATH), torch.backends.mkldnn.flags(enabled=False)
    with plain[0], plain[1], FlopCounterMode(display=False) as counter:
        module(example)
    assert counter.get_total_flops() == 2 * MULTIPLY_ADDS[network]


@formats()
def test_cnn(format):
    model = model_of(format, "cnn")
    assert convolutions(model) == [
        ((3, 2), (2, 1), (1, 1), 1, 3, 8, False),
        ((2, 2), (2, 2), (1, 1), 1, 8, 4, True),
    ]
    nodes = described(model)
    node, first = next((n, found) for n, _, found in nodes if isinstance(found, s.Convolution))
    image, (channels, spatial) = node.inputs[first.input].shape, first.input_axes
    assert [image[axis] for axis in (channels, *spatial)] == [3, 17, 9]
    assert (first.activation == "relu") != ("relu" in [meaning for _, meaning, _ in nodes])
    pools = [(name, p.kernel, p.stride) for _, name, p in nodes if isinstance(p, s.Pool)]
    assert pools == [("max_pool", (2, 2), (2, 2))]
    assert [(c.in_features, c.out_features) for c in of_kind(model, s.Contraction)] == [(256, 10)]
    check_count(format, "cnn", others=2 * 8 * 8 * 8)  # The ReLU and the pool read each element.


@formats("WebDNN")
def test_grouped_convolutions(format):
    assert convolutions(model_of(format, "grouped")) == [
        ((3, 3), (1, 1), (1, 1), 4, 4, 8, False),
        ((3, 3), (1, 1), (2, 2), 2, 8, 6, False),
    ]
    check_count(format, "grouped", others=0)


@formats("Core ML network", "nncase", "WebDNN")
def test_transformer(format):
    model = model_of(format, "transformer")
    nodes = described(model)
    ((node, lookup),) = [(node, found) for node, _, found in nodes if isinstance(found, s.Lookup)]
    assert (node.inputs[lookup.table].shape, lookup.axis) == ((11, 16), 0)
    features = Counter((c.in_features, c.out_features) for c in of_kind(model, s.Contraction))
    if format in SPELL_OUT_ATTENTION:
        assert features == {(16, 16): 4, (16, 24): 1, (24, 16): 1, (8, 6): 1, (6, 8): 1}
    else:
        (found,) = of_kind(model, s.Attention)
        features[16, 16] += len(found.projections)
        assert features == {(16, 16): 4, (16, 24): 1, (24, 16): 1}
        sizes = found.heads, found.key_value_heads, found.head_size, found.value_head_size
        assert (sizes, found.is_causal, found.mask) == ((2, 2, 8, 8), False, None)
        assert found.scale == pytest.approx(8**-0.5)
        norms = [(name, n.axes) for _, name, n in nodes if isinstance(n, s.Normalization)]
        assert norms == [("layer_norm", (2,))]
    check_count(format, "transformer")


@formats("nncase", "WebDNN")
def test_lstm(format):
    nodes = described(model_of(format, "lstm"))
    layers = [(name, r) for _, name, r in nodes if isinstance(r, s.Recurrence)]
    found = [(name, r.hidden_size, r.layers, r.directions, r.is_cell) for name, r in layers]
    assert found == ([] if format == "XLA" else [("lstm", 7, 1, 1, False)])
    check_count(format, "lstm")


SMALL_OPERATORS = {
    "transpose": {"permutation": (0, 2, 3, 1)},
    "slice": {"spans": (s.Span(1, 1, 3),)},
    "concat": {"axis": 2, "is_stacked": False},
    "split": {"axis": 2},
    "pad": {"mode": "constant", "widths": ((0, 0), (0, 0), (0, 0), (1, 2))},
    "tile": {"counts": (1, 2, 1, 1)},
    "top_k": {"k": 2, "axis": 3, "is_largest": True},
    "softmax": {"axes": (3,)},
    "sum": {"axes": (1,)},
    "greater": {"right": 0.5},
    "select": {"if_true": None, "if_false": -1},
    "pow": {"left": None, "right": 3},
    "relu6": {},
    "sin": {},
}
SPELLED_OUT = {"XLA": {"split", "tile", "top_k", "softmax"}}


@formats("Core ML network", "Builder", "nncase", "WebDNN")
def test_small_operators(format):
    found = [
        (meaning, {k: v.number if isinstance(v, s.Operand) else v for k, v in fields.items()})
        for _, meaning, settings in described(model_of(format, "small_operators"))
        for fields in [asdict(settings) if settings else {}]
    ]
    missing = {
        meaning: [fields for name, fields in found if name == meaning]
        for meaning, wanted in SMALL_OPERATORS.items()
        if not any(name == meaning and wanted.items() <= fields.items() for name, fields in found)
    }
    assert missing.keys() == SPELLED_OUT.get(format, set()), missing
