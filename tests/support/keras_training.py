"""Checks of training that hold on each of Keras's backends."""

import numpy as np
import pytest

from graphview import GraphView
from support.front_end import unpack

X = np.random.default_rng(0).normal(size=(16, 6)).astype("float32")
Y = np.arange(16) % 3


def between(keras, function):
    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input((6,)),
            layers.Dense(8, name="first"),
            layers.Lambda(function, name="middle"),
            layers.Dense(3, name="head"),
        ]
    )


def entropy(keras):
    return keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def loss_of(keras, target=Y):
    return lambda scores: entropy(keras)(target, scores)


def gradients_are_those_of_a_training_step(keras):
    class Block(keras.layers.Layer):
        def __init__(self):
            super().__init__(name="block")
            self.dense, self.norm = keras.layers.Dense(8, "relu"), keras.layers.BatchNormalization()
            self.dropout = keras.layers.Dropout(0.3, seed=1)

        def call(self, x):
            return x + self.dropout(self.norm(self.dense(x)))

    x = keras.Input((6,), name="x")
    model = keras.Model(x, keras.layers.Dense(3)(Block()(keras.layers.Dense(8, name="a")(x))))
    before = [variable.numpy().copy() for variable in model.variables]
    view = GraphView(model)
    run = view.run(X, loss=loss_of(keras))
    assert all(map(np.array_equal, before, (variable.numpy() for variable in model.variables)))
    assert (run.without_gradient, run.gradients.diagnoses) == ({}, [])
    np.testing.assert_allclose(X.T @ run.gradient("a"), run.gradient("a/kernel"), atol=1e-5)
    view.color_by("time")

    earlier = [variable.numpy().copy() for variable in model.trainable_weights]
    model.compile(keras.optimizers.SGD(1.0), entropy(keras))
    with view.watch() as history:
        assert run.loss == pytest.approx(float(model.train_on_batch(X, Y)), rel=1e-4)
    for variable, old in zip(model.trainable_weights, earlier, strict=True):
        gradient = old - variable.numpy()
        np.testing.assert_allclose(run.gradient(variable.path), gradient, atol=1e-5)
        true = np.linalg.norm(gradient)
        assert history.gradient_norm(variable.path) == pytest.approx([true], abs=1e-4)


def faults_are_named(keras):
    run = GraphView(between(keras, lambda h: keras.ops.sqrt(h * 0))).run(X, loss=loss_of(keras))
    assert (run.first_non_finite, run.first_non_finite_gradient.name) == (None, "middle")

    model = between(keras, keras.ops.stop_gradient)
    model.get_layer("head").bias.trainable = False
    run = GraphView(model).run(X, loss=loss_of(keras))
    assert sorted(run.without_gradient.values()) == ["cut", "cut", "frozen"]
    assert "cut by" in run.verdict and "middle" in run.verdict

    run = GraphView(model).run(X, loss=loss_of(keras, Y[:5]))
    assert "loss" in run.error


def fit_is_watched_and_its_first_nan_blamed(keras):
    model = between(keras, lambda h: h + keras.ops.sqrt(h - keras.ops.stop_gradient(h)))
    model.compile("sgd", entropy(keras))
    view, attributes = GraphView(model), set(vars(model))
    with view.watch(every=2) as history:
        logs = model.fit(X, Y, batch_size=4, epochs=2, verbose=0).history
    assert (history.steps, list(logs)) == ([0, 2, 4, 6], ["loss"])
    assert (
        "backward step of Lambda 'middle'" in unpack(view._decorations)["reports"][-1]["headline"]
    )
    assert not {"train_step", "make_train_function"} & (set(vars(model)) - attributes)
    assert unpack(view._watch)["steps"][0]["activations"][0] > 0


CHECKS = [
    gradients_are_those_of_a_training_step,
    faults_are_named,
    fit_is_watched_and_its_first_nan_blamed,
]
