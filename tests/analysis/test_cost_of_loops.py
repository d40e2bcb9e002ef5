"""FLOPs of loops, recurrent layers and graphs with open sizes, against closed forms."""

import operator
import random

import numpy as np
import pytest
from support.onnx_text import parse

import graphview

PRODUCT = 2 * 3 * 4 * 4  # Of float[3,4] and float[4,4].


def products(source, **dims):
    """The FLOPs of products, convolutions and recurrent layers. None if a body is uncounted."""
    model = graphview.load(source)
    counted = graphview.cost(model, dims=dims)
    heavy = [n for n in model.nodes() if n.spec.category in ("linear", "conv", "recurrent")]
    if any(node.bodies or node in heavy for node in counted.unknown):
        return None
    return sum(counted.of(node).flops or 0 for node in heavy)


def loop(limit, start, condition, step="next = MatMul(h, w)"):
    return parse(
        f"""net (float[n,4] x, float[4,4] w, int64 fed, bool flag) => (y)
            <int64 zero = {{0}}, int64 five = {{5}}, int64 two = {{2}}, bool yes = {{1}},
             bool no = {{0}}> {{
            shape = Shape(x)
            rows = Gather(shape, zero)
            last, all = Loop ({limit}, {start}, x) <body = step (int64 i, bool go, float[?,?] h)
                => (bool on, float[?,?] next, float[?,?] each) {{
                {condition} {step} each = Identity(next) }}>
            y = MatMul(all, w)
        }}"""
    )


@pytest.mark.parametrize(
    ("limit", "start", "condition", "passes"),
    [
        ("five", '""', "on = Identity(go)", 5),
        ("five", "yes", "on = Identity(yes)", 5),
        ("rows", "yes", "on = Identity(go)", 3),
        ("five", "yes", "on = Less(i, two)", 3),
        ('""', "yes", "on = Less(i, five)", 6),
        ("two", "yes", "on = Less(i, five)", 2),
        ("five", "yes", "on = Identity(no)", 1),
        ("fed", "yes", "on = Identity(go)", None),
        ("five", "flag", "on = Identity(go)", None),
        ("five", "yes", "on = Identity(flag)", None),
        ("five", "yes", "on = Less(i, fed)", None),
        ('""', "yes", "on = Identity(go)", None),
    ],
)
def test_an_onnx_loop(limit, start, condition, passes):
    assert products(loop(limit, start, condition), n=3) == (passes and 2 * passes * PRODUCT)


def test_a_state_that_grows_is_uncounted():
    growing = "twice = Concat <axis = 0> (h, h) next = MatMul(twice, w)"
    assert products(loop("five", "yes", "on = Identity(go)", growing), n=3) is None


def test_an_onnx_scan_and_its_boxes():
    model = parse(
        """net (float[3,steps,4] x, float[3,4] start, float[4,4] w) => (y) {
            y = Scan (start, x) <num_scan_inputs = 1, scan_input_axes = [1],
                body = step (float[3,4] h, float[3,4] row) => (float[3,4] next) {
                sum = Add(h, row) next = MatMul(sum, w) }> }"""
    )
    assert graphview.cost(model, dims={"steps": 7}).flops == 7 * (PRODUCT + 12)
    assert graphview.cost(model).unknown


@pytest.mark.parametrize("seed", range(12))
def test_a_while_loop_makes_as_many_passes_as_in_python(seed):
    import tensorflow as tf

    rng = random.Random(seed)
    start, step = rng.randint(-9, 9), rng.choice([-3, -1, 1, 2])
    bound = start + step * rng.randint(0, 6)
    tests = [operator.lt, operator.le] if step > 0 else [operator.gt, operator.ge]
    test, shift = rng.choice([*tests, operator.ne]), rng.randint(0, 2) * step

    @tf.function(autograph=False)
    def function(x):
        def body(i, x):
            return i + step, x @ tf.ones([4, 4])

        return tf.while_loop(lambda i, x: test(i - shift, bound), body, [start, x])[1]

    passes = next(n for n in range(99) if not test(start + n * step - shift, bound))
    source = function.get_concrete_function(tf.TensorSpec([None, 4]))
    assert products(source, batch=3) == passes * PRODUCT


@pytest.mark.parametrize("is_optimized", [False, True])
def test_loops_in_jax(is_optimized):
    jax = pytest.importorskip("jax")
    x, w = np.ones((3, 4), "f"), np.ones((5, 4, 4), "f")

    def nested(x, w):
        def layer(h, one):
            return jax.lax.fori_loop(2, 10**6, lambda _, h: jax.numpy.tanh(h @ one), h), None

        return jax.lax.scan(layer, x, w)[0]

    def doubling(x, w):
        return jax.lax.while_loop(lambda s: s[0] < 9, lambda s: (s[0] * 2, s[1] @ w[0]), (1, x))

    def until_large(x, w):
        return jax.lax.while_loop(lambda h: h.sum() < 9, lambda h: h @ w[0], x)

    def triangular(x, w):
        def inner(i, h):
            return jax.lax.fori_loop(0, i, lambda _, h: h @ w[0], h)

        return jax.lax.fori_loop(0, 5, inner, x)

    def compiled(function):
        return graphview.xla(jax.jit(function), x, w, optimized=is_optimized)

    assert products(compiled(nested)) == 5 * (10**6 - 2) * PRODUCT
    assert [products(compiled(f)) for f in (doubling, until_large, triangular)] == [None] * 3


