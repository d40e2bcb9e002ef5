"""A PyTorch module in three forms, and what a view of it says."""

import io
import warnings

import onnx
import torch

from graphview import load
from graphview.scene.first_insets import first_insets
from graphview.scene.levels import LevelWriter
from graphview.scene.opening import first_view
from graphview.scene.scene import Options, Scene
from graphview.view.sync.levels import levels_to_send


def exported(module, inputs, **options):
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(module.eval(), inputs, file, dynamo=False, opset_version=17, **options)
    return onnx.load_from_string(file.getvalue())


def without_names(proto):
    bare = onnx.ModelProto()
    bare.CopyFrom(proto)
    graph, names = bare.graph, {"": ""}
    for value in (*graph.input, *graph.output, *graph.initializer, *graph.value_info):
        value.name = names.setdefault(value.name, f"t{len(names)}")
    for node in graph.node:
        node.name = node.doc_string = ""
        for ports in (node.input, node.output):
            ports[:] = [names.setdefault(name, f"t{len(names)}") for name in ports]
    return bare


class Figure:
    """What is drawn with the first shapes. It makes no widget, which would double the time."""

    def __init__(self, form, source, inputs=None):
        self.form = form
        self.model = load(source, inputs=inputs)
        scene = Scene(self.model, Options())
        writer = LevelWriter(scene, final=False, brief=True)
        levels = (writer.level(frame) for frame in levels_to_send(scene))
        self.boxes = [box for level in levels for box in level["boxes"]]
        titles = {box["id"]: box.get("title", box["label"]) for box in self.boxes}
        self.titles = list(titles.values())
        """Those of every level."""
        opened = set(first_view(scene))
        shown = (place for place, _ in scene.visible(opened))
        self.first_view = [titles[p.id] for p in shown if p.kind not in ("input", "output")]
        self.insets = [titles[inset] for inset in first_insets(scene, opened)]

    def __repr__(self):
        return f"{self.form}: {self.titles}"

    def settings(self, title):
        return self.boxes[self.titles.index(title)].get("settings", [])

    def says(self, word):
        return any(word.lower() in title.lower() for title in self.titles)


def figures(module, inputs):
    """Live, exported to ONNX, and exported without any name."""
    proto = exported(module, inputs)
    return [
        Figure("live", module.eval(), inputs),
        Figure("named", proto),
        Figure("nameless", without_names(proto)),
    ]
