"""Keras, TensorFlow and LiteRT runs, against each framework's own results."""

from importlib import import_module

import keras
import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from numpy.testing import assert_allclose, assert_array_equal
from support.hub_cache import cached

from graphview import ModelError, load
from graphview.runtime.executing import run_model

X = np.random.default_rng(0).normal(size=(3, 4)).astype("float32")
SPEC = tf.TensorSpec([None, 4])
v1 = tf.compat.v1


def result(model, inputs=X):
    run = run_model(model, inputs)
    assert run.fault is None
    return run[model.main.outputs[0].name]


def arrays_of(run, op, model):
    ids = {node.outputs[0].id for node in model.find(op)}
    return [seen.array for (_, value), seen in run.observed.items() if value in ids]


def functional(keras):
    layers = keras.layers
    inner = keras.Sequential([keras.Input((4,)), layers.Dense(4), layers.Dropout(0.5)])
    shared, x = layers.Dense(4, name="shared"), keras.Input((4,))
    y = layers.BatchNormalization()(inner(shared(inner(x))))
    return keras.Model(x, layers.Add()([shared(y), shared(x)]))


@pytest.mark.parametrize("package", ["keras", "tf_keras"])
def test_keras_sees_every_call_of_nested_and_shared_layers(package):
    live = functional(import_module(package))
    model = load(live)
    assert_allclose(result(model), live(X), atol=1e-6)
    first, second = arrays_of(run_model(model, X), "Dropout", model)
    assert_allclose(first, live.layers[1](X), atol=1e-6)
    assert not np.allclose(first, second)


@pytest.mark.parametrize(
    ("package", "log"),
    [("keras", keras.ops.log), ("keras", tf.math.log), ("tf_keras", tf.math.log)],
)
def test_keras_finds_the_nan_in_a_subclassed_model(package, log):
    keras = import_module(package)

    class Block(keras.layers.Layer):
        def __init__(self):
            super().__init__(name="block")
            self.dense = keras.layers.Dense(4, kernel_initializer="ones")
            self.scale = self.add_weight(name="scale", shape=(4,), initializer="ones")

        def call(self, x):
            return log(self.dense(x) * self.scale + np.arange(4, dtype="float32"))

    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.block, self.head = Block(), keras.layers.Dense(2)

        def call(self, x):
            return self.head(self.block(x * 2.0))

    live = Net()
    model = load(live, inputs=X)
    assert_allclose(result(model, abs(X)), live(abs(X)), atol=1e-6)
    fault = run_model(model, -abs(X)).fault
    assert (fault.node.op, [node.name for node, _ in fault.path]) == ("Log", ["block"])


@pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")
def test_keras_keeps_masks_and_state():
    layers, ids = keras.layers, np.array([[1, 2, 0]], "int32")
    rnn = layers.GRU(2, stateful=True)
    start = keras.Input(batch_shape=(1, 3), dtype="int32")
    live = keras.Sequential([start, layers.Embedding(3, 2, mask_zero=True), rnn])
    seen = result(load(live), ids)
    assert not rnn.states[0].numpy().any()
    assert_allclose(seen, live(ids), atol=1e-6)


@pytest.mark.parametrize(
    ("package", "exp"), [("keras", keras.ops.exp), ("keras", tf.exp), ("tf_keras", tf.exp)]
)
def test_keras_finds_an_overflow_of_mixed_precision(package, exp):
    class Net(import_module(package).Model):
        def call(self, x):
            return exp(x)

    large = X + 20
    policy = import_module(package).mixed_precision.Policy("mixed_float16")
    live = Net(dtype=policy)
    assert np.isinf(live(large)).all()
    assert run_model(load(live, inputs=X), large).first_non_finite.op == "Exp"


def test_keras_names_the_failing_layer():
    x = keras.Input((None,))
    live = keras.Model(x, keras.layers.Reshape((5,), name="five")(keras.layers.ReLU()(x)))
    fault = run_model(load(live), X).fault
    assert (fault.kind, fault.node.name) == ("failure", "five")


@pytest.mark.parametrize("suffix", ["keras", "h5"])
def test_keras_files_run_only_in_safe_mode(tmp_path, suffix):
    live, path = functional(keras), tmp_path / f"a model.{suffix}"
    live.save(path)
    model = load(path)
    assert_allclose(result(model), keras.saving.load_model(path, compile=False)(X), atol=1e-6)
    assert len(arrays_of(run_model(model, X), "Dense", model)) == 5
    keras.Sequential([keras.Input((4,)), keras.layers.Lambda(lambda x: x + 1)]).save(path)
    with pytest.raises(ModelError, match="pass the live model"):
        run_model(load(path), X)


