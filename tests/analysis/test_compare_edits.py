"""Comparisons of models that were edited or trained, and then exported or loaded again."""

import copy
import random

import keras
import numpy as np
import pytest
import tensorflow as tf
import torch
from onnx import helper, numpy_helper
from support.onnx_text import parse
from support.random_networks import WIDTH, RandomNetwork
from support.truth import seeds
from torch import nn

from graphview import GraphView, compare, load, optimize


def renumbered(proto, style):
    """Names every result and weight by a counter, as exporters do. Returns the former names."""
    graph, names, counts = proto.graph, {}, {}
    for index, weight in enumerate(graph.initializer):
        weight.name = names.setdefault(weight.name, f"val_{index}")
    for node in graph.node:
        stem = node.op_type.lower() if style == "by operator" else "t"
        counts[stem] = counts.get(stem, -1) + 1
        node.name = names[node.output[0]] = f"{stem}_{counts[stem]}".removesuffix("_0")
        node.input[:], node.output[:] = [names.get(n, n) for n in node.input], [node.name]
    graph.output[0].name = names[graph.output[0].name]
    return {new: old for old, new in names.items()}


def with_adapter(proto, rng):
    """A residual branch after some result, made of operators that the network has too."""
    proto = copy.deepcopy(proto)
    graph = proto.graph
    sums = [at for at, node in enumerate(graph.node) if node.op_type in ("Add", "MatMul")]
    at = rng.choice([at for at in sums if graph.node[at].input[1][-1].isdigit()][:-1])
    source = graph.node[at].output[0]
    for node in graph.node[at + 1 :]:
        node.input[:] = ["adapted" if name == source else name for name in node.input]
    weight = np.random.default_rng(0).random((WIDTH, WIDTH), np.float32)
    graph.initializer.insert(0, numpy_helper.from_array(weight, "adapter_weight"))
    steps = [
        helper.make_node("MatMul", [source, "adapter_weight"], ["adapter_product"]),
        helper.make_node("Relu", ["adapter_product"], ["adapter_relu"]),
        helper.make_node("Add", [source, "adapter_relu"], ["adapted"]),
    ]
    for offset, node in enumerate(steps, 1):
        graph.node.insert(at + offset, node)
    return proto


@pytest.mark.parametrize("style", ["by operator", "by position"])
@pytest.mark.parametrize("seed", seeds(15))
def test_layers_are_not_paired_by_a_counter(seed, style):
    before = RandomNetwork(2 * seed + 1).proto
    after = with_adapter(before, random.Random(seed))
    old_names, new_names = renumbered(before, style), renumbered(after, style)
    for comparison, ours, theirs in (
        (compare(before, after), new_names, old_names),
        (compare(after, before), old_names, new_names),
    ):
        pairs = {ours[new.name]: theirs[old.name] for new, old in comparison.matches.pairs.items()}
        # Of two sums in a row, either may be called the new one.
        assert {(a, b) for a, b in pairs.items() if a != b and "adapted" not in (a, b)} == set()
        assert len(pairs) == len(before.graph.node)
        assert not comparison.fused


class Adapted(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.adapter, self.head = nn.Linear(8, 8), None, nn.Linear(8, 8)

    def forward(self, x):
        h = self.body(x)
        return self.head((h if self.adapter is None else h + self.adapter(h)).relu())


X = torch.ones(2, 8)


@pytest.mark.parametrize("is_trained", [False, True])
def test_an_adapter_is_added_whatever_export_calls_the_rest(is_trained):
    plain = Adapted()
    adapted = Adapted() if is_trained else copy.deepcopy(plain)
    adapted.adapter = nn.Sequential(nn.ReLU(), nn.Linear(8, 8))
    changes = compare(load(plain, inputs=X), load(adapted, inputs=X))
    assert [node.scope[:1] for node in changes.added] == [("adapter",), ("adapter",), ()]
    assert [new.scope for new, _ in changes.changed] == [("body",), ("head",)] * is_trained
    assert not changes.removed


def test_weights_outrank_the_positions_of_a_sequence():
    first, inserted, last = (nn.Linear(8, 8) for _ in range(3))
    before = nn.Sequential(first, nn.ReLU(), last)
    after = nn.Sequential(first, nn.ReLU(), inserted, nn.Tanh(), last)
    changes = compare(load(before, inputs=X), load(after, inputs=X))
    assert [node.scope for node in changes.added] == [("2",), ("3",)]
    assert not changes.changed + changes.removed


def in_pytorch():
    net = nn.Linear(8, 8)
    return lambda: load(net, inputs=X), lambda: net.weight.data.add_(1)


def in_keras():
    net = keras.Sequential([keras.Input((8,)), keras.layers.Dense(8)])
    return lambda: load(net), lambda: net.weights[0].assign_add(np.ones((8, 8), np.float32))


def in_tensorflow():
    weight = tf.Variable(tf.ones((8, 8)))
    traced = tf.function(lambda x: x @ weight, autograph=False)
    function = traced.get_concrete_function(tf.TensorSpec([2, 8]))
    return lambda: load(function), lambda: weight.assign_add(weight)


@pytest.mark.parametrize("build", [in_pytorch, in_keras, in_tensorflow])
def test_training_under_a_loaded_model_is_reported(build):
    loaded, train = build()
    before = loaded()
    assert compare(before, loaded()).headline.startswith("No differences")
    train()
    changes = compare(before, loaded())
    assert [rewrite.text.rpartition(": ")[2] for rewrite in changes.rewrites] == ["weights"]
    assert "earlier model follows live weights, and 1 of them changed" in str(changes)


def test_a_change_that_the_sample_misses_is_not_ruled_out():
    table, ids = nn.Embedding(1000, 64), torch.tensor([1])
    before, kept = load(table, inputs=ids), load(copy.deepcopy(table), inputs=ids)
    table.weight.data[1] += 1
    after = load(table, inputs=ids)
    assert "No differences" not in str(compare(before, after))
    assert "same live weights" in str(compare(before, after))
    assert str(compare(kept, after)).endswith("embedding: weights")


def test_calls_that_were_inlined_can_be_drawn_and_selected():
    model = load(
        parse(
            """net (float[2,4] x, float[4,4] w, int64 n) => (float[2,4] y) {
                a = local.Dense(x, w)
                y = Loop(n, "", a) <body = step (int64 i, bool go, h) => (more, next) {
                    more = Identity(go)
                    next = local.Dense(h, w) }> }""",
            "Dense (x, w) => (y) { t = MatMul(x, w) s = Sigmoid(t) y = Mul(t, s) }",
        )
    )
    changes = compare(model, optimize(model))
    assert [[old.op for old in parts] for _, parts in changes.fused] == [["Sigmoid", "Mul"]] * 2
    assert (changes.added, changes.removed) == ([], model.find(op="Dense"))
    view = GraphView(changes)
    view.select(changes.removed[:1])
    assert [node.op for node in view.selected_nodes] == ["MatMul"]
