import base64
import weakref

import numpy as np
import pytest
from support.faulty_models import called_twice, mismatched, ramp, rooted
from support.front_end import connect, unpack

from graphview import GraphView, compare

FLAW = (1, 2, 0, 3)


def tags(front):
    """The fault's label on each box, by the box's name."""
    (overlay,) = (o for o in front.decorations["overlays"] if o["name"] == "fault")
    boxes, classes = front.boxes, overlay["classes"]
    return {boxes[id].get("name"): classes[at]["label"] for id, at in overlay["values"]}


def shape_of(front, name):
    values = (value for level in front.scene["levels"] for value in level["values"])
    return next(value["shape"] for value in values if value["id"] == name)


def test_the_first_nan_is_selected_and_its_spread_shows_through_groups():
    view = GraphView(rooted(), depth=0)
    front = connect(view)
    view.run(ramp(negative_at=FLAW))
    assert [node.op for node in view.selected_nodes] == ["Sqrt"]
    assert tags(front) == {
        "second": "first NaN inside",
        "/second/Sqrt": "first NaN",
        **dict.fromkeys(["/second/Neg", "third", "/third/Exp", "/third/Neg", "y"], "NaN"),
    }
    assert shape_of(front, "c") == ["2", "3", "4", "4"]

    view.plumbing = True
    assert tags(front)["/second/Sqrt"] == "first NaN"
    assert shape_of(front, "c") == ["2", "3", "4", "4"]

    view.update(rooted())
    assert shape_of(front, "c") == ["B", "3", "4", "4"]
    assert front.decorations == {"overlays": [], "highlights": []}
    assert front.traits["_color"] == "category"


def test_only_the_faulty_call_of_a_function_is_marked():
    view = GraphView(called_twice())
    front = connect(view)
    view.run({"x": np.ones(3, np.float32)})
    assert tags(front)["bad"] == "first NaN inside"
    assert "good" not in tags(front)
    (box,) = view.selected_boxes
    assert (box.label, front.boxes[box.parent]["name"], box.shapes) == ("Sqrt", "bad", ((3,),))
    argument = front.boxes[box.id]["inputs"][0]["value"]
    captured = front.ask(method="captured", box=box.id, value=argument)["result"]
    assert captured["range"] == "-2.718 to -2.718, mean -2.718"


def test_the_heat_map_starts_at_the_nan_and_holds_the_real_values():
    view = GraphView(rooted())
    front = connect(view)
    run = view.run(ramp(negative_at=FLAW))
    question = {"box": view.selection[0], "value": "c"}
    assert front.ask(method="captured", **question)["result"]["flaws"] == "1 NaN"
    cells = front.ask(method="heatMap", plane=None, **question)["result"]["cells"]
    np.testing.assert_array_equal(np.frombuffer(base64.b64decode(cells)), run["c"][1, 2].ravel())


@pytest.mark.filterwarnings("ignore")
def test_a_failure_is_shown_with_its_input_shapes():
    view = GraphView(mismatched())
    front = connect(view)
    view.run({"a": np.ones(2, np.float32), "b": np.ones(3, np.float32)})
    (report,) = front.decorations["reports"]
    assert report["inputs"] == [["A", "2"], ["B", "3"]]
    assert "broadcast" in report["error"]
    assert tags(front) == {"sum": "failed"}


def test_a_drift_points_to_where_it_starts():
    other = rooted()
    other.graph.node[4].op_type = "Tanh"
    view = GraphView(rooted())
    front = connect(view)
    view.color_by(view.run(ramp()).drift(GraphView(other).run(ramp())))
    assert [node.op for node in view.selected_nodes] == ["Exp"]
    assert front.traits["_color"] == "drift"
    (overlay,) = (o for o in front.decorations["overlays"] if o["name"] == "drift")
    errors = {front.boxes[id].get("name"): error for id, error in overlay["values"]}
    assert errors["second"] == 0 < errors["third"]


def test_an_export_holds_statistics_only_while_they_are_the_colouring():
    view = GraphView(rooted())
    with pytest.raises(ValueError, match=r"view\.run"):
        view.color_by("magnitude")
    view.run(ramp())
    assert unpack(view._controller.capture().traits["_decorations"])["overlays"] == []
    view.color_by("magnitude")
    (overlay,) = unpack(view._controller.capture().traits["_decorations"])["overlays"]
    assert max(peak for _, peak in overlay["values"]) == 2 * 95


@pytest.mark.parametrize(
    "leave",
    [
        lambda view: view.update(rooted()),
        lambda view: setattr(view, "version", 1),
        lambda view: view.run(ramp()),
        GraphView.close,
    ],
)
def test_a_run_is_freed(leave):
    view = GraphView([rooted(), rooted()])
    run = weakref.ref(view.run(ramp()))
    assert run() is not None
    leave(view)
    assert run() is None


def test_the_sizes_of_a_run_are_not_shown_as_a_change():
    changed = rooted()
    changed.graph.node[2].op_type = "Abs"
    view = GraphView(compare(rooted(), changed))
    front = connect(view)
    view.run(ramp())
    rows = [row for box in front.boxes.values() for row in box.get("change", {}).get("types", ())]
    assert rows
    assert all(was == now for _, was, now in rows)


def test_a_drift_is_headed_by_where_the_runs_part_whatever_else_it_notes():
    other = rooted()
    other.graph.node[4].op_type = "Tanh"
    view = GraphView(rooted())
    front = connect(view)
    drift = view.run(ramp()).drift(GraphView(other).run(ramp()))
    drift.report.notes.append("A later sentence.")
    view.color_by(drift)
    report = front.decorations["reports"][-1]
    assert report["headline"].startswith("The runs part at Exp")
    assert report["notes"][-1] == "A later sentence."
    assert repr(drift).splitlines()[0] == report["headline"]
