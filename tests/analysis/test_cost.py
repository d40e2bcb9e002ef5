import random

import numpy as np
import pytest
from support.networks import Network, ones
from support.onnx_text import parse
from support.sample_models import counting_loop, multiplying_functions, recursive_function

import graphview
from graphview.analysis.dims import bind, byte_size, unbound


def single(op, shape, *weights, **attrs):
    net = Network()
    return net.finish({"x": shape}, net.op("", op, "x", *weights, **attrs))


@pytest.mark.parametrize(
    ("model", "flops"),
    [
        (single("MatMul", [2, 3, 4], ones(4, 5)), 2 * 2 * 3 * 4 * 5),
        (single("Gemm", [4, 3], ones(5, 4), transA=1, transB=1), 2 * 3 * 4 * 5),
        (single("Einsum", [2, 3, 4], ones(4, 5), equation="...i,ij->...j"), 2 * 2 * 3 * 4 * 5),
        (single("Conv", [1, 4, 8, 8], ones(6, 2, 3, 3), group=2), 2 * 6 * 6 * 6 * 2 * 9),
        (single("Conv", [1, 4, 8, 8], ones(4, 1, 3, 3), group=4), 2 * 4 * 6 * 6 * 9),
        (single("ConvTranspose", [1, 4, 8, 8], ones(4, 3, 2, 2), strides=[2, 2]), 2 * 256 * 12),
        (single("LSTM", [7, 2, 3], ones(1, 20, 3), ones(1, 20, 5), hidden_size=5), 2 * 14 * 160),
        (single("MaxPool", [1, 2, 4, 4], kernel_shape=[2, 2], strides=[2, 2]), 32),
        (single("Transpose", ["n", 3]), 0),
    ],
)
def test_one_operator(model, flops):
    counted = graphview.cost(model)
    assert (counted.flops, counted.unknown) == (flops, [])


def test_a_transformer_layer_agrees_with_arithmetic():
    net = Network()
    output = net.feed_forward("/ffn", net.attention("/attention", "x", "mask"))
    model = graphview.load(net.finish({"x": ["b", "s", 8], "mask": ["b", 1, 1, "s"]}, output))
    b, s = 3, 5
    counted = graphview.cost(model, dims={"b": b, "s": s})
    products = 2 * b * s * (4 * 8 * 8 + 2 * s * 8 + 2 * 8 * 16)
    assert sum(counted.of(node).flops for node in model.find(op="MatMul")) == products
    biases, scores, gelu = b * s * (5 * 8 + 16), b * 2 * s * s * 7, b * s * 16 * 5
    assert counted.flops == products + biases + scores + gelu
    assert counted.parameters == 4 * (64 + 8) + 2 * 128 + 16 + 8
    assert counted.of(model.find(op="Softmax")[0]).activation_bytes == b * 2 * s * s * 4


def test_unbound_sizes_are_listed_and_never_zero():
    model = single("MatMul", ["n", 4], ones(4, 5))
    counted = graphview.cost(model)
    assert counted.of(counted.unknown[0]).flops is None
    assert "dims lacks 'n'" in repr(counted)
    with pytest.raises(ValueError, match="Use 'n'"):
        graphview.cost(model, dims={"batch": 1})


def test_a_shared_weight_counts_once():
    net = Network()
    weight = net._constant(ones(4, 4))
    output = net.op("", "MatMul", net.op("", "MatMul", "x", weight), weight)
    counted = graphview.cost(net.finish({"x": [1, 4]}, output))
    assert (counted.parameters, counted.flops) == (16, 64)


def test_a_nameless_batch_follows_a_reshape():
    net = Network()
    rows = net.op("", "Relu", net.op("", "Reshape", "x", np.array([-1, 4])))
    assert graphview.cost(net.finish({"x": [None, 3, 4]}, rows), dims={"batch": 2}).flops == 24


def test_every_call_counts():
    once = graphview.cost(multiplying_functions(calls=1), dims={"batch": 2}).flops
    model = graphview.load(multiplying_functions(depth=10, calls=10))
    counted = graphview.cost(model, dims={"batch": 2})
    assert counted.flops == counted.of(model.find(op="Relu")[0]).flops == once * 10**10 > 0


