"""Attention's probabilities, against the frameworks' own."""

import random

import numpy as np
import onnx
import pytest
import torch
from support import language
from support.front_end import FrontEnd
from support.language import ids_of
from torch import nn
from torch.nn import functional as F

from graphview import GraphView, ModelError

TEXT = "the cat sat on the warm"


def attention_boxes(view):
    view._controller.finish()
    boxes = FrontEnd(view).boxes.values()
    return [box["id"] for box in boxes if box.get("exhibit", {}).get("kind") == "heads"]


def assert_close(ours, theirs):
    assert ours.shape == tuple(theirs.shape)
    np.testing.assert_allclose(ours, np.asarray(theirs), atol=2e-5)


@pytest.mark.parametrize("kind", [None, "eager"])
@pytest.mark.parametrize(
    ("make", "layer"),
    [
        (language.gpt2, "transformer.h.{}"),
        (language.llama, "model.layers.{}.self_attn"),
        (language.with_sinks, "model.layers.{}"),
        (language.bert, "bert.encoder.layer.{}"),
    ],
)
def test_a_padded_batch_equals_eager_attention(make, layer, kind):
    tokenizer, texts = language.tokenizer(), ["the dog ran", TEXT]
    view = GraphView(make(kind), processor=tokenizer)
    for given in (TEXT, texts, "cat"):
        run = view.run(given)
        with torch.no_grad():
            inputs = tokenizer(given, return_tensors="pt", padding=True)
            truth = make("eager")(**inputs, output_attentions=True).attentions
        for at, expected in enumerate(truth):
            assert_close(run.attention(layer.format(at)), expected)


def test_cross_attention_has_each_sides_tokens_even_at_equal_lengths():
    inputs = {"input_ids": ids_of("the cat sat"), "decoder_input_ids": ids_of("<pad> dog ran")}
    view = GraphView(language.t5(), inputs=inputs, processor=language.tokenizer())
    run = view.run(inputs)
    with torch.no_grad():
        truth = language.t5("eager")(**inputs, output_attentions=True)
    assert_close(run.attention("encoder.block.1"), truth.encoder_attentions[1])
    assert_close(run.attention("decoder.block.1.layer.0"), truth.decoder_attentions[1])
    assert_close(run.attention("decoder.block.1.layer.1"), truth.cross_attentions[1])
    with pytest.raises(ValueError, match="holds 2 attentions"):
        run.attention("decoder.block.1")
    with pytest.raises(ValueError, match="holds no attention"):
        run.attention("lm_head")

    assert run.first_non_finite is None, "The logarithm of a distance of 0 is thrown away."
    boxes, front = attention_boxes(view), FrontEnd(view)
    maps = [front.ask(method="head", box=box, head=0)["result"] for box in boxes]
    sides = [(each["queries"]["tokens"][1], each["keys"]["tokens"][1]) for each in maps]
    assert sorted(set(sides)) == [("cat", "cat"), ("dog", "cat"), ("dog", "dog")]


def test_a_vision_transformers_attention_lies_over_its_image():
    view = GraphView(language.vit(), processor=language.to_tensor)
    run = view.run(language.picture())
    with torch.no_grad():
        pixels = language.to_tensor(language.picture())[None]
        truth = language.vit("eager")(pixels, output_attentions=True).attentions
    boxes = attention_boxes(view)
    for box, expected in zip(boxes, truth, strict=True):
        assert_close(run.attention(box), expected)
    patches = FrontEnd(view).ask(method="head", box=boxes[0], head=1)["result"]["patches"]
    assert (patches["rows"], patches["columns"], patches["first"]) == (4, 4, 1)


class Fused(nn.Module):
    def __init__(self, **options):
        super().__init__()
        self.options = options

    def forward(self, q, k, v):
        return F.scaled_dot_product_attention(q, k, v, **self.options)


