"""Safetensors files as the format's own library writes them, and damaged ones."""

import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save, save_file

from graphview import Builder, GraphView, ModelError, cost, load
from graphview.readers import registry
from graphview.readers.common.declaration import Format
from graphview.scene.tensors import describe_tensor


def layers(count, width=4):
    names = ("attention.query.weight", "attention.query.bias", "attention.key.weight", "norm.scale")
    return {
        f"model.layers.{layer}.{name}": np.full((width, 2), layer, np.float16)
        for layer in range(count)
        for name in names
    }


def by_hand(header, data=b""):
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def entry(dtype="F32", shape=(1,), offsets=(0, 4)):
    return {"w": {"dtype": dtype, "shape": shape, "data_offsets": offsets}}


def test_tensors_form_a_tree_with_stacks_and_no_edges(tmp_path):
    tensors = layers(12) | {"head.weight": np.ones((3, 5), np.float32), "steps": np.int64([7])}
    save_file(tensors, tmp_path / "net.safetensors", metadata={"format": "pt"})
    view = GraphView(tmp_path / "net.safetensors")
    assert [box.title for box in view.boxes()] == ["head.weight", "model.layers ×12", "steps"]
    assert cost(view.model).parameters == 12 * 4 * 8 + 15
    assert {v.name: v.numpy().tolist() for v in view.model.main.values.values()} == {
        name: array.tolist() for name, array in tensors.items()
    }
    view.expand_all()
    assert view.links(insets=True) == []
    members = [box.label for box in view.boxes() if box.label.startswith("layers.")]
    assert members == [f"layers.{layer}" for layer in range(12)]


def test_only_layers_of_the_same_shapes_and_names_form_a_stack():
    growing = {f"stage.{n}.{part}": np.zeros(n + 1) for n in range(4) for part in "abc"}
    unlike = {name: np.zeros(2) for name in "defghijklmnopq"}
    assert not any("×" in box.title for box in GraphView(save(growing | unlike)).boxes())


@pytest.mark.parametrize(
    ("code", "dtype", "data"),
    [
        ("BF16", "bfloat16", b"\x80\x3f\x40\xc0"),
        ("F8_E4M3", "float8_e4m3fn", b"\x38\xc4"),
        ("F8_E5M2", "float8_e5m2", b"\x3c\xc2"),
    ],
)
def test_narrow_floats_have_their_type_and_statistics(code, dtype, data):
    value = load(by_hand(entry(code, [2], [0, len(data)]), data)).value("w")
    assert (value.dtype, value.numpy().dtype) == (dtype, getattr(ml_dtypes, dtype))
    rows = dict(describe_tensor(value.numpy())["rows"])
    assert (rows["minimum"], rows["maximum"], rows["mean"]) == ("-3", "1", "-1")


@pytest.mark.parametrize(("code", "dtype"), [("F4", "float4_e2m1fn"), ("NEW", None)])
def test_a_type_that_numpy_lacks_is_listed_and_not_read(code, dtype):
    value = load(by_hand(entry(code, [2], [0, 1]), b"\0")).value("w")
    assert (value.dtype, value.shape) == (dtype, (2,))
    with pytest.raises(ModelError, match="cannot hold"):
        value.numpy()


@pytest.fixture
def index(tmp_path):
    tensors, homes = layers(4), {}
    for shard in range(2):
        own = dict(list(tensors.items())[shard * 8 : shard * 8 + 8])
        save_file(own, tmp_path / f"{shard}.safetensors")
        homes |= dict.fromkeys(own, f"{shard}.safetensors")
    path = tmp_path / "model.safetensors.index.json"
    path.write_text(json.dumps({"metadata": {}, "weight_map": homes}))
    return path


def test_an_index_shows_all_its_shards_and_a_missing_one_as_unknown(index):
    model = load(index)
    assert (cost(model).parameters, model.warnings) == (128, ())
    assert model.value("model.layers.3.norm.scale").numpy().max() == 3
    (index.parent / "1.safetensors").unlink()
    model = load(index)
    assert "1.safetensors cannot be read" in model.warnings[0]
    assert cost(model).parameters is None
    assert model.value("model.layers.3.norm.scale").shape is None


def test_an_index_leads_nowhere_outside_its_folder(index):
    inner = index.parent / "inner" / index.name
    inner.parent.mkdir()
    inner.write_text(index.read_text().replace('"0.safe', '"../0.safe'))
    model = load(inner)
    assert "outside the folder" in model.warnings[0]
    assert all(value.data is None for value in model.main.values.values())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (by_hand(entry(), b"\0" * 3), "beyond the end"),
        (by_hand(entry(), b"\0" * 4)[:20], "impossible size"),
        (by_hand(entry(shape=[2]), b"\0" * 4), "does not fit"),
        (by_hand(entry(shape=[-1]), b"\0" * 4), "lacks a valid"),
        (by_hand({"w": 3}), "lacks a valid"),
        (by_hand(entry()).replace(b"}}", b"}]"), "not valid JSON"),
        (by_hand({}), "no tensors"),
        (b"hello", "impossible size"),
        (b'{"weight_map": {"w": "pytorch_model.bin"}}', "no safetensors file"),
        (b'{"weight_map": [1]}', "does not name a file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_a_message(tmp_path, data, message):
    (tmp_path / "a.safetensors").write_bytes(data)
    with pytest.raises(ModelError, match=message):
        load(tmp_path / "a.safetensors")


def test_another_packages_reader_comes_first(monkeypatch, tmp_path):
    graph = Builder("theirs")
    graph.output(graph.node("Relu", [graph.input("x")]))
    theirs = load(graph)
    plugin = Format("safetensors", lambda _: theirs, suffixes=(".safetensors",), is_plugin=True)
    monkeypatch.setattr(registry, "installed_formats", lambda: [plugin])
    save_file(layers(1), tmp_path / "a.safetensors")
    assert load(tmp_path / "a.safetensors").name == "theirs"
