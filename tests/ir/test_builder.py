import dataclasses

import pytest

from graphview.ir import CallTypes, ModelBuilder, ModelError, Type, TypeTable


def build():
    builder = ModelBuilder("net", "test")
    builder.graph("helper", "function")
    main = builder.graph("net", "main")
    x, a, b = (main.value(name, Type("float32", (2,))) for name in "xab")
    main.node("Add", [a, a], [b], name="block/same")
    main.node("Relu", [x, None], [a], name="block/same")
    return builder.finish()


def test_nodes_link_in_any_order_and_ids_are_unique():
    model = build()
    add, relu = model.nodes()
    assert model.main.name == "net"
    assert (model.value("a").producer, model.value("a").consumers) == (relu, (add,))
    assert add.id != relu.id
    assert model.find(op="Relu", name="block/*") == [relu]


def test_misuse_is_explained():
    model = build()
    with pytest.raises(KeyError, match="ghost"):
        model.value("ghost")
    with pytest.raises(ModelError, match="not a constant"):
        model.value("x").numpy()
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.nodes()[0].op = "Mul"


def test_each_pass_runs_once_and_only_on_demand():
    runs = []
    table = TypeTable(CallTypes, lambda: runs.append("final") or CallTypes())
    table.fast()
    assert runs == []
    assert table.final() is table.final()
    assert runs == ["final"]
