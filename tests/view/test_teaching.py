"""Notes and tours, as a front end receives them."""

import pytest
from support.front_end import FrontEnd, connect
from support.networks import transformer
from support.sample_models import crossed_calls, multiplying_functions, scoped_chain, two_blocks
from traitlets import TraitError

from graphview import GraphView, Step


def notes(front):
    boxes = front.boxes
    return [(boxes[box]["label"], text) for box, text in front.decorations.get("notes", [])]


def open_labels(view):
    return [box.label for box in view.boxes() if box.is_open]


def test_a_note_is_replaced_and_removed_by_any_name_of_its_box():
    view = GraphView(two_blocks(), depth=5)
    front = connect(view)
    view.note("/head/Softmax", "first")
    view.note((box for box in view.boxes() if box.label == "Softmax"), "second")
    assert notes(front) == [("Softmax", "second")]
    view.note(view.model.find(op="Softmax"), None)
    assert notes(front) == []


def test_a_note_on_a_node_is_at_every_call_until_one_is_removed():
    view = GraphView(crossed_calls(), depth=5)
    front = connect(view)
    view.note("left", "both")
    first, second = (box for box in view.boxes() if box.label == "Relu")
    view.note(first, None)
    assert front.decorations["notes"] == [[second.id, "both"]]


def test_every_box_keeps_its_note_through_the_plumbing_switch():
    view = GraphView(transformer(2), depth=9)
    front = connect(view)
    for box in view.boxes():
        view.note(box, box.id)
    before = notes(front)
    assert len(before) == len(view.boxes())
    view.plumbing = True
    assert {text for _, text in notes(front)} == {text for _, text in before}
    view.plumbing = False
    assert notes(front) == before


def test_what_an_update_removes_comes_back_with_its_box():
    view = GraphView(two_blocks())
    front = connect(view)
    view.note("/head/Softmax", "kept")
    view.tour([("/head/Softmax", "there")])
    before = front.decorations
    view.update(scoped_chain(2, 2))
    assert notes(front) == []
    assert front.decorations["tour"]["steps"][0]["boxes"] == []
    view.update(two_blocks("Tanh"))
    assert front.decorations == before


def test_a_step_closes_what_another_opened_and_no_more():
    view = GraphView(transformer(2), depth=0)
    view.expand("head")
    view.tour([(None, "all"), Step("layer.1/mlp", "inside"), ("embed", "first")])
    assert (view.step, open_labels(view)) == (0, ["head"])
    view.step = 1
    assert open_labels(view)[-3:] == ["layer.1", "mlp", "head"]
    view.step = 2
    assert open_labels(view) == ["embed", "head"]
    view.tour([])
    assert (view.step, open_labels(view)) == (None, ["head"])


def test_the_levels_of_a_tour_are_sent_ahead_of_the_rest():
    view = GraphView(multiplying_functions(depth=6), depth=0)
    for _ in range(6):
        deepest = [box for box in view.boxes() if box.can_open and not box.is_open][-1]
        view.expand(deepest)
    fresh = GraphView(view.model, depth=0)
    front = FrontEnd(fresh)
    assert deepest.id not in front.boxes
    fresh.tour([(None, "start"), (deepest.id, "deep")])
    needed = front.decorations["tour"]["steps"][1]["open"]
    assert needed[-1] == deepest.id
    assert set(needed) <= {level["id"] for level in front.scene["levels"]}


@pytest.mark.parametrize(
    ("step", "error", "message"),
    [
        (("haed", "typo"), KeyError, "Step 2: No box.*'head'"),
        (([], "nothing"), ValueError, "Step 2: The target is empty"),
        ("head", TypeError, "Step 2: A step is"),
        (("head", 3), TypeError, "Step 2: The caption"),
        (Step("head", "", highlights="haed"), KeyError, "Step 2: No box"),
        (Step("head", "", highlights={"head": "red"}), ValueError, "Step 2: 'head' is no CSS"),
    ],
)
def test_a_bad_step_is_named_and_changes_nothing(step, error, message):
    view = GraphView(two_blocks(), depth=0)
    view.tour([("encoder", "old")])
    front = connect(view)
    front.messages.clear()
    with pytest.raises(error, match=message):
        view.tour([("head", "fine"), step])
    assert front.messages == []
    with pytest.raises(TraitError, match="from 0 to 0"):
        view.step = 1
