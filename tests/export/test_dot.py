import random
import re
from pathlib import Path
from typing import get_args

import pygraphviz
import pytest
from support.onnx_text import control_flow, parse
from support.random_models import random_model
from support.sample_models import crossed_calls, multiplying_functions, two_blocks

from graphview import GraphView
from graphview.export.dot import palette
from graphview.export.dot.figure import figure_of
from graphview.export.preview import preview_svg
from graphview.ir import Category

LOOP = """
node { name: "x" op: "Placeholder" }
node { name: "merge" op: "Merge" input: "x" input: "next" }
node { name: "neg" op: "Neg" input: "merge" }
node { name: "next" op: "NextIteration" input: "neg" }
node { name: "after" op: "Abs" input: "x" input: "^neg" }
"""


def read(view):
    return pygraphviz.AGraph(string=view.to_dot().source)


def test_ports_types_and_ends():
    model = parse("g (float[2,3] a, float[2,3] b) => (float[2,3] y) { y = Sub(b, a) }")
    graph = read(GraphView(model))
    a, b, y, sub = (
        next(node for node in graph if f"<B>{name}</B>" in node.attr["label"])
        for name in ("a", "b", "y", "Sub")
    )
    assert "dashed" in a.attr["style"] and "bold" in y.attr["style"]
    assert [graph.get_edge(end, sub).attr["headport"] for end in (b, a)] == ["p0", "p1"]
    assert "f32[2,3]" in graph.get_edge(sub, y).attr["label"]


def test_open_groups_are_clusters_and_highlights_show():
    view = GraphView(two_blocks(), depth=0)
    assert not read(view).subgraphs()
    view.expand_all()
    view.highlight(view.model.main.nodes[0], "hsl(120, 100%, 50%)")
    assert view.to_dot().source.count("subgraph cluster") == len(view.expanded) > 0
    graph = read(view)
    assert [node.attr["color"] for node in graph].count("#00ff00") == 1


def test_control_and_back_edges(tmp_path):
    (tmp_path / "loop.pbtxt").write_text(LOOP)
    view = GraphView(tmp_path / "loop.pbtxt", plumbing=True)
    view.expand_all()
    graph = read(view)
    styles = [edge.attr["style"] for edge in graph.edges()]
    assert (styles.count("dotted"), styles.count("dashed")) == (1, 1)


@pytest.mark.parametrize("seed", range(15))
def test_edges_and_traces_agree_with_the_view(seed):
    rng = random.Random(seed)
    view = GraphView(random_model(rng) if seed else control_flow(), plumbing=True)
    view.expand_all()
    start = rng.choice(view.model.main.nodes)
    reached = set(view.trace(start, "upstream"))
    figure = figure_of(view._controller.capture())
    drawn = {(edge.source.box["id"], edge.target.box["id"]) for edge in figure.edges}
    links = {(link.source, link.target) for link in view.links()}
    assert links <= drawn
    assert all(target in view.expanded for _, target in drawn - links)
    lit = {item.box["id"] for item in figure.items if not item.dimmed}
    for box in view.boxes():
        if box.node in view.model.main.nodes:
            assert (box.id in lit) == (box.node in reached)


@pytest.mark.parametrize("model", [crossed_calls(), multiplying_functions()])
def test_split_writes_each_function_once(model, tmp_path):
    GraphView(model).save(tmp_path / "model.dot", split=True)
    files = list(tmp_path.iterdir())
    assert len(files) == 1 + len(model.functions)
    assert all(pygraphviz.AGraph(str(file)).edges() for file in files)


def test_split_names_are_safe_and_distinct(tmp_path):
    model = multiplying_functions(depth=3, calls=1)
    names = dict(zip((f.name for f in model.functions), ["../a", "A", "a:", "a"], strict=False))
    for function in model.functions:
        function.name = names[function.name]
    for holder in (model.graph, *model.functions):
        for node in holder.node:
            node.op_type = names.get(node.op_type, node.op_type)
    GraphView(model).save(tmp_path / "model.dot", split=True)
    assert len({file.name.lower() for file in tmp_path.iterdir()}) == 1 + len(model.functions)


def test_a_value_with_many_readers_is_a_stub_at_each():
    ops = ["Add", "Sub", "Mul", "Div", "Pow", "Max", "Min", "Sum", "Mean", "PRelu"]
    chain = " ".join(f"v{step + 1} = {op}(v{step}, mask)" for step, op in enumerate(ops))
    view = GraphView(parse(f"g (float[2] v0, float[2] mask) => (float[2] v10) {{ {chain} }}"))
    assert view.to_dot().source.count("<I>mask</I>") == len(ops)
    # The page joins the first reader, which stands right below the value, by a line.
    assert preview_svg(view._controller.capture()).count('"italic">mask<') == len(ops) - 1


def test_the_palette_is_the_front_ends():
    css = (Path(__file__).parents[2] / "js/src/canvas/styles/colors.css").read_text()
    light = css.partition("}")[0]
    assert dict(re.findall(r"--gv-tone-(\w+): (#\w+)", light)) == palette.TONES
    assert dict(re.findall(r"--gv-link-(\w+): (#\w+)", light)) == palette.LINK_TONES
    assert re.findall(r"--gv-ramp-\w+: (#\w+)", light) == [palette.RAMP_LOW, palette.RAMP_HIGH]
    assert set(palette.TONES) == set(get_args(Category))


@pytest.mark.parametrize("css", ["Red", "#f00", "#ff0000ff", "rgb(100% 0 0)", "hsl(0,100%,50%)"])
def test_css_colours(css):
    assert palette.from_css(css) == "#ff0000"
