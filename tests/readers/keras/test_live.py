from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.keras_truth import links_of, parameters_of

from graphview import GraphView, ModelError, load


def subclassed(keras, activation):
    class Block(keras.layers.Layer):
        def __init__(self, **options):
            super().__init__(**options)
            self.dense = keras.layers.Dense(8, name="dense")
            self.drop = keras.layers.Dropout(0.1, name="drop")
            self.gain = self.add_weight(name="gain", shape=(8,))

        def call(self, x, training=None):
            return x + self.drop(activation(self.dense(x)), training=training) * self.gain

    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.stem = keras.layers.Dense(8, name="stem")
            self.block = Block(name="block")
            self.head = keras.layers.Dense(2, name="head")

        def call(self, features):
            self.seen = features
            return self.head(self.block(self.block(self.stem(features))))

    return Net()


@pytest.mark.parametrize("raw", [False, True])
def test_subclassed_model(keras, raw):
    import tensorflow as tf

    live = subclassed(keras, tf.nn.relu if raw else keras.activations.relu)
    example = np.ones((3, 5), "float32")
    model = load(live, inputs=example)
    assert not model.warnings
    assert parameters_of(model) == live.count_params()
    assert links_of(model.main) == {
        ("features", "stem"),
        ("stem", "block"),
        ("block", "block"),
        ("block", "head"),
    }
    assert model.main.outputs[0].shape == tuple(live(example).shape)
    body = model.find(name="block")[0].bodies["body"]
    assert [node.spec.meaning for node in body.nodes] == ["matmul", "relu", "dropout", "mul", "add"]
    assert body.nodes[-1].inputs == (body.inputs[0], body.nodes[-2].outputs[0])
    GraphView(model).expand_all()

    seen, weights, calls = live.seen, live.get_weights(), len(live.stem._inbound_nodes)
    assert load(live, inputs=(None, 5)).main.outputs[0].shape == (None, 2)
    assert live.seen is seen
    assert len(live.stem._inbound_nodes) == calls
    np.testing.assert_equal(live.get_weights(), weights)


def test_says_what_to_pass(keras):
    live = subclassed(keras, keras.activations.relu)
    with pytest.raises(ModelError, match="inputs="):
        load(live)
    live(np.ones((1, 5), "float32"))
    with pytest.raises(
        ModelError, match=r"fails on the example inputs in stem \(test_live.py, line"
    ):
        load(live, inputs=np.ones((1, 7)))


def test_layer_that_reads_only_constants_is_kept(keras):
    import tensorflow as tf

    class Positions(keras.Model):
        def __init__(self):
            super().__init__()
            self.words = keras.layers.Embedding(9, 4, name="words")
            self.places = keras.layers.Embedding(5, 4, name="places")

        def call(self, batch):
            return self.words(batch["ids"]) + self.places(tf.range(5))

    model = load(Positions(), inputs={"ids": np.zeros((2, 5), "int32")})
    assert parameters_of(model) == 56
    assert {source for source, _ in links_of(model.main)} == {"ids", "words", "places"}
    assert ("ids", "places") not in links_of(model.main)


def test_unbuilt_sequential(keras):
    live = keras.Sequential([keras.layers.Dense(3), keras.layers.Dense(2)])
    assert parameters_of(load(live)) is None
    assert parameters_of(load(live, inputs=(None, 4))) == live.count_params() == 23


def test_application():
    import keras

    live = keras.applications.MobileNetV2((32, 32, 3), 0.35, weights=None)
    for model in (load(live), load(live.to_json().encode())):
        assert parameters_of(model) == live.count_params()
        shapes = {layer.name: layer.output.shape for layer in live.layers[1:]}
        assert {node.name: node.outputs[0].shape for node in model.nodes()} == shapes
        assert model.find(name="block_2_expand_BN")[0].scope == ("block_2", "expand")
        assert model.find(name="predictions")[0].scope == ()


def test_automatic_and_scattered_names_make_no_scope(keras):
    x = y = keras.Input((2,))
    for name in ("dense", "dense_1", "dense_2", "fc_a", "other", "fc_b", "fc_c"):
        y = keras.layers.Dense(2, name=name)(y)
    assert {node.scope for node in load(keras.Model(x, y)).nodes()} == {()}


def test_sequential_built_by_the_trace_opens(keras):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.stack = keras.Sequential([keras.layers.Dense(4, name="inner")])

        def call(self, x):
            return x + self.stack(x)

    live = Net()
    first, second = (load(live, inputs=(None, 4)) for _ in range(2))
    assert first.value("inner").shape == (None, 4)
    assert [node.id for node in first.nodes()] == [node.id for node in second.nodes()]
    assert load(live.stack).main.outputs[0].shape == (None, 4)


def test_tracing_in_tensorflow_sees_inline_layers_and_no_other_thread(keras):
    tf = pytest.importorskip("tensorflow")
    ones, keras_call = np.ones((1, 2, 3), "float32"), keras.layers.Layer.__call__
    seen = []

    class Inline(keras.Model):
        def call(self, x):
            # Only TensorFlow's tensors take this, so Keras 3 falls back to them too.
            return keras.layers.Flatten(name="flat")(tf.math.abs(x))

    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.hidden = keras.layers.Dense(3, name="hidden")
            self.passing = keras.layers.Activation("linear", name="passing")

        def call(self, x):
            x = tf.math.negative(x)
            if keras.layers.Layer.__call__ is not keras_call:
                with ThreadPoolExecutor(1) as pool:
                    seen.append(pool.submit(is_passed_on_untouched, self.passing).result())
                    seen.append(pool.submit(listed, Inline()).result())
            return keras.layers.Flatten(name="inline")(self.passing(self.hidden(x)))

    def is_passed_on_untouched(layer):
        """A recorded call would return a copy."""
        x = tf.constant(ones)
        return layer(x) is x

    def listed(model):
        return [(node.name, node.op) for node in load(model, inputs=ones).main.nodes]

    net = Net()
    net(ones)
    assert listed(net) == [
        ("neg", "Neg"),
        ("hidden", "Dense"),
        ("passing", "Activation"),
        ("inline", "Flatten"),
    ]
    assert seen == [True, [("abs", "Abs"), ("flat", "Flatten")]]
    assert keras.layers.Layer.__call__ is keras_call


def test_a_shape_holds_integers_where_it_feeds_an_embedding(keras):
    class Tagger(keras.Model):
        def __init__(self):
            super().__init__()
            self.table = keras.layers.Embedding(9, 4)

        def call(self, words, scale):
            return self.table(words) * scale

    model = load(Tagger(), inputs=[(2, 5), (2, 5, 4)])
    assert [value.dtype for value in model.main.inputs] == ["int32", "float32"]
