import random
from collections import Counter, defaultdict
from graphlib import TopologicalSorter

import pytest
from support.random_models import make_model, random_model
from support.sample_models import node

from graphview import GraphView

SEEDS = range(40)


def opened(proto, **options):
    view = GraphView(proto, **options)
    view.expand_all()
    return view


@pytest.mark.parametrize("seed", SEEDS)
def test_every_operator_belongs_to_one_box(seed):
    rng = random.Random(seed)
    view = GraphView(random_model(rng, rng.choice([24, 300])), depth=seed % 3)
    main = set(view.model.main.nodes)
    owners = Counter(
        n for box in view.boxes() if box.node or not box.is_open for n in box.nodes if n in main
    )
    assert owners == Counter(main)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_level_gains_a_cycle(seed):
    rng = random.Random(seed)
    proto = random_model(rng, rng.choice([60, 400]), nested=False)
    view = opened(proto, plumbing=seed % 2 == 0, tensors=seed % 3 == 0)
    parent = {box.id: box.parent for box in view.boxes()}

    def path(box):
        return [*path(parent[box]), box] if box else []

    levels = defaultdict(TopologicalSorter)
    for link in view.links():
        pairs = zip(path(link.source), path(link.target), strict=False)
        source, target = next((a, b) for a, b in pairs if a != b)
        levels[parent[source]].add(target, source)
    assert all(list(level.static_order()) for level in levels.values())


@pytest.mark.parametrize("seed", SEEDS)
def test_node_order_does_not_change_the_outline(seed):
    rng = random.Random(seed)
    proto = random_model(rng, rng.choice([24, 300]))

    def outline():
        boxes = opened(proto).boxes()
        return [(box.id, box.parent, box.label, [n.id for n in box.nodes]) for box in boxes]

    before = outline()
    shuffled = rng.sample(list(proto.graph.node), len(proto.graph.node))
    del proto.graph.node[:]
    proto.graph.node.extend(shuffled)
    assert outline() == before


@pytest.mark.parametrize("seed", SEEDS)
def test_links_are_the_edges_of_the_source(seed):
    proto = random_model(random.Random(seed), 40, nested=False)
    view = opened(proto, plumbing=True)
    made = {box.id: box.node.outputs[0].name for box in view.boxes() if box.node}
    drawn = {
        (made[a.source], made[a.target]) for a in view.links() if {a.source, a.target} <= {*made}
    }
    produced = {n.output[0] for n in proto.graph.node}
    assert drawn == {(i, n.output[0]) for n in proto.graph.node for i in n.input if i in produced}


def chain(*names):
    nodes = [node("Relu", [f"v{at}"], f"v{at + 1}", name) for at, name in enumerate(names)]
    return make_model(nodes, ["v0"], [f"v{len(names)}"])


def top_labels(proto):
    return [box.label for box in GraphView(proto, depth=0).boxes()][1:-1]


def test_a_scope_that_is_left_and_entered_again_splits():
    proto = chain("/a/1", "/a/2", "/b/1", "/b/2", "/b/3", "/a/3", "/a/4")
    assert top_labels(proto) == ["a (1/2)", "b", "a (2/2)"]


def test_an_unscoped_operator_joins_the_scope_around_it():
    assert top_labels(chain("/a/1", "loose", "/a/2", "/b/1", "/b/2")) == ["a", "b"]


def test_wrappers_with_one_child_merge():
    proto = chain("/net/a/only/1", "/net/a/only/2", "/net/b/1", "/net/b/2", "/net/b/3")
    assert top_labels(proto) == ["a.only", "b"]
