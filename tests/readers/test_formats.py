"""What formats declare, and how the rest of GraphView goes by it."""

import pickle
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from graphview import Builder, GraphView, ModelError, load, optimize, readers
from graphview.readers import abilities, registry
from graphview.readers.common.declaration import Format
from graphview.readers.formats import FORMATS


def doubling():
    graph = Builder("net")
    graph.output(graph.node("Double", [graph.input("x", "float32[2]")], "float32[2]"))
    return graph


def test_every_declaration_is_in_the_table_and_names_modules_that_exist():
    assert len({entry.name for entry in FORMATS}) == len(FORMATS)
    assert len(list(Path(readers.__file__).parent.rglob("format.py"))) == len(FORMATS)
    for entry in FORMATS:
        assert entry.title
        assert all(map(find_spec, [entry.reader, *entry.abilities.values()])), entry.name


def test_a_declaration_is_all_that_a_format_needs_to_be_opened_and_run(monkeypatch, tmp_path):
    (tmp_path / "toy_runner.py").write_text(
        "def execute(model, feeds, record):\n"
        "    record((), model.main.outputs[0], 2 * feeds[model.main.inputs[0]])\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    toy = Format(
        "toy",
        lambda source: replace(load(doubling()), description="a toy"),
        title="Toy",
        sniff=lambda source: source.head.startswith(b"TOY"),
        abilities={"run": "toy_runner"},
    )
    for module in (registry, abilities):
        monkeypatch.setattr(module, "FORMATS", [*FORMATS, toy])
    view = GraphView(b"TOY")
    (output,) = view.run(np.float32([1, 2])).outputs.values()
    assert output.tolist() == [2, 4]
    with pytest.raises(ModelError, match="Only ONNX models can be optimised, and net is a toy"):
        optimize(view.model)
    with pytest.raises(ModelError, match=r"cannot be run\. Pass a model from Keras, .* or Toy"):
        GraphView(doubling()).run()


@pytest.mark.parametrize("named", [None, "onnx", "pt2", "hlo"])
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbfversion https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\n <HTML>", "web page"),
        (b"\x1f\x8b\x08", "gzip"),
        (pickle.dumps({"weight": 1}), "is a pickle"),
        (b'\x0a\0\0\0\0\0\0\0{"w": {}} ', "safetensors"),
        (b"// lowered\nmodule @jit_f {}", "is MLIR"),
    ],
)
def test_a_refusal_holds_whichever_format_is_named(data, message, named):
    with pytest.raises(ModelError, match=message):
        load(data, format=named)


def test_another_package_may_read_what_would_be_refused(monkeypatch, tmp_path):
    plugin = Format("mlir", lambda source: load(doubling()), suffixes=(".mlir",), is_plugin=True)
    monkeypatch.setattr(registry, "installed_formats", lambda: [plugin])
    (tmp_path / "f.mlir").write_text("module @jit_f {}")
    assert load(tmp_path / "f.mlir").name == "net"
