"""What a view of a comparison draws."""

import pytest
from support.edited_models import edited_pair

from graphview import GraphView, compare
from graphview.scene.levels import LevelWriter


@pytest.fixture
def comparison():
    return compare(*edited_pair())


def written(view):
    view.expand_all()
    writer = LevelWriter(view._controller.scene, final=True)
    levels = map(writer.level, view._controller.scene.open_levels(set(view.expanded)))
    return writer.summary(), {box["label"]: box for level in levels for box in level["boxes"]}


@pytest.mark.parametrize("plumbing", [False, True])
def test_each_kind_of_change_is_marked_and_listed(comparison, plumbing):
    view = GraphView(comparison, plumbing=plumbing)
    summary, boxes = written(view)
    marks = {label: box["change"]["kind"] for label, box in boxes.items() if "change" in box}
    assert marks == {"Gemm": "fused", "LeakyRelu": "changed", "Identity": "removed", "Neg": "added"}
    assert boxes["Gemm"]["detail"] == "MatMul + Add"
    assert boxes["LeakyRelu"]["change"]["attrs"] == [("alpha", "0.25", "0.5")]
    assert boxes["block"]["changesHeld"] == boxes["head"]["changesHeld"] == 2
    changes = summary["changes"]
    stops = {
        r["kind"]: [changes["places"][at][0] for at in r["stops"]] for r in changes["rewrites"]
    }
    assert stops == {kind: [boxes[label]["id"]] for label, kind in marks.items()}


def test_only_the_new_model_is_counted_and_traced(comparison):
    view = GraphView(comparison)
    summary, boxes = written(view)
    assert boxes["block"]["ops"] + boxes["head"]["ops"] == summary["ops"] == 6
    assert boxes["block"]["parameters"] == summary["parameters"] == 64
    assert "Identity" not in [node.op for node in view.trace("gemm", "downstream")]


def test_nodes_of_both_versions_are_targets_after_an_update(comparison):
    view = GraphView(comparison.before)
    view.update(comparison)
    for node in comparison.before.nodes() + comparison.after.nodes():
        view.select(node)
        assert [box.label for box in view.selected_boxes] == [node.op]


def test_an_image_shows_the_marks(comparison, tmp_path):
    view = GraphView(comparison, depth=1)
    view.save(tmp_path / "changes.svg")
    image = (tmp_path / "changes.svg").read_text(encoding="utf-8")
    assert all(f">{mark}<" in image for mark in ("» fused", "Δ changed", "+ added", "− removed"))
