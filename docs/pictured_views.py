"""The views that the manual shows. `pictures.py` draws them."""

import io
import re
import tempfile
from itertools import pairwise
from pathlib import Path

import keras
import numpy as np
import onnx
import torch
import transformers
from huggingface_hub import hf_hub_download
from matplotlib.cbook import get_sample_data
from onnxruntime.quantization import CalibrationDataReader, quantize_static
from PIL import Image
from torch import nn

from graphview import GraphView, compare, optimize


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


def exported(module: nn.Module) -> bytes:
    file, example = io.BytesIO(), (torch.zeros(1, 3, 32, 32),)
    torch.onnx.export(
        module, example, file, input_names=["image"], output_names=["maps"], dynamo=False
    )
    return file.getvalue()


def changes() -> GraphView:
    model = exported(two_convolutions(3, 16))
    return GraphView(compare(model, optimize(model)))


def drifted() -> GraphView:
    torch.manual_seed(0)
    model = exported(two_convolutions(3, 16))
    photo = Image.open(get_sample_data("grace_hopper.jpg")).resize((32, 32))
    image = (np.asarray(photo, "float32") / 255).transpose(2, 0, 1)[None]

    class DimImages(CalibrationDataReader):
        def __init__(self) -> None:
            self.left = [{"image": image / 2}]

        def get_next(self) -> dict[str, np.ndarray] | None:
            return self.left.pop() if self.left else None

    with tempfile.TemporaryDirectory() as folder:
        quantize_static(
            onnx.load_from_string(model), path := Path(folder, "int8.onnx"), DimImages()
        )
        view = GraphView(onnx.load(path), depth=0)
    view.color_by(view.run(image).drift(GraphView(model).run(image)))
    return view


def edited() -> GraphView:
    text = """<ir_version: 9, opset_import: ["": 18]>
    net (float[1, 2] x) => (float[1, 2] y) <float[2, 2] w = {1, 2, 3, 4}> {
        ["/block/Add"] "/block/Add_output_0" = Add(x, x)
        ["/block/Relu"] "/block/Relu_output_0" = Relu("/block/Add_output_0")
        ["/head/Gemm"] scores = Gemm("/block/Relu_output_0", w)
        ["/head/Softmax"] y = Softmax(scores)
    }"""
    view = GraphView(onnx.parser.parse_model(text), depth=2, direction="right")
    view.edit.connect("/block/Add_output_0", "/head/Gemm", 0)
    view.edit.mark_output("/block/Relu_output_0")
    return view


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv, self.norm = nn.Conv2d(width, width, 3, padding=1), nn.BatchNorm2d(width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(x + self.norm(self.conv(x)))


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 16, 3, stride=2, padding=1)
        self.blocks = nn.Sequential(*(Block(16) for _ in range(8)))
        self.head = nn.Linear(16, 10)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.blocks(self.stem(images)).mean((2, 3)))


class Rooted(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features, self.head = nn.Linear(8, 24), nn.Linear(24, 2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head((self.features(x) + 1).sqrt())


def first_nan() -> GraphView:
    torch.manual_seed(0)
    view = GraphView(Rooted(), inputs=(x := torch.randn(12, 8)))
    view.run(x)
    return view


def minilm(*, insets: bool = True) -> GraphView:
    return GraphView(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), insets=insets)


def run_from_manual(page: str, block: int, **names: object) -> GraphView:
    """The `view` that one of a page's blocks of code leaves."""
    text = Path(__file__).with_name(f"{page}.md").read_text(encoding="utf-8")
    exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[block], names)
    view = names["view"]
    assert isinstance(view, GraphView)
    return view


def toured() -> GraphView:
    view = minilm()
    for block in (0, 1):
        run_from_manual("teaching", block, view=view)
    view.step = 2
    return view


def one_layer() -> GraphView:
    view = minilm(insets=False)
    view.inset("encoder.layer.0")
    return view


def convnet() -> GraphView:
    layers = keras.layers
    stages = [
        layer
        for width in (32, 64)
        for layer in (layers.Conv2D(width, 3, activation="relu"), layers.MaxPooling2D())
    ]
    head = [layers.Flatten(), layers.Dense(10, activation="softmax")]
    return GraphView(keras.Sequential([keras.Input((28, 28, 1), name="image"), *stages, *head]))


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
        "block": GraphView(llama),
        "blocks": one_layer(),
        "module": GraphView(Net().eval(), inputs=(1, 3, 224, 224)),
        "edited": edited(),
        "keras": convnet(),
        "builder": run_from_manual("extending", 0),
    }


def pages() -> dict[str, GraphView]:
    """The views whose bars and panels belong in the picture."""
    noted = minilm()
    noted.note("last_hidden_state", "One vector for each token.")
    memory = minilm(insets=False)
    memory.show_memory(dims={"batch_size": 1, "sequence_length": 128})
    mixtral = GraphView(
        transformers.MixtralConfig(architectures=["MixtralForCausalLM"]), insets=False
    )
    return {
        "page": noted,
        "tour": toured(),
        "memory": memory,
        "facts": mixtral,
        "nan": first_nan(),
        "drift": drifted(),
    }
