import random

import pygraphviz
import pytest

from graphview import ModelError, load
from graphview.readers.common.dot import DotError, Html, is_dot, parse_dot

TEXT = r"""/* A comment */ digraph "a graph" {
    rankdir = LR  // Another
    node [shape=box]
    "\"0\"" [label="two
lines" + " and more", width=.5]
    table [label=<<td port="P0">x</td>>; shape=plain]
    subgraph cluster_f { label="f"; node [shape=oval]; a -> b [label=ab] }
    "\"0\"" -> table:P0:n -> {a c}
}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_agrees_with_graphviz(newline):
    ours, truth = parse_dot(TEXT.replace("\n", newline)), pygraphviz.AGraph(string=TEXT)
    assert (ours.name, ours.attrs) == (truth.name, {"rankdir": "LR"})
    assert list(ours.nodes) == truth.nodes()
    assert sorted((edge.tail, edge.head) for edge in ours.edges) == sorted(truth.edges())
    for node in truth.nodes():
        assert ours.nodes[node].attrs["shape"] == node.attr["shape"]
    assert ours.nodes['"0"'].attrs["label"] == "two\nlines and more"
    assert isinstance(ours.nodes["table"].attrs["label"], Html)
    assert (ours.edges[1].head_port, ours.edges[1].line) == ("P0", 8)
    (inner,) = (graph for graph in ours.subgraphs if graph.name)
    assert (inner.attrs, list(inner.nodes), len(inner.edges)) == ({"label": "f"}, ["a", "b"], 1)


@pytest.mark.parametrize("rest", ["a -> ;}", 'a [b="c]}', "a [b=<<c>]}", "a [b]}", "@}", "", "} a"])
def test_a_syntax_error_names_its_line(rest):
    with pytest.raises(DotError, match="line 3"):
        parse_dot('digraph { a [label="one\ntwo"]\n' + rest)


def test_deep_nesting_is_refused():
    with pytest.raises(ModelError, match="limit of 100"):
        parse_dot("digraph " + "{" * 5000)


def test_damage_is_refused_or_harmless():
    rng, refused = random.Random(0), 0
    for _ in range(500):
        at = rng.randrange(len(TEXT))
        try:
            parse_dot(TEXT[:at] + rng.choice('{}[]<>"\\:=+-/*#\0') + TEXT[at + rng.randrange(9) :])
        except DotError:
            refused += 1
    assert refused > 250


def test_a_drawing_of_no_known_dialect_is_refused():
    assert is_dot(TEXT.encode("utf-8-sig")) and not is_dot(b"HloModule digraph")
    for format in (None, "webdnn"):
        with pytest.raises(ModelError, match="not a dump from WebDNN or nncase"):
            load("digraph {\n a -> b\n}", format=format)
