import gc
import weakref

import pytest
from support.front_end import connect
from support.sample_models import (
    counting_loop,
    crossed_calls,
    multiplying_functions,
    recursive_function,
    two_blocks,
)

from graphview import GraphView, ModelError


def labels(view):
    return [box.label for box in view.boxes()]


def linked(view):
    label = {box.id: box.label for box in view.boxes()}
    return {(label[link.source], label[link.target]) for link in view.links()}


@pytest.fixture
def view():
    return GraphView(two_blocks(), depth=0)


def test_opening_and_closing(view):
    assert linked(view) == {("x", "encoder"), ("encoder", "head"), ("head", "y")}
    view.expand("encoder/project")
    assert labels(view) == ["x", "encoder", "project", "MatMul", "Add", "Relu", "head", "y"]
    assert {("x", "MatMul"), ("Relu", "head")} <= linked(view)
    view.collapse("encoder")
    assert labels(view) == ["x", "encoder", "head", "y"]
    view.expand("encoder")
    assert "MatMul" in labels(view)
    view.collapse_all()
    assert view.expanded == ()


def test_depth_and_options():
    assert "project" in labels(GraphView(two_blocks(), depth=1))
    assert "Constant" not in labels(GraphView(two_blocks(), depth=9))
    assert ("Constant", "Div") in linked(GraphView(two_blocks(), depth=9, plumbing=True))
    assert "/head/Div" in labels(GraphView(two_blocks(), depth=9, label=lambda node: node.name))
    layered = linked(GraphView(two_blocks(), depth=9, tensors=True))
    assert {("w", "MatMul"), ("MatMul", "p"), ("p", "Add"), ("Softmax", "y")} <= layered


def test_plumbing_can_be_switched_from_the_browser(view):
    front = connect(view)
    front.write(plumbing=True)
    assert "Constant" in {box["label"] for box in front.boxes.values()}


def test_selection_goes_both_ways(view):
    front = connect(view)
    view.select("/head/Div")
    assert [node.op for node in view.selected_nodes] == ["Div", "Constant"]
    assert "Div" in labels(view)
    assert front.traits["selection"] == [view.selected_boxes[0].id]
    front.write(selection=[view.boxes()[1].id])
    assert [node.op for node in view.selected_nodes] == ["MatMul", "Add", "Relu"]


def test_reveal_moves_the_camera_without_selecting(view):
    view.reveal(view.model.find(op="MatMul"))
    assert view.selection == ()
    assert view._focus["boxes"] == [box.id for box in view.boxes() if box.label == "MatMul"]


def test_an_unknown_target_names_near_matches(view):
    with pytest.raises(KeyError, match="encoder/project"):
        view.select("encoder/projcet")
    with pytest.raises(KeyError, match=r"find\(op='Relu'\)"):
        view.highlight("Relu")


def test_a_node_in_a_function_means_every_call_each_with_its_shapes():
    view = GraphView(crossed_calls())
    view.select("left")
    assert [box.shapes for box in view.selected_boxes] == [(("batch", 4),), ((2, 9),)]
    view.select(view.selected_boxes[1])
    assert len(view.selection) == 1


def test_a_captured_value_links_to_the_loop_or_to_its_reader():
    view = GraphView(counting_loop(), depth=0)
    assert ("Abs", "Loop") in linked(view)
    view.expand("repeat")
    assert {("Abs", "Add"), ("x", "total"), ("sum", "total"), ("sum", "y")} <= linked(view)


def test_highlights_show_through_closed_groups(view):
    front = connect(view)
    view.highlight(["/head/Softmax", "encoder/project"], "tomato")
    (highlight,) = front.decorations["highlights"]
    assert {front.boxes[id]["label"] for id in highlight["boxes"]} == {"Softmax", "project"}
    assert {front.boxes[id]["label"]: n for id, n in highlight["holders"]} == {
        "head": 1,
        "encoder": 1,
    }
    view.highlight("/head/Softmax", "gold")
    assert [len(each["boxes"]) for each in front.decorations["highlights"]] == [1, 1]
    view.clear_highlights()
    assert front.decorations["highlights"] == []
    with pytest.raises(ValueError, match="CSS colour"):
        view.highlight("head", "url(x)")


def test_color_by(view):
    front = connect(view)

    def painted():
        (overlay,) = front.decorations["overlays"]
        return overlay, {front.boxes[id]["label"]: value for id, value in overlay["values"]}

    view.color_by({"/head/Div": 2, "/head/Softmax": 5.5, "/encoder/act": float("nan")})
    assert painted()[1] == {"Div": 2, "Softmax": 5.5, "head": 5.5}
    view.color_by(lambda node: "red" if node.op == "Relu" else None)
    overlay, values = painted()
    assert overlay["classes"][values["encoder"]] == {"label": "red", "color": "red"}
    view.color_by("parameters")
    assert front.traits["_color"] == "parameters"
    with pytest.raises(KeyError, match="/head/Div"):
        view.color_by({"head/Div ": 1})
    with pytest.raises(ValueError, match="'category'"):
        view.color_by("size")


def test_update_keeps_what_is_open_selected_and_highlighted(view):
    view.select("/encoder/act")
    view.highlight("/encoder/act")
    before = view.expanded
    view.update(two_blocks("Tanh"))
    assert view.expanded == before
    assert [node.op for node in view.selected_nodes] == ["Tanh"]
    assert connect(view).decorations["highlights"][0]["boxes"] == list(view.selection)
    view.update(counting_loop())
    assert (view.selection, view.expanded) == ((), ())


def test_a_failed_update_changes_nothing(view):
    model = view.model
    with pytest.raises(ModelError):
        view.update(b"")
    assert view.model is model


def test_multiplying_functions_open_on_demand():
    view = GraphView(multiplying_functions())
    assert labels(view) == ["x", "F10", "F9 ×10", *["F9"] * 10, "y"]
    view.highlight(view.model.find(op="Relu"))
    assert dict(connect(view).decorations["highlights"][0]["holders"])[view.expanded[0]] == 10**10
    assert len(view.trace("x", "downstream")) == len(view.model.nodes())
    for too_much in (view.expand_all, lambda: view.select(view.model.find(op="Relu"))):
        with pytest.raises(ValueError, match="200,000"):
            too_much()


def test_a_recursive_call_does_not_open():
    view = GraphView(recursive_function())
    view.expand_all()
    assert [(b.label, b.can_open) for b in view.boxes() if b.kind == "function"] == [
        ("Again", True),
        ("Again", False),
    ]


def test_close_frees_the_model(view):
    connect(view)
    view.select("head")
    model = weakref.ref(view.model)
    view.close()
    gc.collect()
    assert model() is None
    with pytest.raises(RuntimeError, match="closed"):
        view.boxes()
