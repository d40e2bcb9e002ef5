"""What attention masks hide, and which indices count positions, with near misses of each."""

import math

import numpy as np
import onnx
import pytest
import torch
from support.onnx_text import parse
from torch.nn import functional

import graphview
from graphview.analysis.masks import Mask, counts_positions, read_mask
from graphview.ir import settings_of

CAUSAL, OPEN = Mask(True, None), Mask(False, None)
LENGTH = 9


def masks_of(model):
    """The reading of each fused attention and each softmax, in order."""
    types, found, scores = model.types.fast(), [], None
    for node in model.main.nodes:
        if node.spec.meaning == "matmul":
            scores = node.outputs[0]
        elif node.spec.meaning == "softmax":
            found.append(read_mask(node.inputs[0], types, scores))
        elif node.spec.meaning == "attention":
            found.append(read_mask(node.inputs[settings_of(node, types).mask], types))
    return found


class Attending(torch.nn.Module):
    def __init__(self, hide):
        super().__init__()
        self.hide = hide
        self.register_buffer("lower", torch.ones(32, 32).tril())
        self.learned = torch.nn.Parameter(torch.randn(32, 32))

    def forward(self, x, padding, given):
        self.padding, self.given = padding, given
        return self.hide(self, x @ x.mT / 2).softmax(-1) @ x


def live(module):
    inputs = torch.randn(2, 3, LENGTH, 4), torch.ones(2, LENGTH), torch.zeros(LENGTH, LENGTH)
    return graphview.load(module, inputs=inputs)


def ones():
    return torch.ones(LENGTH, LENGTH, dtype=torch.bool)


def behind():
    """How far each key is behind each query."""
    places = torch.arange(LENGTH)
    return places[:, None] - places


def only(shown, scores):
    return scores.masked_fill(~shown, -math.inf)


def padded(module):
    return (1 - module.padding[:, None, None, :]) * -1e9


BY_HAND = {
    "buffer": (lambda m, s: s.masked_fill(m.lower[:LENGTH, :LENGTH] == 0, -math.inf), CAUSAL),
    "triu": (lambda m, s: s + torch.full((LENGTH, LENGTH), -math.inf).triu(1), CAUSAL),
    "where": (lambda m, s: torch.where(behind() >= 0, s, -1e4), CAUSAL),
    "product": (lambda m, s: s * ones().tril() - 1e10 * (~ones().tril()).float(), CAUSAL),
    "causal and padding": (lambda m, s: only(ones().tril(), s) + padded(m), CAUSAL),
    "window": (lambda m, s: only(ones().tril().triu(-3), s), Mask(True, 4)),
    "long window": (lambda m, s: only((behind() >= 0) & (behind() < 500), s), Mask(True, 500)),
    "both sides": (lambda m, s: only(behind().abs() <= 2, s), Mask(False, 5)),
    "padding": (lambda m, s: s + padded(m), OPEN),
    "none": (lambda m, s: s, OPEN),
    "learned bias": (lambda m, s: s + m.learned[:LENGTH, :LENGTH], OPEN),
    "one ahead": (lambda m, s: only(ones().tril(1), s), OPEN),
    "backwards": (lambda m, s: only(ones().triu(), s), OPEN),
    "penalty": (lambda m, s: s - ones().triu(1).float(), None),
    "zeroed, not hidden": (lambda m, s: s * ones().tril(), None),
    "given": (lambda m, s: s + m.given, None),
    "from the scores": (lambda m, s: only(s > s.mean(), s), None),
}


@pytest.mark.parametrize("name", BY_HAND)
@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_masks_written_by_hand(name, device):
    hide, expected = BY_HAND[name]
    if device == "meta" and name in ("buffer", "learned bias"):
        expected = None  # Their numbers are not there.
    with torch.device(device):
        assert masks_of(live(Attending(hide))) == [expected]


