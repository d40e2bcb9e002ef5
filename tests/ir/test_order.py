"""The order in which nodes run."""

import random

import pytest

from graphview.ir import ModelBuilder, ModelError
from graphview.ir.calls import Captures
from graphview.ir.order import running_order


def graph_of(reads, waits=None):
    """Both map a node's name to the names of others: by data, and by control edges."""
    model = ModelBuilder("net", "test")
    graph = model.graph("net", "main")
    values = {name: graph.value(name) for name in reads}
    nodes = {
        name: graph.node("Op", [values[other] for other in others], [values[name]], name=name)
        for name, others in reads.items()
    }
    for name, others in (waits or {}).items():
        graph.run_after(nodes[name], [nodes[other] for other in others])
    return model.finish().main


def names_in_order(graph, **options):
    return "".join(node.name for node in running_order(graph, Captures(), **options))


def test_the_order_of_the_source_is_kept_where_it_can_run():
    assert names_in_order(graph_of({"c": "", "b": "a", "a": "", "d": "c"})) == "cabd"


def test_a_node_waits_for_its_control_inputs():
    assert names_in_order(graph_of({"a": "", "b": "a", "c": ""}, {"a": "c"})) == "cab"


@pytest.mark.parametrize("seed", range(20))
def test_every_edge_of_either_kind_points_forward(seed):
    rng = random.Random(seed)
    names = "abcdefghij"
    reads, waits = (
        {n: rng.sample(names[: names.index(n)], min(names.index(n), 1)) for n in shuffled}
        for shuffled in (rng.sample(names, len(names)), names)
    )
    order = names_in_order(graph_of(reads, waits))
    assert sorted(order) == list(names)
    assert all(order.index(o) < order.index(n) for n in names for o in reads[n] + waits[n])


def test_a_cycle_comes_last_or_is_refused_by_the_name_of_a_member():
    graph = graph_of({"z": "a", "a": "b", "b": "a", "c": ""})
    assert names_in_order(graph) == "czab"
    with pytest.raises(ModelError, match=r"'[ab]'.* depends on its own result"):
        names_in_order(graph, refuse_cycles=True)
