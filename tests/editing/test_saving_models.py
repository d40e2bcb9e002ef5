"""Weights in other files: they are found wherever a runtime finds them, and no save harms them."""

import os
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from support.hub_cache import cached, contents, link
from support.onnx_text import parse

from graphview import GraphView, ModelError, compare, load, optimize

X = np.linspace(-1, 1, 64, dtype=np.float32)[None]
W = np.random.default_rng(0).random((64, 64), np.float32)


def write_model(path, location="model.onnx_data", weight=W):
    """The weights are read in the main graph and in a branch."""
    proto = parse("""net (float[1,64] x) => (float[1,64] y) <bool always = {1}> {
        [relu] a = Relu(x)
        [product] b = MatMul(a, w)
        y = If (always) <
            then_branch = yes () => (float[1,64] p) { p = MatMul(b, identity) },
            else_branch = no () => (float[1,64] q) { q = Neg(b) }> }""")
    proto.graph.initializer.append(numpy_helper.from_array(weight, "w"))
    identity = numpy_helper.from_array(np.eye(64, dtype=np.float32), "identity")
    proto.graph.node[2].attribute[0].g.initializer.append(identity)
    (path.parent / location).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(proto, path, save_as_external_data=True, location=location)
    return path


def assert_gives(model, expected):
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    session = onnxruntime.InferenceSession(source)
    (result,) = session.run(None, {session.get_inputs()[0].name: X})
    np.testing.assert_allclose(result, expected, atol=1e-4)


def edited(source):
    view = GraphView(source)
    view.edit.remove("relu")
    return view


@pytest.fixture(params=[False, True], ids=["blobs", "shared blobs"])
def shared(request):
    return request.param


@pytest.fixture(params=["model.onnx_data", "data/w.bin"])
def in_cache(request, tmp_path, shared):
    write_model(tmp_path / "made/onnx/model.onnx", request.param)
    return cached(tmp_path / "made", tmp_path / "hub", shared=shared)[0] / "onnx/model.onnx"


def test_a_cached_model_can_do_everything(in_cache):
    view = GraphView(in_cache)
    assert view.model.warnings == ()
    for expected in (np.maximum(X, 0) @ W, X @ W):
        np.testing.assert_allclose(view.run(X)["y"], expected, atol=1e-4)
        assert_gives(optimize(view.model).native.proto(), expected)
        assert_gives(view.extract("product"), X @ W)
        view.color_by("time")
        if view.model.find(op="Relu"):
            view.edit.remove("relu")


@pytest.mark.parametrize("where", ["itself", "beside", "elsewhere", "symlink", "hard link"])
def test_saving_a_cached_model_changes_no_other_file(in_cache, tmp_path, where):
    view, target = edited(in_cache), tmp_path / "mine.onnx"
    if where == "symlink":
        link(target, in_cache)
    elif where == "hard link":
        target.hardlink_to(in_cache.resolve())
    elif where != "elsewhere":
        target = in_cache if where == "itself" else in_cache.with_name("fixed.onnx")
    before = contents(tmp_path)
    view.save(target)
    after = contents(tmp_path)
    assert {file for file in before if after[file] != before[file]} <= {target}
    assert_gives(target, X @ W)
    assert onnx.load(target).graph.initializer[1].raw_data == W.tobytes()
    view.edit.undo()
    view.save(target)
    assert_gives(target, np.maximum(X, 0) @ W)
    assert contents(tmp_path).keys() == after.keys()


def test_links_to_a_cache_work_from_another_folder(in_cache, tmp_path):
    for file in contents(in_cache.parent):
        link(tmp_path / "project" / file.relative_to(in_cache.parent), file)
    assert GraphView(tmp_path / "project/model.onnx").run(X).error is None


@pytest.mark.parametrize("way", ["link", "dots", "absolute"])
def test_a_cached_model_reads_nothing_outside(tmp_path, shared, way):
    made = write_model(tmp_path / "made/model.onnx")
    secret = made.with_name("model.onnx_data").rename(tmp_path / "secret")
    location = {"link": "model.onnx_data", "dots": "../../../../secret", "absolute": str(secret)}
    proto = onnx.load(made, load_external_data=False)
    proto.graph.initializer[1].external_data[0].value = location[way]
    made.write_bytes(proto.SerializeToString())
    path = cached(made.parent, tmp_path / "hub", shared=shared)[0] / "model.onnx"
    link(path.with_name("model.onnx_data"), secret)
    view = GraphView(path)
    for action in (
        view.model.value("w").numpy,
        lambda: optimize(path),
        lambda: view.extract("product"),
        lambda: view.save(tmp_path / "copy.onnx"),
    ):
        with pytest.raises(ModelError, match="outside"):
            action()


@pytest.mark.parametrize("name", ["weights.onnx", "weights.dot", "weights.html"])
@pytest.mark.parametrize("role", ["shown", "edited", "other version", "compared"])
def test_the_weights_on_view_are_never_replaced(tmp_path, name, role):
    path, other = write_model(tmp_path / "a/m.onnx", name), write_model(tmp_path / "b/m.onnx")
    sources = {"other version": [other, path], "compared": compare(path, other)}
    view = edited(path) if role == "edited" else GraphView(sources.get(role, path))
    before = contents(tmp_path)
    with pytest.raises(ModelError, match="another name"):
        view.save(path.with_name(name))
    assert contents(tmp_path) == before


def test_the_files_of_other_models_are_kept(tmp_path):
    first, second = write_model(tmp_path / "a/m.onnx"), write_model(tmp_path / "b/m.onnx", "w.onnx")
    with pytest.raises(ModelError, match=r"holds the weights of .*m\.onnx"):
        GraphView(first).save(second.with_name("w.onnx"))
    with pytest.raises(ModelError, match="on view"):
        GraphView([first, second]).save(second)


def test_copied_weights_take_no_name_that_is_in_use(tmp_path):
    view = edited(write_model(tmp_path / "a/m.onnx", "w.onnx"))
    lacking = write_model(tmp_path / "b/lacking.onnx", "w.onnx.1", -W)
    lacking.with_name("w.onnx.1").unlink()
    link(lacking.with_name("w.onnx.2"), tmp_path / "nowhere")
    view.save(tmp_path / "b/w.onnx")
    assert_gives(tmp_path / "b/w.onnx", X @ W)
    assert "missing" in load(lacking).warnings[0]
    assert not (tmp_path / "nowhere").exists()


def test_weights_that_changed_since_loading_are_not_saved(tmp_path):
    view = edited(write_model(tmp_path / "m.onnx"))
    (tmp_path / "model.onnx_data").write_bytes(bytes(100_000))
    with pytest.raises(ModelError, match="has changed"):
        view.save(tmp_path / "copy.onnx")


@pytest.mark.parametrize("step", range(4))
def test_an_interrupted_save_leaves_everything_as_it_was(tmp_path, monkeypatch, step):
    view, target = edited(write_model(tmp_path / "a/m.onnx")), tmp_path / "old.onnx"
    target.write_text("old")
    before, steps = contents(tmp_path), iter(range(99))

    def interrupted(function):
        def call(*arguments):
            if next(steps) == step:
                raise KeyboardInterrupt
            return function(*arguments)

        return call

    monkeypatch.setattr(os, "fsync", interrupted(os.fsync))
    monkeypatch.setattr(Path, "replace", interrupted(Path.replace))
    with pytest.raises(KeyboardInterrupt):
        view.save(target)
    assert contents(tmp_path) == before
