"""`replace=` and silencing, against forward hooks."""

import numpy as np
import pytest
import torch
from support import language
from support.front_end import FrontEnd
from support.language import ids_of, picture, to_tensor
from torch import nn

from graphview import GraphView, ModelError

TEXT = "the cat sat on"


def hooked(model, path, change, *inputs, before=False):
    module = model.get_submodule(path)
    if before:
        handle = module.register_forward_pre_hook(lambda _, args: (change(args[0].clone()),))
    else:
        handle = module.register_forward_hook(lambda _, __, out: change(out.clone()))
    with handle, torch.no_grad():
        result = model(*inputs)
    return getattr(result, "logits", result)


def only_output(run):
    return next(iter(run.outputs.values()))


def shown(view):
    return view._controller.scene.findings.run


@pytest.mark.parametrize(
    ("new", "change"),
    [
        (0, torch.zeros_like),
        (np.arange(32), lambda x: torch.arange(32.0).expand_as(x)),
        (lambda x: x[:, ::-1] * 2, lambda x: x.flip(1) * 2),
    ],
)
@pytest.mark.parametrize("path", ["transformer.h.0.mlp", "transformer.wte", "transformer.h.1.ln_1"])
def test_a_replacement_equals_a_hook_and_leaves_the_model(path, new, change):
    model = language.gpt2()
    view, plain = GraphView(model, processor=language.tokenizer()), model(ids_of(TEXT)).logits
    run = view.run(TEXT, replace={path: new})
    np.testing.assert_allclose(
        only_output(run), hooked(model, path, change, ids_of(TEXT)), atol=1e-5
    )
    assert torch.equal(model(ids_of(TEXT)).logits, plain)
    bars = next(
        b["exhibit"]["bars"] for b in FrontEnd(view).boxes.values() if b["kind"] == "output"
    )
    before = plain[0, -1].softmax(-1).tolist()
    assert [bar["before"] for bar in bars] == pytest.approx(
        [before[b["token"]] for b in bars], 1e-4
    )


class Shared(nn.Module):
    """Its layers return their input itself, or write to it."""

    def __init__(self):
        super().__init__()
        self.first, self.flat, self.relu = nn.Linear(4, 4), nn.Flatten(0), nn.ReLU(inplace=True)

    def forward(self, x):
        h = self.first(x)
        return self.flat(h).sum() + h + self.relu(h * 2)


@pytest.mark.parametrize("path", ["first", "flat", "relu"])
def test_what_shares_a_results_memory_is_left_alone(path):
    model, x = Shared(), torch.randn(3, 4)
    run = GraphView(model, inputs=x).run(x, replace={path: lambda a: a + 1})
    np.testing.assert_allclose(only_output(run), hooked(model, path, lambda a: a + 1, x), atol=1e-5)


@pytest.mark.parametrize("kind", [None, "eager"])
def test_a_silenced_head_stays_so_for_the_next_sentence_until_restored(kind):
    model = language.llama(kind)
    view = GraphView(model, processor=language.tokenizer(), inputs="the dog")
    front = FrontEnd(view)
    box = next(b["id"] for b in front.boxes.values() if b.get("exhibit", {}).get("kind") == "heads")
    assert "error" not in front.ask(method="run", silence={"box": box, "head": 2})
    assert "error" not in front.ask(method="run", text=TEXT)
    assert front.decorations["prompt"]["changes"] == [
        "Head 2 of model.layers.0.self_attn is silenced"
    ]

    def without(x):
        x[..., 16:24] = 0
        return x

    truth = hooked(model, "model.layers.0.self_attn.o_proj", without, ids_of(TEXT), before=True)
    np.testing.assert_allclose(only_output(shown(view)), truth, atol=1e-4)
    np.testing.assert_allclose(shown(view).attention(box).sum(-1), 1, atol=1e-5)
    front.ask(method="run", restore=True)
    np.testing.assert_allclose(
        only_output(shown(view)), model(ids_of(TEXT)).logits.detach(), atol=1e-4
    )


def test_a_silenced_channel_live_and_in_onnx(tmp_path):
    model, x = language.cnn(), to_tensor(picture())[None]
    torch.onnx.export(model, (x,), tmp_path / "cnn.onnx", dynamo=False)

    def without(maps):
        maps[:, 3] = 0
        return maps

    for view in (GraphView(model, inputs=x), GraphView(tmp_path / "cnn.onnx")):
        view.run(x)
        front = FrontEnd(view)
        stage = next(b["id"] for b in front.boxes.values() if b.get("slab", {}).get("maps"))
        assert "error" not in front.ask(method="run", silence={"box": stage, "channel": 3})
        np.testing.assert_allclose(
            only_output(shown(view)), hooked(model, "0", without, x), atol=1e-5
        )


@pytest.mark.parametrize("form", ["keras", "nested", "function", "tflite"])
def test_the_tensorflow_family(form, tmp_path):
    keras, tf = pytest.importorskip("keras"), pytest.importorskip("tensorflow")
    layers = [keras.layers.Dense(4, name="one"), keras.layers.Activation("tanh", name="bend")]
    last, x = keras.layers.Dense(3), np.random.default_rng(0).normal(size=(2, 5)).astype("float32")
    body = [keras.Sequential([keras.Input((5,)), *layers])] if form == "nested" else layers
    source = model = keras.Sequential([keras.Input((5,)), *body, last])
    if form in ("function", "tflite"):
        source = tf.function(model).get_concrete_function(tf.TensorSpec((2, 5)))
    if form == "tflite":
        source = tf.lite.TFLiteConverter.from_keras_model(model).convert()
    view = GraphView(source)
    (bend,) = view.model.find(where=lambda node: node.name == "bend" or node.op.lower() == "tanh")
    run = view.run(x, replace={bend: lambda a: a + 1})
    truth = keras.ops.convert_to_numpy(last(layers[1](layers[0](x)) + 1))
    np.testing.assert_allclose(only_output(run), truth, atol=1e-5)


def test_a_bad_replacement_is_refused_with_its_reason():
    model, x = language.cnn(), torch.rand(1, 3, 32, 32)
    view = GraphView(model, inputs=x)
    for wrong, error, reason in [
        ({"0": np.zeros(7)}, ModelError, r"shape \[7\], and the result has \[1, 8, 32, 32\]"),
        ({"0": lambda a: None}, ModelError, "must return"),
        ({"0": lambda a: 1 / 0}, ZeroDivisionError, "division"),
        ({"0.weight": 0}, ModelError, "is a weight"),
        ({"nowhere": 0}, KeyError, "No box"),
        (["0"], TypeError, "is a dict"),
    ]:
        with pytest.raises(error, match=reason):
            view.run(x, replace=wrong)
    with pytest.raises(ValueError, match="either replace= or loss="):
        view.run(x, replace={"0": 0}, loss=torch.sum)
