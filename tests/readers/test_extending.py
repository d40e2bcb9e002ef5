"""The public builder and the entry point, starting from the examples in the manual."""

import re
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from graphview import Builder, GraphView, ModelError, cost, load
from graphview.readers import plugins

MANUAL = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
GRAPH, READER, PROJECT, FILE = re.findall(r"```\w+\n(.*?)```", MANUAL, re.DOTALL)
PT2 = Path(__file__).parent / "pytorch" / "pt2" / "net.pt2"


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(code=READER, package="toy_format", names=None):
        ((group, points),) = tomllib.loads(PROJECT)["project"]["entry-points"].items()
        info = tmp_path / package / f"{package}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        lines = [f"{name} = {points['toy']}" for name in names or points]
        (info / "entry_points.txt").write_text("\n".join([f"[{group}]", *lines]))
        (info.parent / "toy_format.py").write_text(code)
        monkeypatch.syspath_prepend(info.parent)
        path = tmp_path / "my net.TOY"
        path.write_text(FILE, encoding="utf-8-sig", newline="\r\n")
        return path

    yield install
    sys.modules.pop("toy_format", None)


def test_the_manual_describes_a_graph():
    names = {}
    exec(GRAPH, names)
    view, net = names["view"], names["net"]
    model = view.model
    assert [graph.kind for graph in model.graphs] == ["main", "fusion"]
    assert [(v.name, v.shape) for v in model.main.outputs] == [
        ("Split:low", ("batch", 4)),
        ("Split:high", ("batch", 4)),
    ]
    assert model.find(op="MatMul")[0].scope == ("hidden",)
    assert "parameters       32" in str(cost(net))
    view.expand_all()
    assert {"MatMul", "Mul", "Relu", "Split"} <= {b.node.op for b in view.boxes() if b.node}
    net.output(net.node("Neg", [names["x"]]))
    assert not model.find(op="Neg")
    view.update(net)
    assert view.model.find(op="Neg")


@pytest.mark.parametrize(
    ("text", "dtype", "shape"),
    [
        ("f32[n, 3, ?]", "f32", ("n", 3, None)),
        ("int8[]", "int8", ()),
        ("int8", "int8", None),
        ("[2,3]", None, (2, 3)),
        (None, None, None),
    ],
)
def test_types(text, dtype, shape):
    graph = Builder("g")
    graph.output(graph.input("x", text))
    value = GraphView(graph).model.value("x")
    assert (value.dtype, value.shape) == (dtype, shape)


def test_a_function_is_stored_once_and_takes_inputs_by_name():
    minus = Builder("minus")
    minus.output(minus.node("Sub", [minus.input("a"), minus.input("b")]))
    graph, data = Builder("g"), np.ones(2)
    x, w = graph.input("x"), graph.weight("w", data)
    graph.output(graph.call(minus, [graph.call(minus, {"b": x, "a": w}), 1]))
    data[0] = 5
    model = load(graph)
    first, second = model.main.nodes
    assert [value.name for value in first.inputs] == ["w", "x"]
    assert first.bodies["body"] is second.bodies["body"]
    assert model.value("w").numpy().tolist() == [1, 1]
    with pytest.raises(ValueError, match="has been called"):
        minus.input("c")
    with pytest.raises(ValueError, match=r"takes the inputs \['a', 'b'\]"):
        graph.call(minus, [x])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda g, x: g.input("x"), "already"),
        (lambda g, x: g.input("y", (1, 2)), "not a type"),
        (lambda g, x: g.input("y", "float32[-1]"), "Write ?"),
        (lambda g, x: g.node("Relu", x), "in a list"),
        (lambda g, x: g.node("Relu", ["x"]), "needs a value"),
        (lambda g, x: g.node("Relu", [Builder("h").input("y")]), "another graph"),
        (lambda g, x: g.node("Relu", [x], category="red"), "one of linear"),
        (lambda g, x: g.weight("w", None), "needs numbers"),
        (lambda g, x: g.call(g, [x]), "not finished"),
        (lambda g, x: g.output((x, x)), "unpacking"),
        (lambda g, x: load(Builder("h")), "is empty"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(mistake, message):
    graph = Builder("g")
    x = graph.input("x")
    with pytest.raises((TypeError, ValueError, ModelError), match=message):
        mistake(graph, x)
    main = load(graph).main
    assert (list(main.values), main.nodes, main.outputs) == (["x"], (), ())


def test_the_manual_adds_a_format(install):
    path = install()
    for model in (GraphView(path).model, load(FILE, format="toy")):
        assert [(node.name, node.op) for node in model.nodes()] == [("h", "Tanh"), ("y", "Add")]
    with pytest.raises(ModelError, match=r"^Line 3"):
        load(FILE.replace("x h", "x z"), format="toy")
    with pytest.raises(ModelError, match=r"one of: .*toy"):
        load(b"hello")


def test_built_in_formats_come_first_and_never_look_for_plugins(install, tmp_path, monkeypatch):
    install(names=["pt2", "pth", "toy"])
    (tmp_path / "a.pth").write_text(FILE)
    with pytest.raises(ModelError, match="PyTorch"):
        load(tmp_path / "a.pth")
    with pytest.raises(ModelError, match="unknown format"):
        load(b"hello")
    assert "toy_format" not in sys.modules
    monkeypatch.delattr(plugins, "entry_points")
    (tmp_path / "a.toy").write_bytes(PT2.read_bytes())
    assert load(tmp_path / "a.toy").format == load(PT2, format="pt2").format == "pt2"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import absent_module", "cannot be imported.*absent_module"),
        ("def read(source): 1 / 0", "failed: ZeroDivisionError"),
        ("def read(source): pass", "returned NoneType"),
    ],
)
def test_a_broken_plugin_is_named(install, code, message):
    with pytest.raises(ModelError, match=f"package toy_format {message}"):
        load(install(code))


def test_two_packages_cannot_share_a_name(install):
    install(package="other")
    with pytest.raises(ModelError, match="other and toy_format"):
        load(install())