def test_true_shows_in_one_fused_operator_and_hides_in_another():
    class Fused(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.attention = torch.nn.MultiheadAttention(4, 2)

        def forward(self, x):
            x = functional.scaled_dot_product_attention(x, x, x, ones().tril())
            x = functional.scaled_dot_product_attention(x, x, x, ones().triu())
            return self.attention(x, x, x, attn_mask=ones().triu(1))[0]

    model = graphview.load(Fused(), inputs=torch.randn(LENGTH, 4))
    assert masks_of(model) == [CAUSAL, OPEN, CAUSAL]


def exported(body):
    """Attention over a symbolic length. `body` makes `logits`."""
    return parse(
        f"""net (float[batch,2,n,4] x, int64[batch,n] padding) => (y)
            <int64 zero = {{0}}, int64 one = {{1}}, int64 two = {{2}}, int64 wide = {{4096}},
             int64[1] first = {{0}}, int64[1] second = {{1}}, int64[2] middle = {{1, 2}},
             float low = {{-1e9}}> {{
            keys = Transpose <perm = [0, 1, 3, 2]> (x)
            scores = MatMul(x, keys)
            shape = Shape(x)
            length = Gather(shape, two)
            lengths = Unsqueeze(length, first)
            square = Concat <axis = 0> (lengths, lengths)
            columns = Range(zero, length, one)
            rows = Unsqueeze(columns, second)
            behind = Sub(rows, columns)
            past = GreaterOrEqual(behind, zero)
            spread = Unsqueeze(padding, middle)
            real = Cast <to = 9> (spread)
            {body}
            y = Softmax(logits)
        }}"""
    )


HIDE = " logits = Where(shown, scores, low)"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("shown = And(past, real)" + HIDE, CAUSAL),
        ("shown = Identity(real)" + HIDE, OPEN),
        ("near = Less(behind, wide) shown = And(past, near)" + HIDE, Mask(True, 4096)),
        (
            "flat = Flatten <axis = 0> (real) size = Shape(real) again = Reshape(flat, size) "
            "near = Less(behind, wide) band = And(past, near) shown = And(band, again)" + HIDE,
            Mask(True, 4096),
        ),
        ("shown = LessOrEqual(behind, zero)" + HIDE, OPEN),
        ("all = Expand(low, square) m = Trilu(all, one) logits = Add(scores, m)", CAUSAL),
        ("all = Expand(low, square) m = Trilu(all, two) logits = Add(scores, m)", OPEN),
        ("shown = local.Unknown(past)" + HIDE, None),
    ],
)
def test_masks_of_a_symbolic_length(body, expected):
    assert masks_of(graphview.load(exported(body))) == [expected]


@pytest.mark.parametrize(("size", "expected"), [(128, CAUSAL), (2048, None)])
def test_a_mask_in_the_file_is_read_only_if_it_is_small(tmp_path, size, expected):
    proto = exported(
        "starts = Sub(square, square) m = Slice(stored, starts, square) logits = Add(scores, m)"
    )
    stored = np.triu(np.full((size, size), -np.inf, np.float32), 1)
    proto.graph.initializer.append(onnx.numpy_helper.from_array(stored, "stored"))
    onnx.save(proto, tmp_path / "model.onnx")
    assert masks_of(graphview.load(tmp_path / "model.onnx")) == [expected]


@pytest.mark.parametrize("target", ["TensorFlow", "TFLite"])
def test_masks_of_keras_layers(target):
    import keras
    import tensorflow as tf

    first, second = (keras.layers.MultiHeadAttention(2, 4) for _ in range(2))

    def body(x, padding):
        x = first(x, x, use_causal_mask=True)
        x = second(x, x, attention_mask=padding[:, None, :] > 0)
        scores = tf.matmul(x, x, transpose_b=True)
        band = tf.linalg.band_part(tf.ones_like(scores), 2, 0)
        return tf.nn.softmax(scores + (1 - band) * -1e9)

    specs = tf.TensorSpec([1, LENGTH, 8]), tf.TensorSpec([1, LENGTH])
    source = tf.function(body).get_concrete_function(*specs)
    if target == "TFLite":
        source = tf.lite.TFLiteConverter.from_concrete_functions([source]).convert()
    assert masks_of(graphview.load(source)) == [CAUSAL, OPEN, Mask(True, 3)]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("i = Unsqueeze(columns, first)", True),
        ("i = Add(columns, two)", True),
        ("i = CumSum(padding, one)", True),
        ("i = Mul(columns, two)", False),
        ("i = Mul(columns, zero)", False),
        ("i = Identity(padding)", False),
        ("i = Add(padding, columns)", False),
        ("i = Identity(behind)", False),
    ],
)
def test_positions_are_told_from_other_indices(body, expected):
    model = graphview.load(exported(f"{body} logits = Identity(scores)"))
    assert counts_positions(model.value("i"), model.types.fast()) is expected