def test_keras_json_is_refused(tmp_path):
    (path := tmp_path / "model.json").write_text(functional(keras).to_json())
    with pytest.raises(ModelError, match="no weights"):
        run_model(load(path), X)


class Counter(tf.Module):
    def __init__(self):
        self.w, self.calls = tf.Variable(tf.ones((4, 4))), tf.Variable(0.0)

    @tf.function(autograph=False)
    def step(self, x):
        return tf.math.log(x @ self.w)

    @tf.function(input_signature=[SPEC], autograph=False)
    def __call__(self, x):
        self.calls.assign_add(1.0)
        y = self.step(self.step(x) + 9.0) + self.calls
        return tf.cond(tf.size(y) > 4, lambda: y * 2.0, lambda: y)


@pytest.mark.parametrize("form", ["live", "signature", "function"])
def test_tensorflow_sees_through_calls_and_changes_nothing(tmp_path, form):
    live = Counter()
    live.w.assign(live.w * 2)
    if form != "live":
        tf.saved_model.save(live, str(tmp_path), None if form == "signature" else {})
    model = load(live if form == "live" else tmp_path)
    seen = result(model, abs(X))
    assert live.calls.numpy() == 0
    assert_allclose(seen, live(abs(X)), rtol=1e-6)
    run = run_model(model, -abs(X))
    assert run.first_non_finite.op == "Log"
    first, _ = arrays_of(run, "MatMul", model)
    assert_allclose(first, -abs(X) @ live.w, rtol=1e-6)


@pytest.mark.parametrize("shared", [False, True])
def test_models_in_the_hugging_face_cache_run(tmp_path, shared):
    module, layers = Counter(), functional(keras)
    tf.saved_model.save(module, str(tmp_path / "made/saved"))
    layers.save(tmp_path / "made/model.keras")
    snapshot = cached(tmp_path / "made", tmp_path / "hub", shared=shared)[0]
    assert_allclose(result(load(snapshot / "saved"), abs(X)), module(abs(X)), rtol=1e-6)
    assert_allclose(result(load(snapshot / "model.keras")), layers(X), atol=1e-6)


def reshaper():
    inner = tf.function(lambda x: tf.reshape(x, [5, -1]) + 1.0, autograph=False)
    return tf.function(lambda x: inner(tf.exp(x)), autograph=False).get_concrete_function(SPEC)


def test_tensorflow_names_the_failing_operator():
    model = load(reshaper())
    run = run_model(model, X)
    assert (run.fault.kind, run.fault.node.op, len(run.fault.path)) == ("failure", "Reshape", 1)
    assert ": Input to reshape" in run.fault.message
    assert_allclose(run["Exp:0"], np.exp(X), rtol=1e-6)


def test_tensorflow_1_branches_and_loops_are_not_forced(tmp_path):
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            x = v1.placeholder("float32", [None, 4], "x")
            y = tf.cond(tf.size(x) > 4, lambda: x * 2, lambda: tf.reshape(x, [5, -1]))
            _, y = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y + 1), [0, y])
            tf.identity(y, "y")
    finally:
        v1.enable_control_flow_v2()
    (path := tmp_path / "frozen.pb").write_bytes(graph.as_graph_def().SerializeToString())
    for source in (graph, path):
        assert_allclose(run_model(load(source), X)["y:0"], X * 2 + 3, atol=1e-6)


def test_tensorflow_refuses_uninitialised_variables():
    with tf.Graph().as_default() as graph:
        tf.add(v1.placeholder("float32", [None, 4]), v1.get_variable("w", [4]))
    with pytest.raises(ModelError, match="not initialised"):
        run_model(load(graph), X)


def test_litert_runs_each_signature(tmp_path):
    module = tf.Module()
    module.root = tf.function(lambda x: tf.tanh(tf.math.log(x * 2.0)), autograph=False)
    signatures = {"root": module.root.get_concrete_function(SPEC), "fold": reshaper()}
    tf.saved_model.save(module, str(tmp_path), signatures)
    content = tf.lite.TFLiteConverter.from_saved_model(str(tmp_path)).convert()
    model = load(content, signature="root")
    (truth,) = Interpreter(model_content=content).get_signature_runner("root")(x=abs(X)).values()
    assert_allclose(result(model, abs(X)), truth, atol=1e-5)
    run = run_model(model, X)
    assert run.first_non_finite.op == "LOG"
    assert_array_equal(arrays_of(run, "MUL", model)[0], X * 2)
    fault = run_model(load(content, signature="fold"), X).fault
    assert (fault.kind, fault.node.op) == ("failure", "RESHAPE")
