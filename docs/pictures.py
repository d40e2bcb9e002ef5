"""Draws the figures of the manual into docs/images. `make pictures` runs it."""

import io
from itertools import pairwise
from pathlib import Path

import torch
import transformers
from matplotlib.cbook import get_sample_data
from PIL import Image
from torch import nn

from graphview import GraphView, compare, optimize
from graphview.export import render
from graphview.export.painting import svg_to_png

IMAGES = Path(__file__).with_name("images")
SCALE = 1.5
"""Sharp enough on a dense screen, and small enough for a repository."""


def two_convolutions(before: int, after: int) -> nn.Module:
    first, second = (nn.Conv2d(width, after, 3, padding=1) for width in (before, after))
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU())


class UNet(nn.Module):
    def __init__(self, widths: tuple[int, ...] = (64, 128, 256, 512)) -> None:
        super().__init__()
        self.down = nn.ModuleList(two_convolutions(*pair) for pair in pairwise((3, *widths)))
        narrowing = list(pairwise(widths[::-1]))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(*pair, 2, stride=2) for pair in narrowing)
        self.up = nn.ModuleList(two_convolutions(*pair) for pair in narrowing)
        self.head = nn.Conv2d(widths[0], 2, 1)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        skips = [self.down[0](image)]
        for block in self.down[1:]:
            skips.append(block(nn.functional.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for grow, block in zip(self.grow, self.up, strict=True):
            x = block(torch.cat([skips.pop(), grow(x)], 1))
        return self.head(x)


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = two_convolutions(3, 16).requires_grad_(False)
        self.adapter = nn.Linear(16, 64)
        self.mlp = nn.Sequential(
            *(nn.Sequential(nn.Linear(64, 64), nn.Sigmoid()) for _ in range(3))
        )
        self.head = nn.Linear(64, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        features = self.adapter(self.backbone(x).mean((2, 3)))
        return self.head(self.mlp(features.detach()))


def cut_path() -> GraphView:
    torch.manual_seed(0)
    x, y = torch.randn(8, 3, 32, 32), torch.arange(8)
    view = GraphView(Classifier(), inputs=x, insets=False)
    view.run(x, loss=lambda out: nn.functional.cross_entropy(out, y))
    view.selection = ()
    return view


def sentence() -> GraphView:
    name = "distilbert/distilgpt2"
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    view = GraphView(model, processor=tokenizer, inputs="The cat sat on the warm", insets=False)
    view.inset("transformer.h.1")
    return view


def photograph() -> GraphView:
    name = "microsoft/resnet-50"
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    photo = Image.open(get_sample_data("grace_hopper.jpg"))
    return GraphView(model, processor=processor, inputs=photo, insets=False)


def marks() -> GraphView:
    view = GraphView(transformers.GPT2Config(architectures=["GPT2LMHeadModel"]), insets=False)
    view.inset("transformer.h.0")
    boxes = {box.title: box for box in reversed(view.boxes(insets=True))}
    notes = {
        "input_ids": "A dashed box is an **input**.",
        "Token embedding": "A title is a box's **role**. Its author's name and its sizes follow.",
        "add": "A circle **joins** paths.",
        "Decoder layer ×12": "A pile of cards is a **stack**. The wedge leads to its **inset**.",
        "logits": "A bold box is an **output**.",
        "Causal self-attention": "A box with a triangle **opens** in place.",
    }
    for title, text in notes.items():
        view.note(boxes[title], text)
    return view


class LeNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(3, 6, 5), nn.Conv2d(6, 16, 5)
        self.fc1, self.fc2 = nn.Linear(400, 120), nn.Linear(120, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for conv in (self.conv1, self.conv2):
            x = nn.functional.max_pool2d(conv(x).relu(), 2)
        return self.fc2(self.fc1(x.flatten(1)).relu())


def changes() -> GraphView:
    file = io.BytesIO()
    torch.onnx.export(
        two_convolutions(3, 16),
        (torch.zeros(1, 3, 32, 32),),
        file,
        input_names=["image"],
        output_names=["maps"],
        dynamo=False,
    )
    return GraphView(compare(file.getvalue(), optimize(file.getvalue())))


def by_flops(config: object) -> GraphView:
    view = GraphView(config, insets=False)
    view.color_by("flops")
    return view


GALLERY = {
    "gpt-2": ("gpt2", "GPT2LMHeadModel"),
    "mixtral": ("mixtral", "MixtralForCausalLM"),
    "bert": ("bert", "BertForMaskedLM"),
    "whisper": ("whisper", "WhisperForConditionalGeneration"),
    "vit": ("vit", "ViTForImageClassification"),
    "swin": ("swin", "SwinForImageClassification"),
    "convnext": ("convnext", "ConvNextForImageClassification"),
    "mobilenet-v2": ("mobilenet_v2", "MobileNetV2ForImageClassification"),
}
"""Each is drawn from the defaults of its configuration in transformers."""


def gallery() -> dict[str, GraphView]:
    views = {}
    for name, (kind, architecture) in GALLERY.items():
        classes = {"num_labels": 1000} if architecture.endswith("Classification") else {}
        config = transformers.AutoConfig.for_model(kind, architectures=[architecture], **classes)
        views[name] = GraphView(config)
    return views


def views() -> dict[str, GraphView]:
    llama = transformers.LlamaConfig(
        architectures=["LlamaForCausalLM"],
        vocab_size=128_256,
        intermediate_size=14_336,
        num_key_value_heads=8,
    )
    t5 = transformers.T5Config(architectures=["T5ForConditionalGeneration"])
    resnet = transformers.ResNetConfig(
        architectures=["ResNetForImageClassification"], num_labels=1000
    )
    return {
        "decoder": GraphView(llama),
        "towers": GraphView(t5),
        "slabs": GraphView(resnet),
        "u-net": GraphView(UNet(), inputs=(1, 3, 64, 64)),
        "sentence": sentence(),
        "photograph": photograph(),
        "marks": marks(),
        "crash": GraphView(LeNet(), inputs=torch.zeros(4, 3, 36, 36)),
        "changes": changes(),
        "flops": by_flops(resnet),
        "gradients": cut_path(),
    }


if __name__ == "__main__":
    for name, view in (views() | gallery()).items():
        svg = render(view._controller.capture(), "svg").decode()
        (IMAGES / f"{name}.png").write_bytes(bytes(svg_to_png(svg, SCALE)))