def test_the_boxes_within_a_loop_add_up_to_its_total():
    jax = pytest.importorskip("jax")
    x, w = np.ones((3, 4), "f"), np.ones((5, 4, 4), "f")
    scanned = jax.jit(lambda x, w: jax.lax.scan(lambda h, one: (h @ one, None), x, w)[0])
    view = graphview.GraphView(graphview.xla(scanned, x, w, optimized=False))
    view.color_by("flops")
    coloring = view._viewer.colors.layer.colorings["flops"]

    def check(place):
        children = [check(child) for child in place.children]
        own = coloring.value_of(place) or 0
        assert not children or own == sum(children)
        return own

    total = sum(map(check, view._viewer.controller.scene.root.children))
    assert total == coloring.total > 5 * PRODUCT


@pytest.mark.parametrize("target", ["Keras", "Keras file", "TensorFlow", "TFLite"])
def test_keras_and_its_exports_with_an_open_batch(target, tmp_path):
    import keras
    import tensorflow as tf

    layers, frames = keras.layers, keras.Input((3, 6, 6, 2))
    x = layers.ConvLSTM2D(4, 3, return_sequences=True)(frames)
    x = layers.Dense(5)(layers.Reshape((3, 64))(x))
    x = layers.Dense(2)(layers.RepeatVector(7)(layers.SimpleRNN(6)(x)))
    model = source = keras.Model(frames, x)
    convolutional, plain = 16 * 9 * 16 * (2 + 4), 6 * (5 + 6)
    expected = 3 * (convolutional + 64 * 5 + plain) + 7 * 6 * 2
    if target == "Keras file":
        model.save(source := tmp_path / "model.keras")
    elif target != "Keras":
        source = tf.function(model).get_concrete_function(tf.TensorSpec(frames.shape))
    if target == "TensorFlow":  # Keras takes one more step, only to learn the result's type.
        expected += convolutional + plain
    elif target == "TFLite":
        converter = tf.lite.TFLiteConverter.from_concrete_functions([source])
        kinds = tf.lite.OpsSet
        converter.target_spec.supported_ops = [kinds.TFLITE_BUILTINS, kinds.SELECT_TF_OPS]
        converter._experimental_lower_tensor_list_ops = False
        source = converter.convert()
    assert products(source, batch=2) == 2 * 2 * expected
    assert products(source) is None


def test_attention_in_tflite_with_an_open_batch():
    import keras
    import tensorflow as tf

    x = keras.Input((8, 16))
    model = keras.Model(x, keras.layers.GroupQueryAttention(4, 4, 2)(x, x))
    function = tf.function(model).get_concrete_function(tf.TensorSpec(x.shape))
    source = tf.lite.TFLiteConverter.from_concrete_functions([function]).convert()
    assert products(source, batch=3) == 2 * 3 * 8 * 16 * (16 + 8 + 8 + 16 + 2 * 8)


def test_operators_that_change_the_number_of_rows():
    import tensorflow as tf

    def count(body):
        function = tf.function(lambda x: body(x) @ tf.ones([4, 4]), autograph=False)
        return products(function.get_concrete_function(tf.TensorSpec([None, 4])), batch=6)

    def dilated(x):
        blocks = tf.space_to_batch(tf.reshape(x, [-1, 4, 1]), [2], [[2, 2]])
        return tf.reshape(blocks, [-1, 4])

    assert count(lambda x: x[::2]) == count(lambda x: x[1:4]) == PRODUCT
    assert count(lambda x: tf.tile(x, [2, 1])) == count(dilated) == 4 * PRODUCT
    assert count(lambda x: tf.pad(x, [[1, 2], [0, 0]])) == 3 * PRODUCT
    assert count(lambda x: tf.boolean_mask(x, x[:, 0] > 0)) is None
    assert count(lambda x: x[: tf.argmax(x[0])]) is None


@pytest.mark.parametrize(("mode", "gates"), [("lstm", 4), ("gru", 3), ("rnn_tanh", 1)])
def test_cudnn_agrees_with_the_matrices_of_pytorch(mode, gates):
    import tensorflow as tf
    import torch

    kind = {4: torch.nn.LSTM, 3: torch.nn.GRU, 1: torch.nn.RNN}[gates]
    same = kind(5, 7, num_layers=3, bidirectional=True)

    @tf.function(autograph=False)
    def function(x, h, params):
        options = {"rnn_mode": mode, "direction": "bidirectional"}
        return tf.raw_ops.CudnnRNN(input=x, input_h=h, input_c=h, params=params, **options)[0]

    specs = map(tf.TensorSpec, ([9, 2, 5], [6, 2, 7], [None]))
    matrices = sum(weight.numel() for weight in same.parameters() if weight.ndim == 2)
    assert products(function.get_concrete_function(*specs)) == 2 * 18 * matrices


def test_loops_in_pytorch(tmp_path):
    import torch
    from torch._higher_order_ops import scan, while_loop

    class Loops(torch.nn.Module):
        def forward(self, x, w):
            x, _ = scan(lambda h, one: (h @ one, h.clone()), x, w)
            start = torch.zeros((), dtype=torch.int64)
            return while_loop(lambda i, h: i < 7, lambda i, h: (i + 1, h @ w[0]), (start, x))[1]

    program = torch.export.export(Loops(), (torch.ones(3, 4), torch.ones(5, 4, 4)))
    torch.export.save(program, tmp_path / "model.pt2")
    assert products(program) == products(tmp_path / "model.pt2") == 12 * PRODUCT
