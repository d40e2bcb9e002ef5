"""Checks of subclassed Keras models that fail. As a script, it runs them on the chosen backend."""

import inspect

import numpy as np
import pytest

import graphview
from graphview import GraphView, ModelError
from graphview.scene.packing import unpack
from support.keras_truth import links_of


def report_of(view):
    (report,) = unpack(view._decorations)["reports"]
    return report


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return first + next(at for at, line in enumerate(lines) if text in line)


def ones(*shape):
    return np.ones(shape, "float32")


def model_of(keras, call, **layers):
    """A model that holds the layers under those names, and is called as `call(model, x)`."""
    model = type("Net", (keras.Model,), {"call": call})()
    for name, layer in layers.items():
        layer._name = name
        vars(layer)["name"] = name
        setattr(model, name, layer)
    return model


def check_a_wrong_size(keras):
    def call(self, x):
        x = self.flat(self.conv(x))
        return self.head(self.hidden(x))

    layers = keras.layers
    net = model_of(
        keras,
        call,
        conv=layers.Conv2D(4, 3),
        flat=layers.Flatten(),
        hidden=layers.Dense(5),
        head=layers.Dense(2),
    )
    net(ones(1, 7, 7, 3))
    weights = net.get_weights()
    view = GraphView(net, inputs=ones(2, 8, 8, 3))
    failure, report = view.model.failure, report_of(view)
    assert (failure.node.name, failure.file) == ("hidden", __file__)
    assert failure.line == line_of(call, "self.hidden")
    assert report["headline"] == "hidden expects 100 features and got 144."
    assert "144, which is 6×6×4 from conv, flattened" in report["explanation"]
    assert links_of(view.model.main) == {("x", "conv"), ("conv", "flat"), ("flat", "hidden")}
    assert [(x.name, x.parameters) for x in view.model.idle_layers] == [("head", 12)]
    assert graphview.cost(view.model).parameters == net.count_params()
    with pytest.raises(ModelError, match=rf"in hidden \(keras_mistakes.py, line {failure.line}\)"):
        graphview.load(net, inputs=ones(2, 8, 8, 3))
    view.update(net, inputs=ones(2, 7, 7, 3))
    assert (view.model.failure, view.model.main.outputs[0].shape) == (None, (2, 2))
    np.testing.assert_equal(net.get_weights(), weights)


def check_a_failure_leaves_the_model_unbuilt(keras):
    class Block(keras.layers.Layer):
        def build(self, shape):
            self.wide = keras.layers.Dense(8, name="wide")
            self.gain = self.add_weight(name="gain", shape=(1,))

        def call(self, x):
            return x + self.wide(x)

    def call(self, x):
        return self.head(self.block(self.norm(x)))

    layers = keras.layers
    net = model_of(
        keras, call, norm=layers.BatchNormalization(), block=Block(), head=layers.Dense(2)
    )
    view = GraphView(net, inputs=ones(2, 5))
    assert view.model.failure.line == line_of(Block.call, "return")
    assert view.model.failure.node.spec.meaning == "add"
    assert "cannot combine 2×5 with 2×8" in report_of(view)["headline"]
    assert [box.node for box in view.selected_boxes] == [view.model.failure.node]
    assert graphview.cost(view.model).parameters is None
    assert not any(layer.built or layer.weights for layer in (net.norm, net.block, net.head))
    assert not (net.built or hasattr(net.block, "wide"))
    assert tuple(net(ones(2, 8)).shape) == (2, 2)
    assert net.count_params() == 4 * 8 + 72 + 1 + 18
    if hasattr(net, "parameters"):
        assert sum(weight.numel() for weight in net.parameters()) == net.count_params()


def check_layers_that_fail_before_they_are_built(keras):
    layers = keras.layers
    net = model_of(keras, lambda s, x: s.join([s.a(x), x]), a=layers.Dense(3), join=layers.Add())
    headline = report_of(GraphView(net, inputs=ones(2, 4)))["headline"]
    assert headline == "join cannot combine 2×3 with 2×4."
    net = model_of(keras, lambda s, x: s.steps(x), steps=layers.LSTM(3))
    headline = report_of(GraphView(net, inputs=ones(2, 4)))["headline"]
    assert headline == "steps expects 3 axes and got 2."


def check_a_plain_exception(keras):
    def call(self, x):
        x = self.first(x)
        if self.stops:
            raise self.stops("width")
        return self.second(x)

    net = model_of(keras, call, first=keras.layers.Dense(4), second=keras.layers.Dense(2))
    net.stops = KeyError
    view = GraphView(net, inputs=(None, 3))
    failure = view.model.failure
    assert (failure.message, failure.line) == ("width", line_of(call, "raise"))
    assert [node.op for node in view.model.nodes()] == ["Dense", "KeyError"]
    assert report_of(view)["headline"] == "The call failed: KeyError: width"
    net.stops = KeyboardInterrupt
    with pytest.raises(KeyboardInterrupt):
        GraphView(net, inputs=ones(1, 3))
    assert not (net.built or net.first.built)


def check_an_index_out_of_range(keras):
    if keras.backend.backend() == "jax":  # It gives NaN instead.
        return

    def call(self, x):
        return self.words(x[:, :1]) + self.words(x[:, 1:])

    net = model_of(keras, call, words=keras.layers.Embedding(10, 4))
    view = GraphView(net, inputs=np.array([[1, 12]]))
    assert report_of(view)["headline"] == "words has 10 entries and got the index 12."
    assert len(view.model.find(name="words")) == 2


def check_functions_of_the_backend(keras):
    backend = keras.backend.backend()
    library = __import__("jax.numpy" if backend == "jax" else backend, fromlist=["_"])

    def call(self, x):
        y = self.first(x)
        return self.second(library.matmul(y, x))

    net = model_of(keras, call, first=keras.layers.Dense(4), second=keras.layers.Dense(2))
    view = GraphView(net, inputs=ones(2, 3))
    assert view.model.failure.line == line_of(call, "matmul")
    assert [layer.name for layer in view.model.idle_layers] == ["second"]
    if backend == "jax":  # Its functions cannot be traced, and a call that works is not blamed.
        with pytest.raises(ModelError, match="cannot be traced"):
            GraphView(net, inputs=ones(4, 3))
        return
    assert report_of(view)["headline"].endswith("cannot multiply 2×4 by 2×3.")
    view.update(net, inputs=ones(4, 3))
    (result,) = view.run(ones(4, 3)).outputs.values()
    expected = net(ones(4, 3))
    np.testing.assert_allclose(result, getattr(expected, "detach", lambda: expected)(), atol=1e-5)


def check_an_unused_layer_and_a_list_of_one(keras):
    def call(self, x):
        return self.used(x)

    net = model_of(keras, call, used=keras.layers.Dense(4), spare=keras.layers.Dense(2))
    net.spare.build((None, 4))
    model = graphview.load(net, inputs=[ones(1, 3)])
    assert [(x.name, x.detail, x.parameters) for x in model.idle_layers] == [("spare", "4 → 2", 10)]
    assert model.warnings == ("Never called on these inputs: spare.",)
    assert tuple(net(ones(1, 3)).shape) == (1, 4)
    assert graphview.cost(model).parameters == net.count_params()


CHECKS = [check for name, check in list(globals().items()) if name.startswith("check_")]

if __name__ == "__main__":
    import keras

    from support import keras_training

    for check in [*CHECKS, *keras_training.CHECKS]:
        check(keras)
