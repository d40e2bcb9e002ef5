"""The same facts through names, functions, branches and other formats, and how they are sent."""

from dataclasses import replace

import onnx
import pytest
from onnx import TensorProto, helper
from support.front_end import scene_from
from support.networks import Network, transformer
from support.random_models import make_model, tensor_info
from support.sample_models import counting_loop, multiplying_functions, recursive_function

from graphview import GraphView, compare, describe, load
from graphview.cli import main


def sizes(description):
    return [(t.layers, t.width, t.heads, t.kv_heads, t.norm) for t in description.towers]


def function(name, inputs, build):
    """An ONNX function that holds its own weights."""
    net = Network(named=False)
    output = build(net, *inputs)
    stored = [helper.make_node("Constant", [], [each.name], value=each) for each in net.constants]
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, inputs, [output], stored + net.nodes, opsets)


def nested(layers):
    """No graph holds a whole layer, and every layer calls the same functions."""

    def layer(net, x, mask):
        for name, extras in (("Attend", [mask]), ("Feed", [])):
            normed = net.op("", "Norm", x, domain="local")
            x = net.op("", "Add", x, net.op("", name, normed, *extras, domain="local"))
        return x

    functions = [
        function("Norm", ["x"], lambda net, x: net.layer_norm("", x)),
        function("Attend", ["x", "mask"], lambda net, x, mask: net.attention("", x, mask)),
        function("Feed", ["x"], lambda net, x: net.feed_forward("", x)),
        function("Layer", ["x", "mask"], layer),
    ]
    net, x = Network(named=False), "x"
    for _ in range(layers):
        x = net.op("", "Layer", x, "mask", domain="local")
    inputs = [tensor_info("x", shape=(1, 5, 8)), tensor_info("mask", shape=(5, 5))]
    return make_model(net.nodes, inputs, [tensor_info(x, shape=None)], functions=functions)


@pytest.mark.parametrize("named", [True, False])
def test_spelled_out_layers_are_read_with_or_without_names(named):
    found = describe(transformer(3, named, widths={1: 24}))
    assert sizes(found) == [(3, 8, 2, 2, "layer")]
    assert "16 in 2 layers; 24 in 1 layer" in str(found)


def test_a_layer_is_seen_whole_across_nested_functions():
    found = describe(nested(3))
    assert sizes(found) == [(3, 8, 2, 2, "layer")]
    assert "3, sharing 1 set of weights" in str(found)
    shares = {"Attention": 4 * (64 + 8), "Feed-forward": 128 + 16 + 128 + 8, "Norms": 16}
    assert found._sheets[0].shares == shares


def test_a_branch_that_has_all_the_weights_is_the_model():
    proto = transformer(2)
    graph = proto.graph
    whole = helper.make_graph(graph.node, "whole", [], graph.output)
    copy = helper.make_node("Identity", ["x"], ["same"])
    bypass = helper.make_graph([copy], "bypass", [], [tensor_info("same", shape=None)])
    choice = helper.make_node("If", ["skip"], ["y"], then_branch=bypass, else_branch=whole)
    inputs = [*graph.input, tensor_info("skip", TensorProto.BOOL, ())]
    wrapped = make_model([choice], inputs, [tensor_info("y", shape=None)], graph.initializer)
    assert sizes(describe(wrapped)) == [(2, 8, 2, 2, "layer")]


@pytest.mark.parametrize("build", [counting_loop, multiplying_functions, recursive_function])
def test_loops_and_endless_calls_give_no_tower(build):
    assert describe(build()).towers == []


def test_keras_agrees_live_as_a_file_and_as_a_saved_model(tmp_path):
    keras = pytest.importorskip("keras")
    layers = keras.layers

    def block():
        x = start = keras.Input((7, 12))
        normed = layers.LayerNormalization()(x)
        x = layers.Add()([x, layers.MultiHeadAttention(3, 4)(normed, normed)])
        hidden = layers.Dense(20, activation="relu")(layers.LayerNormalization()(x))
        return keras.Model(start, layers.Add()([x, layers.Dense(12)(hidden)]))

    ids = keras.Input((7,), dtype="int32")
    model = keras.Model(ids, block()(block()(layers.Embedding(53, 12)(ids))))
    model.save(tmp_path / "model.keras")
    model.export(tmp_path / "saved", verbose=False)
    for source in (model, tmp_path / "model.keras", tmp_path / "saved"):
        found = describe(source)
        assert sizes(found) == [(2, 12, 3, 3, "layer")], source
        assert (found.parameters, found.vocabulary) == (model.count_params(), 53), source


def test_a_name_stays_text():
    found = describe(replace(load(transformer(1)), name="<b>\x1b[2J"))
    assert "<b>" not in found._repr_html_()
    assert str(found).startswith(r"<b>\x1b[2J")


def summary_of(view):
    view._controller.settle()
    return scene_from(view._controller.traits)["summary"]


def test_facts_come_with_the_last_stage_and_follow_an_update():
    view = GraphView(transformer(3))
    assert "facts" not in summary_of(view)
    view._controller.finish()
    assert summary_of(view)["facts"]["phrases"] == ["3 layers", "width 8", "2 heads"]
    view.update(transformer(2))
    assert summary_of(view)["facts"]["phrases"][0] == "2 layers"


@pytest.mark.parametrize("options", [{"plumbing": True}, {"tensors": True}])
def test_facts_do_not_depend_on_what_is_drawn(options):
    plain, other = GraphView(transformer(2)), GraphView(transformer(2), **options)
    for view in (plain, other):
        view._controller.finish()
    assert summary_of(other)["facts"] == summary_of(plain)["facts"]


def test_a_comparison_has_the_facts_of_the_later_version():
    view = GraphView(compare(transformer(4), transformer(2)))
    view._controller.finish()
    assert summary_of(view)["facts"]["phrases"][0] == "2 layers"


def test_the_summary_ends_in_the_facts(tmp_path, capsys):
    onnx.save(transformer(3), tmp_path / "model.onnx")
    assert main([str(tmp_path / "model.onnx"), "--summary"]) == 0
    assert capsys.readouterr().out.endswith(f"\n{describe(tmp_path / 'model.onnx')}\n")
