"""The manual's code runs. Each page gets the models and files that its text takes for granted."""

import copy
import re
import shutil
from pathlib import Path

import nbformat
import onnx
import onnxruntime
import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download
from support import language
from torch import nn

import graphview
from graphview import GraphView

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
# Signatures, excerpts and one-line calls for many frameworks. test_extending runs its own page.
NOT_RUN = {"api", "architecture", "extending", "formats"}


def blocks_of(page):
    return re.findall(r"```python\n(.*?)```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL)


def minilm(name):
    shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), name)
    return {"view": GraphView(name)}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer3 = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU())
        self.layer4 = nn.Conv2d(4, 4, 3)
        self.head = nn.Linear(4, 5)

    def forward(self, x):
        return self.head(self.layer4(self.layer3(x)).mean((2, 3)))


def export(model, x, *names):
    for name in names:
        torch.onnx.export(model.eval(), (x,), name, dynamo=False)


def comparing():
    x = torch.rand(1, 3, 8, 8)
    export(net := Net(), x, "model.onnx", "model.int8.onnx")
    return {"net": net, "x": x, "model": "model.onnx", "train": lambda m: m.head.bias.data.add_(1)}


def cost():
    names = minilm("model.onnx")
    options = onnxruntime.SessionOptions()
    options.enable_profiling = True
    session = onnxruntime.InferenceSession("model.onnx", options)
    session.run(None, GraphView("model.onnx").run().inputs)
    shutil.move(session.end_profiling(), "onnxruntime_profile.json")
    return names


def debugging():
    export(Net(), torch.rand(1, 3, 8, 8), "float.onnx", "int8.onnx")
    inputs = dict(language.tokenizer()("the cat", return_tensors="pt"))
    names = {"ids": inputs["input_ids"], "mask": inputs["attention_mask"]}
    return [{"Net": Net}, {"view": GraphView(language.bert(), inputs=inputs), **names}, {}]


def editing():
    text = """<ir_version: 9, opset_import: ["": 18]>
    net (float[1, 2] x) => (float[1, 2] y) <float[2, 2] w = {1, 2, 3, 4}> {
        ["/block/Add"] "/block/Add_output_0" = Add(x, x)
        ["/block/Relu"] "/block/Relu_output_0" = Relu("/block/Add_output_0")
        ["/block/Dropout"] dropped = Dropout("/block/Relu_output_0")
        ["/head/Gemm"] scores = Gemm(dropped, w)
        ["/head/Softmax"] y = Softmax(scores)
    }"""
    return [{"view": GraphView(onnx.parser.parse_model(text))}, minilm("model.onnx")]


def hosts():
    nbformat.write(nbformat.v4.new_notebook(), "lesson.ipynb")
    return {}


def training():
    x, y = torch.rand(8, 3, 8, 8), torch.arange(8) % 5
    model = Net()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    return {"model": model, "x": x, "y": y, "batches": [(x, y)] * 3, "optimizer": optimizer}


def words_and_images():
    language.picture().save("photo.jpg")
    text = {"model": language.gpt2(), "tokenizer": language.tokenizer()}
    views = {
        "language_view": GraphView(text["model"], processor=text["tokenizer"]),
        "image_view": GraphView(Net(), processor=language.to_tensor, inputs=language.picture()),
    }
    image = {"model": Net(), "image_processor": language.to_tensor}
    return [text, image, {**views, "photo": language.picture()}]


SETUPS = {
    "README": lambda: minilm("model.onnx") | {"model": Net()},
    "comparing": comparing,
    "cost": cost,
    "debugging": debugging,
    "editing": editing,
    "facts": lambda: {
        "gpt2": language.gpt2(),
        "mixtral": language.with_sinks(),
        "ids": language.ids_of("the cat"),
    },
    "figure": lambda: {"view": GraphView(language.llama().model)},
    "gallery": dict,
    "hosts": hosts,
    "memory": lambda: minilm("minilm.onnx"),
    "pytorch": lambda: {"model": Net(), "bert": language.bert(), "tokenizer": language.tokenizer()},
    "teaching": lambda: minilm("model.onnx"),
    "training": training,
    "words-and-images": words_and_images,
}


@pytest.mark.parametrize("page", sorted(page for page in PAGES.keys() - NOT_RUN if blocks_of(page)))
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    """A setup gives the names for the whole page, or a list with those for each block."""
    from PIL import Image

    monkeypatch.chdir(tmp_path)
    modules = {each.__name__: each for each in (copy, graphview, onnx, torch, transformers)}
    names = {name: getattr(graphview, name) for name in graphview.__all__}
    names |= modules | {"F": nn.functional, "Image": Image}
    given, blocks = SETUPS[page](), blocks_of(page)
    each = given if isinstance(given, list) else [given, *[{}] * (len(blocks) - 1)]
    for block, own in zip(blocks, each, strict=True):
        names.update(own)
        exec(compile(block, str(PAGES[page]), "exec"), names)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_a_pages_links_lead_somewhere(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)$", path.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}

    text = re.sub(r"```.*?```|`.*?`", "", PAGES[page].read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), (file, anchor)
