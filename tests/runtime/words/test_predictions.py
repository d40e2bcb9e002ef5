"""Text and images in, and the likeliest tokens or classes out."""

import json

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from support import language
from support.front_end import FrontEnd
from support.language import ANIMALS, WORDS, ids_of, picture, to_tensor
from torch import nn

from graphview import GraphView, ModelError


def assert_top(top, scores, names):
    best = scores.detach().softmax(-1).topk(len(top))
    assert [label for label, _ in top] == [names[at] for at in best.indices]
    np.testing.assert_allclose([share for _, share in top], best.values, rtol=1e-4)


def exhibits(view, kind):
    found = (box.get("exhibit") for box in FrontEnd(view).boxes.values())
    return [each for each in found if each and each["kind"] == kind]


@pytest.mark.parametrize("make", [language.gpt2, language.llama])
def test_the_next_token_follows_the_first_text_whatever_its_padding(make):
    model = make()
    view = GraphView(model, processor=language.tokenizer(), inputs="the dog")
    assert exhibits(view, "tokens")[0]["tokens"] == [[0, "the"], [1, "dog"]]
    for given in ("the cat sat", ["the cat sat", "the dog ran on the mat"]):
        run = view.run(given)
        assert run.tokens == ["the", "cat", "sat"]
        assert_top(run.top(3), model(ids_of("the cat sat")).logits[0, -1], WORDS)


def test_a_clicked_token_goes_to_the_text_or_to_the_decoder():
    model, tokenizer = language.gpt2(), language.tokenizer()
    front = FrontEnd(view := GraphView(model, processor=tokenizer, inputs="the cat"))
    assert "error" not in front.ask(method="run", append=WORDS.index("sat"))
    assert front.decorations["prompt"]["text"] == "the cat sat"
    assert exhibits(view, "prediction")[0]["heading"] == "After “sat”"

    model = language.t5()
    front = FrontEnd(view := GraphView(model, processor=tokenizer, inputs="the cat"))
    for word in ("dog", "ran"):
        assert "error" not in front.ask(method="run", append=WORDS.index(word))
    truth = model(ids_of("the cat"), decoder_input_ids=ids_of("<pad> dog ran")).logits[0, -1]
    assert_top(view._controller.scene.findings.run.top(), truth, WORDS)


def test_a_masked_model_fills_its_blank_and_predicts_no_next_token():
    model = language.bert()
    view = GraphView(model, processor=language.tokenizer(mask_token="[MASK]", sep_token="[SEP]"))
    text = "the [MASK] sat [SEP]"
    assert_top(view.run(text).top(), model(ids_of(text)).logits[0, 1], WORDS)
    with pytest.raises(ModelError, match=r"Put \[MASK\] in the text"):
        view.run("the cat [SEP]").top()
    assert not exhibits(view, "prediction")


def test_a_character_model_needs_only_a_function_and_its_letters():
    letters = list("abc é")
    model = nn.Sequential(nn.Embedding(5, 8), nn.Linear(8, 5))
    encode = lambda text: [letters.index(letter) for letter in text]  # noqa: E731
    run = GraphView(model, processor=encode, classes=letters, inputs="ab").run("é ca")
    assert run.tokens == list("é ca")
    assert_top(run.top(2), model(torch.tensor(0)), letters)


def test_a_character_of_several_bytes_stays_whole():
    core = tokenizers.ByteLevelBPETokenizer()
    core.train_from_iterator(["a cat"], vocab_size=256)
    model = nn.Sequential(nn.Embedding(256, 8), nn.Linear(8, 4))
    tokenizer = tokenizers.Tokenizer.from_str(core.to_str())
    run = GraphView(model, processor=tokenizer, inputs="a").run("a猫é")
    assert run.tokens == ["a", "猫", "", "", "é", ""]


def test_labels_come_from_classes_or_else_the_configuration(tmp_path):
    model, path = language.vit(), tmp_path / "my image.PNG"
    picture().save(path)
    scores = model(to_tensor(picture())[None]).logits[0]
    assert_top(GraphView(model, processor=to_tensor).run(path).top(), scores, ANIMALS)
    view = GraphView(model, processor=to_tensor, classes=list("abcde"))
    assert_top(view.run(picture()).top(9), scores, "abcde")
    with pytest.raises(ModelError, match="classes= has 2 names"):
        GraphView(model, processor=to_tensor, classes=["a", "b"]).run(picture()).top()


