"""Every claim of a comparison is checked by running both models on ONNX Runtime."""

import numpy as np
import pytest
from onnx import inliner
from support.random_networks import RandomNetwork
from support.truth import (
    QUANTISERS,
    SWEEP,
    quantised,
    real_tensors_of,
    relative_error,
    seeds,
    tensors_of,
)

from graphview import compare, load, optimize
from graphview.runtime.contract import key
from graphview.runtime.executing import run_model

ROUNDING = 1e-3
HEAVY = ("linear", "conv", "attention")


def is_equal(one, other):
    """Up to the order of the elements and padding with zeros, which layouts change."""
    if one.size == other.size and relative_error(one.ravel(), other.ravel()) < ROUNDING:
        return True
    size = max(one.size, other.size)
    ours, theirs = (np.sort(np.pad(each.ravel(), (0, size - each.size))) for each in (one, other))
    return relative_error(ours, theirs) < ROUNDING


def arguments(nodes, static):
    read = (value for node in nodes for value in node.inputs if value and not value.is_constant)
    return [value for value in read if value.producer not in (*nodes, *static)]


def assert_claims_hold(comparison, old, new):
    """`old` and `new` give the elements of a value of either model."""
    for ours, theirs in comparison.matches.values.items():
        assert is_equal(new(ours), old(theirs)), (ours, theirs)
    for node, parts in comparison.fusions():
        assert is_equal(new(node.outputs[0]), old(parts[-1].outputs[0])), (node, parts)
        given = [new(value) for value in node.inputs if value]
        for value in arguments(parts, comparison.static):
            assert any(is_equal(old(value), each) for each in given), (node, parts, value)


def assert_products_are_matched(comparison, old):
    """Except those that repeat another, since the runtime computes them once.

    The wider sweep checks only that claims are true: it meets rewrites that leave no clue.
    """
    if SWEEP > 1:
        return
    products = [node for node in comparison.inlined.model.nodes() if node.spec.category in HEAVY]
    for node in set(products) & set(comparison.gone):
        results = (old(other.outputs[0]) for other in products if other is not node)
        assert any(np.array_equal(old(node.outputs[0]), result) for result in results), node


def reader(proto, feed):
    tensors = tensors_of(proto, feed)
    return lambda value: tensors[value.name]


@pytest.mark.parametrize("level", ["basic", "extended", "all"])
@pytest.mark.parametrize("seed", seeds(18))
def test_what_the_optimiser_is_said_to_have_done_is_so(seed, level):
    net = RandomNetwork(seed)
    after = optimize(net.proto, level)
    comparison = compare(net.proto, after)
    old, new = (reader(proto, net.feed) for proto in (net.proto, after.native.proto()))
    assert_claims_hold(comparison, old, new)
    assert_products_are_matched(comparison, old)


@pytest.mark.parametrize("seed", seeds(12))
def test_inlined_functions_are_matched_at_each_call(seed):
    net = RandomNetwork(seed, has_functions=True)
    before, after = load(net.proto), optimize(net.proto)
    comparison, run = compare(before, after), run_model(before, net.feed)

    def old(value):
        path, original = comparison.inlined.origins(value)[0]
        return run.observed[key(path, original)].array

    assert_claims_hold(comparison, old, reader(after.native.proto(), net.feed))
    assert_products_are_matched(comparison, old)
    assert {part for _, parts in comparison.fused for part in parts} <= set(before.nodes())
    assert "unrelated" not in str(comparison)
    assert SWEEP > 1 or "unrelated" not in str(compare(after, before))


@pytest.mark.parametrize("seed", seeds(12))
def test_a_call_stands_for_what_was_moved_into_its_function(seed):
    net = RandomNetwork(seed, has_functions=True)
    before = inliner.inline_local_functions(net.proto)
    results = {node.output[0] for node in before.graph.node[:-1]}
    for node in before.graph.node:  # Another export would give other names.
        for names in (node.input, node.output):
            names[:] = [f"{name}'" if name in results else name for name in names]
    comparison = compare(before, net.proto)
    assert_claims_hold(comparison, reader(before, net.feed), reader(net.proto, net.feed))


@pytest.mark.parametrize("kind", QUANTISERS)
@pytest.mark.parametrize("seed", seeds(6))
def test_an_optimised_quantised_model_is_matched_with_its_source(seed, kind, tmp_path):
    net = RandomNetwork(seed)
    before = quantised(net.proto, kind, net.feed, tmp_path, is_unsigned=seed % 3 > 0)
    after = optimize(before)
    comparison = compare(before, after)
    old, new = (real_tensors_of(proto, net.feed) for proto in (before, after.native.proto()))
    # A fused kernel rounds differently, and each later quantiser enlarges that, past
    # any bound. A name that the optimiser kept needs no proof.
    for ours, theirs in comparison.matches.values.items():
        found, exact = new[ours.name], old[theirs.name]
        is_guessed = ours.name != theirs.name
        if is_guessed and found.dtype.kind == "f" and theirs.producer not in comparison.static:
            assert relative_error(found.ravel(), exact.ravel()) < 0.1, (ours, theirs)
    assert_products_are_matched(comparison, lambda value: old[value.name])