@pytest.mark.parametrize("model", [counting_loop(), recursive_function()])
def test_what_repeats_an_unknown_number_of_times_is_uncounted(model):
    assert any(node.bodies for node in graphview.cost(model).unknown)


def test_keras_agrees_with_its_own_count():
    keras = pytest.importorskip("keras")
    image = keras.Input((8, 8, 4))
    x = keras.layers.SeparableConv2D(6, 3, depth_multiplier=2)(image)
    x = keras.layers.Conv2DTranspose(2, 2, strides=2)(x)
    shared = keras.layers.Dense(2)
    model = keras.Model(image, shared(shared(x)))
    counted = graphview.cost(model, dims={"batch": 3})
    assert counted.parameters == model.count_params()
    assert counted.flops == 2 * 3 * (36 * (9 * 8 + 8 * 6) + 36 * 4 * 6 * 2 + 2 * 144 * 4)


def test_formulas_agree_with_python():
    rng = random.Random(0)
    for _ in range(100):
        a, b, c = (rng.randint(1, 50) for _ in range(3))
        shape = ("2*a+1", "(a*b)//c", "floor(a/2 + b/2)", "my size", 3)
        dims = {"a": a, "b": b, "c": c, "my size": c}
        assert bind(shape, dims) == (2 * a + 1, a * b // c, (a + b) // 2, c, 3)
    assert unbound((None, "a*b", None), {"a": 1}) == ["batch", "b", "?"]
    assert bind(("a/2",), {"a": 3}) is bind(("a//0",), {"a": 3}) is None
    assert byte_size("int4", (3,), None) == 2


@pytest.mark.parametrize("port", ["rhs", "weights", "kernel"])
def test_a_builders_port_names_change_no_count(port):
    net = graphview.Builder("net")
    x, w = net.input("x", "float32[2, 4]"), net.weight("w", ones(4, 5))
    net.output(net.node("MatMul", {"x": x, port: w}, "float32[2, 5]"))
    assert graphview.cost(net).flops == 2 * 2 * 4 * 5


def test_a_keras_file_counts_like_the_live_model(tmp_path):
    keras = pytest.importorskip("keras")
    layers, x = keras.layers, keras.Input(batch_shape=(2, 6, 8))
    y = layers.GroupQueryAttention(3, 4, 2)(x, x)
    y = layers.EinsumDense("...b,bc->...c", 5, bias_axes="c")(y)
    y = layers.TimeDistributed(layers.Dense(4))(y)
    model = keras.Model(x, layers.RNN([layers.GRUCell(3), layers.GRUCell(2)])(y))
    model.save(tmp_path / "model.keras")
    attention = 8 * 3 * (4 + 2 + 2 + 4) + 2 * 6 * 4 * 3
    per_step = attention + 8 * 5 + 5 * 4 + 9 * (4 + 3) + 6 * (3 + 2)
    for source in (model, tmp_path / "model.keras"):
        counted = graphview.cost(source)
        assert (counted.flops, counted.parameters) == (2 * 12 * per_step, model.count_params())


@pytest.mark.parametrize(
    ("query", "operator", "keys"),
    [
        ("2,1,4,3,8", "MultiHeadAttention <num_heads = 4> (q)", 1),
        ("2,1,96", 'DecoderMaskedMultiHeadAttention <num_heads = 4> (q, "", "", "", "", p, p)', 11),
        ("2,1,96", 'GroupQueryAttention <num_heads = 4, kv_num_heads = 4> (q, "", "", p, p)', 11),
    ],
)
def test_attention_on_packed_queries_keys_and_values(query, operator, keys):
    inputs = f"float[{query}] q, float[2,4,10,8] p"
    model = graphview.load(parse(f"net ({inputs}) => (y) {{ y = com.microsoft.{operator} }}"))
    assert model.value("y").shape == (2, 1, 32)
    assert graphview.cost(model).flops == 2 * 2 * (2 * 32 * keys)
