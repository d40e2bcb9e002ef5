"""Settings and meanings, beyond the networks that the conformance test builds in every format."""

import random

import numpy as np
import pytest
from support.onnx_text import parse

import graphview
from graphview.ir import meaning_of, scalar_constant, settings_of, small_constant
from graphview.ir import settings as s
from graphview.readers.onnx.catalogue import MEANINGS


def last_node(inputs, body, constants=""):
    stated = f"<{constants}>" if constants else ""
    model = graphview.load(parse(f"net ({inputs}) => (y) {stated} {{ {body} }}"))
    return model.main.nodes[-1], model.types.final()


@pytest.mark.parametrize(
    ("body", "meaning"),
    [
        ("y = Cast <to = 1> (x)", "identity"),
        ("y = Cast <to = 10> (x)", "cast"),
        ("y = Dropout(x)", "identity"),
        ("y = Dropout(x, half, on)", "dropout"),
        ("y = Dropout(x, half, flag)", "dropout"),
        ("y = Dropout(x, zero, on)", "identity"),
        ("y = Clip(x, zero, six)", "relu6"),
        ("y = Clip(x, zero)", "relu"),
        ("y = Clip(x, zero, x)", "clip"),
        ("y = Max(zero, x)", "relu"),
        ("y = Max(half, x)", "maximum"),
        ("y = com.microsoft.QuickGelu <alpha = 1.0> (x)", "silu"),
        ("y = com.microsoft.QuickGelu(x)", "swish"),
        ('y = Einsum <equation = "ij->ji"> (x)', "transpose"),
    ],
)
def test_settings_make_a_meaning_exact(body, meaning):
    constants = "float zero = {0}, float half = {0.5}, float six = {6}, bool on = {1}"
    assert meaning_of(*last_node("float[2,3] x, bool flag", body, constants)) == meaning


def test_what_is_not_known_is_none():
    conv = "y = Conv <strides = [2, 2]> (x, w)"
    found = settings_of(*last_node("float[n,c,h,w] x, float[8,i,k,k] w", conv))
    assert (found.kernel, found.in_channels) == (None, None)
    assert (found.stride, found.out_channels) == ((2, 2), 8)
    computed = last_node("float[2,3] x, int64[1] axes", "y = ReduceSum(x, axes)")
    assert settings_of(*computed) == s.Reduction(None)
    assert settings_of(*last_node("float[] x", "y = Softmax(x)")) == s.Softmax((-1,))


def test_constants_are_read_through_casts_and_broadcasts():
    body = "a = Cast <to = 7> (c) b = Expand(a, size) y = Add(x, b)"
    node, types = last_node("int64[2] x", body, "float c = {2.5}, int64[1] size = {2}")
    assert scalar_constant(node.inputs[1], types) == 2
    assert small_constant(node.inputs[1], types) is scalar_constant(node.inputs[0], types) is None
    assert small_constant(node.inputs[1].producer.inputs[0], types) == (2,)


def test_an_einsum_contracts_the_axes_that_numpy_does():
    rng = random.Random(0)
    sizes = dict(zip("abcde", range(2, 7), strict=True))
    for _ in range(40):
        left, right = ("".join(rng.sample("abcde", rng.randint(1, 4))) for _ in range(2))
        kept = [
            x for x in "abcde" if (x in left) != (x in right) or (x in left and rng.random() < 0.4)
        ]
        equation = f"...{left},{right}->...{''.join(kept)}"
        shapes = [7, *map(sizes.get, left)], list(map(sizes.get, right))
        model = parse(
            f"net (float{shapes[0]} p, float{shapes[1]} q) => (y) "
            f'{{ y = Einsum <equation = "{equation}"> (p, q) }}'
        )
        assert graphview.cost(model).flops == 2 * np.einsum(equation, *map(np.ones, shapes)).sum()


