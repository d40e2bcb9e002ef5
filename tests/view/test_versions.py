"""Stepping through a list of versions."""

import json
import random
import re

import pytest
from onnx import numpy_helper
from support.front_end import apply, comparable, connect, scene_from, unpack
from support.random_models import edited, random_model
from support.sample_models import scoped_chain, two_blocks
from traitlets import TraitError

from graphview import GraphView, ModelError
from graphview.readers import registry
from graphview.readers.common.declaration import Format


def history(rng):
    models = [random_model(rng, 12)]
    for _ in range(3):
        models.append(edited(models[-1], rng))
    return models


def fresh(models, index):
    view = GraphView(models)
    view.version = index
    return comparable(connect(view).scene)


def page_of(view, path, **options):
    view.save(path, **options)
    parts = dict(re.findall(r'<script id="(\w+)"[^>]*>(.*?)</script>', path.read_text()))
    return json.loads(parts["traits"]), unpack(parts["answers"])


@pytest.mark.parametrize("seed", range(4))
def test_any_walk_equals_a_fresh_view(seed):
    rng = random.Random(seed)
    models = history(rng)
    expected = [fresh(models, index) for index in range(4)]
    front = connect(GraphView(models))
    for index in rng.choices(range(4), k=10):
        front.write(version=index)
        front.view._controller.finish()
        assert front.traits["_versions"]["shown"] == index
        assert comparable(front.scene) == expected[index]
        assert [n.op for n in front.view.model.main.nodes] == [
            n.op_type for n in models[index].graph.node
        ]


def test_a_step_sends_a_delta_and_keeps_what_is_open():
    view = GraphView([scoped_chain(40, 6), scoped_chain(40, 6, changed=3)], depth=1)
    front = connect(view)
    view.selection = view.expanded[:1]
    expanded, selection = view.expanded, view.selection
    front.messages.clear()
    view.version = 1
    sent = {name for message in front.messages for name in message["state"]}
    assert "_batch" in sent
    assert "_snapshot" not in sent
    assert len(unpack(front.traits["_batch"]["data"])["levels"]) < len(front.scene["levels"]) / 2
    view.version = 0
    assert set(view.expanded) >= set(expanded)
    assert view.selection == selection


def test_labels_update_and_refusals():
    view = GraphView((two_blocks(), two_blocks("Tanh")))
    name = view.model.name
    assert view._versions["labels"] == [name, f"{name} (2)"]
    view.version = 1
    with pytest.raises(TraitError, match="from 0 to 1"):
        view.version = 2
    with pytest.raises(FileNotFoundError, match="Version 2 of 2"):
        view.update([two_blocks(), "missing.onnx"])
    with pytest.raises(ModelError, match="empty"):
        view.update([])
    assert view.model.find(op="Tanh")
    view.update({"a": two_blocks("Elu"), 2: two_blocks()})
    assert (view.version, view._versions) == (0, {"labels": ["a", "2"], "shown": 0})
    view.update(two_blocks())
    assert view._versions is None
    with pytest.raises(TraitError, match="one model"):
        view.version = 1


def test_a_folder_of_versions_is_read_as_far_as_it_is_shown(monkeypatch, tmp_path):
    passes = {"first": two_blocks(), "broken": b"", "last": two_blocks("Tanh")}
    dump = Format("dump", "", versions=lambda _: passes)
    monkeypatch.setattr(registry, "FORMATS", [*registry.FORMATS, dump])
    front = connect(view := GraphView(tmp_path))
    with pytest.raises(ModelError, match=r"Version 2 of 3 \(broken\)"):
        view.version = 1
    front.write(version=1)
    assert view.version == front.traits["version"] == 0
    assert "broken" in front.traits["_versions"]["error"]
    front.write(version=2)
    assert view.model.find(op="Tanh")
    assert "error" not in front.traits["_versions"]


def test_the_deltas_of_a_page_lead_to_each_version(tmp_path):
    view = GraphView(history(random.Random(5)))
    pages = []
    for view.version in range(4):
        traits, answers = page_of(view, tmp_path / "page.html")
        pages.append(scene_from(traits))
    for before, after, version in zip(pages, pages[1:], answers["versions"][1:], strict=False):
        assert comparable(apply(before, unpack(version["forward"]))) == comparable(after)
        assert comparable(apply(after, unpack(version["back"]))) == comparable(before)


@pytest.mark.parametrize("weights", [False, True])
def test_a_page_holds_later_weights_only_if_asked(weights, tmp_path):
    later = two_blocks()
    bias = later.graph.initializer[1]
    bias.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(bias) * 0 + 7351, "b"))
    view = GraphView([two_blocks(), later, two_blocks("Tanh")])
    _, answers = page_of(view, tmp_path / "page.html", weights=weights)
    deltas = [unpack(v[way]) for v in answers["versions"][1:] for way in ("forward", "back")]
    assert ("7351" in json.dumps(deltas)) == weights
