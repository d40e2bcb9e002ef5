"""Programs that were written against the first release keep working.

`surface.txt` lists its documented names, each function with its parameters and their defaults.
"""

import inspect
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
from onnx import parser, save

import graphview
from graphview import GraphView, cli

SURFACE = Path(__file__).with_name("surface.txt").read_text(encoding="utf-8").splitlines()
MODEL = """<ir_version: 9, opset_import: ["": 18]>
network (float[N, 2] x) => (float[N, 2] y) <float[2, 2] w = {1, 2, 3, 4}> {
    ["dense"] h = MatMul(x, w)
    ["bend"] r = Relu(h)
    ["root"] y = Sqrt(r)
}"""
FLAGS = [
    ("open.html", "--depth", "1", "--plumbing", "--tensors"),
    ("part.svg", "--focus", "dense", "--direction", "right"),
    ("graph.dot", "--format", "onnx"),
    ("image.png",),
    ("slide.pdf",),
]


@pytest.fixture
def path(tmp_path):
    save(parser.parse_model(MODEL), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


@pytest.mark.parametrize("line", SURFACE, ids=lambda line: line.partition("(")[0])
def test_a_name_is_there_and_takes_what_it_took(line):
    name, opens, parameters = line.partition("(")
    *owners, member = name.split(".")
    owner = reduce(getattr, owners, graphview)
    if not opens:
        assert hasattr(owner, member) or member in inspect.get_annotations(owner)
        return
    then = inspect.signature(eval(f"lambda {parameters[:-1]}: None")).parameters
    now = dict(inspect.signature(getattr(owner, member)).parameters)
    now.pop("self", None)
    assert {key: (now[key].kind, now[key].default) for key in then} == {
        key: (each.kind, each.default) for key, each in then.items()
    }
    positional = [key for key, each in then.items() if each.kind <= each.POSITIONAL_OR_KEYWORD]
    assert list(now)[: len(positional)] == positional
    assert all(now[key].default is not inspect.Parameter.empty for key in now.keys() - then.keys())


def test_the_results_of_its_functions_keep_their_members(path):
    model, dims = graphview.load(path), {"N": 3}
    cost = graphview.cost(model, dims=dims)
    assert (cost.parameters, cost.of("dense").flops, list(cost.unknown)) == (4, 24, [])
    assert cost.activation_bytes == 72
    plan = graphview.plan_memory(model, dims=dims, target="generic")
    assert (plan.spaces["main"].live, len(plan.steps), plan.allocations[0].size) == (48, 3, 24)

    view = GraphView(model)
    run = view.run({"x": np.ones((1, 2), "float32")})
    assert (run["h"].tolist(), list(run.inputs), list(run.outputs)) == ([[4, 6]], ["x"], ["y"])
    assert (run.error, run.failed_node, run.first_non_finite) == (None, None, None)
    view.edit.remove("bend")
    spoilt = view.run({"x": -np.ones((1, 2), "float32")})
    assert spoilt.first_non_finite.name == "root"
    assert spoilt.drift(run).errors["h"] == pytest.approx(2)
    comparison = graphview.compare(model, view.model)
    assert [node.name for node in comparison.removed] == ["bend"]
    assert not (comparison.added or comparison.fused)


def test_its_flags_still_work(path, tmp_path, capsys):
    assert cli.main([str(path), "--summary"]) == 0
    assert "MatMul" in capsys.readouterr().out
    for flags in FLAGS:
        output = tmp_path / flags[0]
        assert cli.main([str(path), "--output", str(output), *flags[1:]]) == 0
        assert output.exists()