@pytest.mark.parametrize(
    ("inputs", "arguments"),
    [
        ("float[1,1,128] q, float[1,1,32] k, float[1,1,32] v", "q, k, v"),
        ("float[1,1,192] q", 'q, "", ""'),
    ],
)
def test_attention_is_the_same_packed_or_apart(inputs, arguments):
    model = graphview.load(
        parse(
            f"""net ({inputs}, float[1,2,10,16] past) => (float[1,1,128] y) {{
            y = com.microsoft.GroupQueryAttention <num_heads = 8, kv_num_heads = 2, do_rotary = 1,
                local_window_size = 4> ({arguments}, past, past) }}"""
        )
    )
    found = settings_of(model.main.nodes[0])
    assert (found.heads, found.key_value_heads, found.head_size, found.scale) == (8, 2, 16, 0.25)
    assert (found.is_causal, found.is_rotary, found.window) == (True, True, 4)
    assert graphview.cost(model).flops == 2 * 2 * 8 * 11 * 16


def test_pytorch_tells_what_changes_nothing_from_what_does():
    torch = pytest.importorskip("torch")

    class Net(torch.nn.Module):
        def forward(self, x):
            x = torch.nn.functional.dropout(x.t().contiguous().float(), 0.1, training=False)
            x = torch.nn.functional.dropout(x.detach(), 0.1, training=True)
            return (1 - x).masked_fill(x > 0, -2.0)

    model = graphview.load(Net(), inputs=torch.ones(2, 3))
    meanings = [meaning_of(node) for node in model.nodes()]
    changing = [meaning for meaning in meanings if meaning != "identity"]
    assert changing == ["transpose", "detach", "dropout", "sub", "greater", "select"]
    subtraction, _, filling = map(settings_of, model.nodes()[-3:])
    assert subtraction == s.Binary(s.Operand(None, 1), s.Operand(0))
    assert filling == s.Select(1, s.Operand(None, -2), s.Operand(0))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LSTM", {"num_layers": 2, "bidirectional": True}),
        ("LSTM", {"proj_size": 3, "bias": False}),
        ("GRU", {"num_layers": 3}),
        ("RNN", {}),
        ("GRUCell", {}),
        ("LSTMCell", {}),
    ],
)
def test_pytorch_applies_each_recurrent_matrix_at_each_step(name, options):
    torch = pytest.importorskip("torch")
    layer = getattr(torch.nn, name)(4, 5, **options)
    x = torch.ones(18, 4) if name.endswith("Cell") else torch.ones(9, 2, 4)
    model = graphview.load(layer, inputs=x)
    (found,) = (each for each in map(settings_of, model.nodes()) if isinstance(each, s.Recurrence))
    assert (found.hidden_size, found.layers) == (5, options.get("num_layers", 1))
    assert found.directions == 1 + options.get("bidirectional", False)
    weights = sum(matrix.numel() for matrix in layer.parameters() if matrix.ndim == 2)
    assert graphview.cost(model).flops == 2 * 18 * weights


def test_operators_with_wrong_inputs_are_still_drawn_and_measured():
    rng = random.Random(0)
    shapes = ["", "[3]", "[2,3]", "[1,n,3]", "[1,2,3,4]", "[1,0,3,4,5]"]
    inputs = ", ".join(f"float{shape} x{at}" for at, shape in enumerate(shapes))
    attributes = ["", "<axis = 9>", '<axis = "a", equation = 3>', "<kernel_shape = [1, 2, 3]>"]
    lines = []
    for at, op in enumerate([*MEANINGS] * 4):
        arguments = ", ".join(f"x{rng.randrange(6)}" for _ in range(rng.randrange(4)))
        lines.append(f"y{at} = com.microsoft.{op} {rng.choice(attributes)} ({arguments})")
    results = ", ".join(f"float{rng.choice(shapes)} y{at}" for at in range(len(lines)))
    model = graphview.load(parse(f"net ({inputs}) => ({results}) {{ {' '.join(lines)} }}"))
    assert 0 < len(graphview.cost(model, dims={"n": 2}).unknown) < len(lines)
    view = graphview.GraphView(model)
    view.expand_all()
    assert {node for box in view.boxes() for node in box.nodes} == set(model.nodes())
    assert graphview.plan_memory(model, dims={"n": 2}, target="k210").peak