@pytest.mark.parametrize("seed", range(16))
def test_any_fused_call_gives_the_weights_that_it_applies(seed):
    rng, _ = random.Random(seed), torch.manual_seed(seed)
    batch, shared, queries, keys = (rng.randint(1, 4) for _ in range(4))
    heads = shared * rng.choice([1, 2])
    shown = torch.rand(queries, keys) > 0.4
    shown[:, 0] = True
    masks = [{}, {"is_causal": True}, {"attn_mask": shown}]
    masks.append({"attn_mask": torch.randn(batch, 1, queries, keys)})
    model = Fused(**rng.choice(masks), scale=rng.choice([None, 0.7]), enable_gqa=heads > shared)
    q, k = torch.randn(batch, heads, queries, 8), torch.randn(batch, shared, keys, 8)
    view = GraphView(model, inputs=(q, k, torch.randn(batch, shared, keys, 5)))
    run = view.run((q, k, torch.randn(batch, shared, keys, 5)))
    # With the identity as values, the result is the weights themselves.
    truth = model(q, k, torch.eye(keys).expand(batch, shared, keys, keys))
    assert_close(run.attention(view.model.nodes()[-1]), truth)


def test_weights_that_do_not_explain_the_result_are_refused():
    inputs = tuple(torch.randn(1, 2, 6, 4) for _ in range(3))
    view = GraphView(Fused(dropout_p=0.5), inputs=inputs)
    with pytest.raises(ModelError, match=r"unknown.*model\.eval"):
        view.run(inputs).attention(view.model.nodes()[-1])


@pytest.mark.parametrize("need_weights", [True, False])
def test_multihead_attention_with_its_heads_folded_into_the_batch(need_weights):
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.attention = nn.MultiheadAttention(12, 3)

        def forward(self, x, y):
            return self.attention(x, y, y, need_weights=need_weights)[0]

    model, x, y = Model().eval(), torch.randn(5, 2, 12), torch.randn(7, 2, 12)
    run = GraphView(model, inputs=(x, y)).run((x, y))
    truth = model.attention(x, y, y, average_attn_weights=False)[1].detach()
    assert_close(run.attention("attention"), truth)


def test_attention_outlasts_other_tensors_in_a_small_budget():
    model, ids = language.gpt2(), torch.arange(64)[None] % 14
    view = GraphView(model, inputs={"input_ids": ids, "use_cache": False})
    run = view.run({"input_ids": ids}, budget=100_000)
    with torch.no_grad():
        truth = language.gpt2("eager")(ids, output_attentions=True).attentions
    assert_close(run.attention("transformer.h.1"), truth[1])
    ends = {*view.model.main.inputs, *view.model.main.outputs}
    assert sum(x.held.nbytes for x in run.observed.values() if x.value not in ends) <= 100_000
    with pytest.raises(ModelError, match="larger budget"):
        view.run({"input_ids": ids}, budget=0).attention("transformer.h.1")


def test_minilm_in_onnx_plain_and_fused():
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    from graphview import optimize

    name = "Xenova/all-MiniLM-L6-v2"
    path = hf_hub_download(name, "onnx/model.onnx")
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    run = GraphView(path, processor=tokenizer).run("The cat sat")
    assert run.tokens == ["[CLS]", "the", "cat", "sat", "[SEP]"]
    with pytest.raises(ModelError, match="features"):
        run.top()

    proto = onnx.load(path)
    softmaxes = [node.output[0] for node in proto.graph.node if node.op_type == "Softmax"]
    proto.graph.output.extend(onnx.ValueInfoProto(name=each) for each in softmaxes)
    truth = onnxruntime.InferenceSession(proto.SerializeToString()).run(softmaxes, run.inputs)
    fused = GraphView(optimize(path), processor=tokenizer)
    fused_run = fused.run("The cat sat")
    for at, box in enumerate(attention_boxes(fused)):
        assert_close(run.attention(f"encoder.layer.{at}"), truth[at])
        assert_close(fused_run.attention(box), truth[at])
    assert at == 5


def test_keras_layers_give_their_own_scores():
    keras = pytest.importorskip("keras")
    x = keras.Input((5, 12))
    layer = keras.layers.MultiHeadAttention(3, 4, bias_initializer="normal", name="attend")
    model = keras.Model(x, layer(x, x, use_causal_mask=True))
    given = np.random.default_rng(0).normal(size=(2, 5, 12)).astype("float32") * 3
    truth = layer(given, given, use_causal_mask=True, return_attention_scores=True)[1]
    view = GraphView(model)
    assert_close(view.run(given).attention("attend"), keras.ops.convert_to_numpy(truth))

    (box,) = attention_boxes(view)
    assert "error" not in FrontEnd(view).ask(method="run", silence={"box": box, "head": 1})
    weights = layer.get_weights()
    weights[6][1] = 0
    layer.set_weights(weights)
    (output,) = view._controller.scene.findings.run.outputs.values()
    assert_close(output, keras.ops.convert_to_numpy(model(given)))
