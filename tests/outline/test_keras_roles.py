"""One Keras network as it is written, saved, converted and compiled."""

import keras
import pytest
import tensorflow as tf
from keras import layers
from support.front_end import connect

from graphview import GraphView, xla

FIGURE = ["3×3 conv, 8, stride 2", "Inverted residual ×5", "Global average pool", "Classifier"]


@pytest.fixture(scope="module")
def model():
    def unit(layer, x):
        return layers.ReLU(6)(layers.BatchNormalization()(layer(x)))

    image = keras.Input((16, 16, 3), batch_size=1)
    x = unit(layers.Conv2D(8, 3, 2, "same"), image)
    for _ in range(5):
        wide = unit(layers.DepthwiseConv2D(3, padding="same"), unit(layers.Conv2D(24, 1), x))
        x = layers.Add()([x, layers.BatchNormalization()(layers.Conv2D(8, 1)(wide))])
    pooled = layers.GlobalAveragePooling2D()(x)
    return keras.Model(image, layers.Dense(10, "softmax", name="scores")(pooled))


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    model.export(folder, verbose=False)
    return folder


def closed_titles(view):
    return [b.title for b in view.boxes() if not b.is_open and b.kind not in ("input", "output")]


def test_as_written(model):
    assert closed_titles(GraphView(model)) == FIGURE


def test_as_saved_its_calls_are_wrappers(saved):
    view = GraphView(saved)
    assert closed_titles(view) == FIGURE
    frames = [connect(view).boxes[box.id] for box in view.boxes() if box.is_open]
    assert [frame.get("wrapper") for frame in frames] == [True, True]
    assert all(link.kind == "data" for link in view.links())


def test_as_converted(saved):
    converted = tf.lite.TFLiteConverter.from_saved_model(str(saved)).convert()
    assert closed_titles(GraphView(converted)) == [*FIGURE, "Softmax"]


def test_a_fusion_is_not_named_after_one_of_its_layers(model):
    compiled = xla(tf.function(lambda x: model(x, training=False)), tf.zeros((1, 16, 16, 3)))
    fusions = [node for node in compiled.main.nodes if node.op == "fusion"]
    assert fusions
    for fusion in fusions:
        work = (
            n for body in fusion.bodies.values() for n in body.nodes if n.spec.category != "layout"
        )
        names = {node.metadata["source name"] for node in work if "source name" in node.metadata}
        assert all("/".join(fusion.scope) in name for name in names - {"XLA_Args"})
