"""A model whose call failed, and layers that never ran, whichever reader found them."""

import json
import re

import pytest
from support.front_end import connect, unpack

import graphview
from graphview import GraphView, ModelError
from graphview.ir import IdleLayer, ModelBuilder, Type
from graphview.readers.common.failures import failure_of
from graphview.readers.pytorch.aten import aten_spec


def dense(name, sizes=(8, 8)):
    return IdleLayer(
        tuple(name.split(".")), "Linear", f"{sizes[0]} → {sizes[1]}", sizes[0] * sizes[1]
    )


def raised(error):
    if error.__traceback__:
        return error
    try:
        raise error  # The user's line.
    except Exception as caught:
        return caught


def network(taken=6, idle=(), error=None):
    """A ReLU and two products in `body`. The second takes `taken` features, and is given 6."""
    builder = ModelBuilder("Net", "PyTorch")
    graph = builder.graph("Net", "main")
    x = graph.value("x", Type("float32", (2, 4)))
    graph.inputs.append(x)
    for name, scope, weight in (
        ("relu", (), None),
        ("first", ("body", "fc1"), (6, 4)),
        ("second", ("body", "fc2"), (3, taken)),
    ):
        fails = name == "second" and taken != 6
        shape = (2, weight[0]) if weight else x.declared.shape
        result = graph.value(name, Type() if fails else Type("float32", shape))
        held = [graph.value(f"{name}.w", Type("float32", weight), role="weight")] if weight else []
        op = "linear" if weight else "relu"
        spec = aten_spec(op, ("input", "weight"))
        node, x = (
            graph.node(
                op,
                [x, *held],
                [result],
                name=name,
                scope=scope,
                spec=spec,
                metadata={"code": "f('/home/secret/w.npy')"},
            ),
            result,
        )
    if fails:
        error = raised(error or RuntimeError("shapes differ"))
        builder.failure = failure_of(error, node, framework="PyTorch")
    else:
        graph.outputs.append(x)
    builder.idle_layers += idle
    return builder.finish()


@pytest.mark.parametrize(
    ("file", "library"), [("/env/site-packages/timm/models/vit.py", "timm"), ("/lab/timm.py", "")]
)
def test_code_is_the_users_only_outside_installed_packages(file, library):
    try:
        exec(compile("raise RuntimeError('shapes differ')", file, "exec"), {})
    except RuntimeError as error:
        model = network(5, error=error.with_traceback(error.__traceback__.tb_next))
    (report,) = connect(GraphView(model)).decorations["reports"]
    assert report["code"]["library"] == library


def test_the_failure_is_open_selected_and_explained_until_it_is_fixed():
    view = GraphView(network(5, [dense("head")]), depth=0)
    front = connect(view)
    assert view.selected_nodes == [view.model.failure.node]
    assert view.selected_boxes[0] in view.boxes()
    (report,) = front.decorations["reports"]
    assert report["headline"] == "body.fc2 expects 5 features and got 6."
    assert report["explanation"] == "Its weight takes 5 features. Its input has 6 from body.fc1."
    assert (report["error"], report["speaker"]) == ("shapes differ", "PyTorch")
    assert dict(report["code"]["lines"])[report["code"]["line"]].endswith("The user's line.")
    assert front.boxes[report["way"][-1]]["failed"] == "here"
    assert "5 → 3" in json.dumps(front.boxes[report["way"][-1]], ensure_ascii=False)
    links = [link for level in front.scene["levels"] for link in level["links"]]
    assert {link["port"] for link in links if "refused" in link} == {"first"}

    view.update(network())
    assert ("reports" in front.decorations, "failed" in front.scene["summary"]) == (False, False)
    assert not view.selection
    assert "Not reached" not in [box.label for box in view.boxes()]
    view.update(network(7))
    assert view.selected_nodes == [view.model.failure.node]


@pytest.mark.parametrize("count", [1, 4, 5, 30, 400])
@pytest.mark.parametrize("are_alike", [False, True])
def test_idle_layers_stand_apart_in_few_boxes_and_can_be_found(count, are_alike):
    idle = [dense(f"spare.{at}", (8, 8 if are_alike else 1 + at)) for at in range(count)]
    view = GraphView(network(5, idle))
    (frame,) = (box for box in view.boxes() if box.label == "Not reached")
    assert 1 <= sum(box.parent == frame.id for box in view.boxes()) <= 4
    assert connect(view).boxes[frame.id]["parameters"] == sum(x.parameters for x in idle)
    view.select("spare")
    assert len(view.selection) == count
    view.select(idle[-1].name)
    (box,) = view.selected_boxes
    assert (box.kind, box.node, box.title) == ("idle", None, f"Linear {idle[-1].detail}")
    assert view.trace(box, "upstream") == []
    view.expand_all()
    apart = {box.id for box in view.boxes() if box.kind == "idle"}
    assert len(apart) == count
    assert apart.isdisjoint(end for link in view.links() for end in (link.source, link.target))


def test_unused_layers_leave_the_rest_of_a_first_view_as_it_was():
    plain, with_idle = GraphView(network()), GraphView(network(idle=[dense("spare")]))
    labels = [box.label for box in with_idle.boxes()]
    assert labels == [*(box.label for box in plain.boxes()), "Never called", "spare"]
    assert not with_idle.selection
    assert with_idle.model.warnings == ("Never called on these inputs: spare.",)


def test_whatever_reads_a_failed_model_says_so():
    model = network(5, [dense("head")])
    cost = graphview.cost(model)
    assert (cost.parameters, cost.unknown) == (None, [model.failure.node])
    assert "at least" in repr(cost)
    comparison = graphview.compare(network(), model)
    for result in (cost, graphview.describe(model), comparison, graphview.plan_memory(model).notes):
        assert "call failed in body.fc2 (test_failures.py, line" in repr(result)
    assert GraphView(comparison).model.failure.node.name == "second"
    with pytest.raises(ModelError, match=r"The call failed in body\.fc2"):
        GraphView(model).run()


@pytest.mark.parametrize(
    "path", ["/home/secret/w.npy", "'/home/my secret/w.npy'", r"C:\secret\w.npy", "~/secret/w.npy"]
)
def test_exports_show_the_failure_without_folders(tmp_path, path):
    view = GraphView(network(5, [dense("head")], OSError(f"No file {path} for 1/2/3")))
    view.save(tmp_path / "view.html")
    page = (tmp_path / "view.html").read_text()
    traits = json.loads(re.search(r'id="traits"[^>]*>(.*?)</script>', page)[1])
    (report,) = unpack(traits["_decorations"])["reports"]
    assert report["error"].replace("'", "") == "No file w.npy for 1/2/3"
    assert "secret" not in json.dumps(unpack(traits["_snapshot"]["data"]))
    assert report["code"]["place"].startswith("test_failures.py, line ")


@pytest.mark.parametrize("suffix", ["svg", "dot"])
def test_pictures_show_the_failure_and_what_was_not_reached(tmp_path, suffix):
    GraphView(network(5, [dense("head")])).save(tmp_path / f"view.{suffix}")
    text = (tmp_path / f"view.{suffix}").read_text(encoding="utf-8")
    for words in ("The call failed", "Not reached", "Linear 8 → 8", "expects"):
        assert words in text