@pytest.mark.parametrize("last", [nn.Identity(), nn.Softmax(1), nn.LogSoftmax(1)])
def test_an_exported_classifier_is_not_normalised_twice(last, tmp_path):
    model, x = language.cnn(), to_tensor(picture())[None]
    path = tmp_path / "cnn.onnx"
    torch.onnx.export(nn.Sequential(model, last).eval(), (x,), path, dynamo=False)
    (tmp_path / "config.json").write_text(json.dumps({"id2label": dict(enumerate(ANIMALS))}))
    assert_top(GraphView(path, processor=to_tensor).run(picture()).top(), model(x)[0], ANIMALS)


def test_a_file_of_fixed_length_is_padded_and_a_longer_text_refused(tmp_path):
    model = nn.Sequential(nn.Embedding(len(WORDS), 8), nn.Linear(8, len(WORDS)))
    torch.onnx.export(model, (torch.zeros(1, 4).long(),), tmp_path / "m.onnx", dynamo=False)
    view = GraphView(tmp_path / "m.onnx", processor=language.tokenizer())
    run = view.run("the cat")
    assert run.tokens == ["the", "cat"]
    assert_top(run.top(), model(ids_of("cat"))[0, 0], WORDS)
    with pytest.raises(ModelError, match="5 tokens, and the model takes 4"):
        view.run("the cat sat on mat")


def test_a_refused_input_says_why_and_leaves_the_run():
    view = GraphView(language.gpt2(), processor=language.tokenizer(), inputs="the cat")
    for given, reason in [("", "empty"), (" ", "no token"), (picture(), "takes no image")]:
        with pytest.raises(ModelError, match=reason):
            view.run(given)
    with pytest.raises(ModelError, match="cannot take this input"):
        view.run("the " * 1100)
    assert exhibits(view, "prediction")[0]["heading"] == "After “cat”"
    with pytest.raises(ModelError, match="give GraphView a processor="):
        GraphView(language.gpt2()).run("the cat")
    with pytest.raises(TypeError, match=r"AutoProcessor\.from_pretrained"):
        GraphView(language.cnn(), inputs=(1, 3, 32, 32), processor="gpt2")


def test_features_are_not_drawn_as_classes():
    x = torch.randn(1, 4)
    view = GraphView(nn.Linear(4, 6), inputs=x)
    run = view.run(x)
    assert run.tokens is None
    assert not exhibits(view, "prediction")
    view = GraphView(language.cnn(), processor=to_tensor, inputs=picture())
    assert exhibits(view, "prediction")[0]["bars"][0]["label"].startswith("class ")


def test_the_start_of_an_answer_is_a_token_and_no_class():
    model = transformers.BertForQuestionAnswering(language.bert().config).eval()
    run = GraphView(model, processor=language.tokenizer()).run("the cat sat")
    names = [f"starts at {word}" for word in ("the", "cat", "sat")]
    assert_top(run.top(), model(ids_of("the cat sat")).start_logits[0], names)


def test_captions_are_the_classes_of_a_model_that_matches_them_with_an_image():
    sizes = {**language.SIZES, "intermediate_size": 32}
    config = transformers.CLIPConfig(
        text_config={**sizes, "vocab_size": len(WORDS), "bos_token_id": 0, "eos_token_id": 2},
        vision_config={**sizes, "image_size": 32, "patch_size": 8},
    )
    images = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    processor = transformers.CLIPProcessor(images, language.tokenizer())
    model, captions = transformers.CLIPModel(config).eval(), ["the cat", "the dog"]
    run = GraphView(model, processor=processor).run([*captions, picture()])
    inputs = processor(text=captions, images=picture(), return_tensors="pt")
    assert_top(run.top(), model(**inputs).logits_per_image[0], captions)


@pytest.mark.parametrize(("given", "needed"), [("the cat", "tokenizer"), (picture(), "transform")])
def test_a_model_that_fails_on_a_prompt_asks_for_a_processor(given, needed):
    model = language.gpt2()
    front = FrontEnd(GraphView(model, inputs=given))
    assert front.decorations["reports"][0]["headline"].endswith(f"{needed} as processor=.")
    # The head is tied to the embedding, and neither ran.
    (idle,) = (box for box in front.boxes.values() if box["label"] == "Not reached")
    assert idle["parameters"] == sum(weight.numel() for weight in model.parameters())
