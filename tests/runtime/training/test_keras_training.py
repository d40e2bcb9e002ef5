"""Training on TensorFlow's backend. tests/readers/keras/test_failures.py runs the other two."""

import keras
import pytest
import tf_keras
from support import keras_training

from graphview import GraphView


@pytest.mark.parametrize("check", keras_training.CHECKS, ids=lambda check: check.__name__)
def test_on_tensorflow(check):
    check(keras)


def test_keras_2_runs_backward():
    import tensorflow as tf

    model, loss = keras_training.between(tf_keras, tf.tanh), keras_training.loss_of(tf_keras)
    with tf.GradientTape() as tape:
        value = loss(model(keras_training.X, training=True))
    run = GraphView(model).run(keras_training.X, loss=loss)
    for variable, true in zip(model.weights, tape.gradient(value, model.weights), strict=True):
        assert run.gradient(variable.name) == pytest.approx(true.numpy(), abs=1e-6)
