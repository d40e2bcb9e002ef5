"""Drift equals what ONNX Runtime and NumPy measure, on seeded random networks."""

import re

import pytest
from support.random_networks import RandomNetwork
from support.truth import (
    QUANTISERS,
    quantised,
    real_tensors_of,
    relative_error,
    seeds,
    tensors_of,
)

from graphview import compare, load, optimize
from graphview.runtime.executing import run_model

SUFFIX = re.compile(r"_(quantized|(De)?[qQ]uantizeLinear(_Input|_Output)?)$")
HEAVY = ("linear", "conv")


def originals(proto, small):
    """For each tensor of the quantised model, the one that it stands for, by the quantiser's names.

    The quantiser drops an activation that a range can stand in for. Its name then goes to the
    result before it, or is lost.
    """
    kept = {name for node in small.graph.node for name in node.output}
    producers = {name: node for node in small.graph.node for name in node.output}
    dropped = {
        node.input[0]: node.output[0]
        for node in proto.graph.node
        if node.op_type in ("Relu", "Clip")
        if not any(
            each.op_type == node.op_type and SUFFIX.sub("", name) == node.output[0]
            for name, each in producers.items()
        )
    }
    found = {}
    for name in kept:
        stem = SUFFIX.sub("", name)
        if producers[name].op_type.startswith(("Q", "Deq")):
            while stem in dropped:
                stem = dropped[stem]
        elif name == stem or name.endswith("_Input"):
            while stem in dropped.values():
                stem = next(before for before, after in dropped.items() if after == stem)
        found[name] = stem
    return found


@pytest.mark.parametrize("kind", QUANTISERS)
@pytest.mark.parametrize("seed", seeds(12))
def test_drift_after_quantisation(seed, kind, tmp_path):
    net = RandomNetwork(seed)
    small = quantised(
        net.proto, kind, net.feed, tmp_path, is_unsigned=seed % 4 > 1, per_channel=seed % 6 == 0
    )
    exact, rough = tensors_of(net.proto, net.feed), real_tensors_of(small, net.feed)
    before, after = load(net.proto), load(small)
    errors = run_model(after, net.feed).drift(run_model(before, net.feed)).errors

    stands_for = originals(net.proto, small) | {"x": "x"}
    for name, error in errors.items():
        truth = relative_error(rough[name], exact[stands_for[name]])
        assert error == pytest.approx(truth, rel=1e-3, abs=1e-6), name
    results = {name for node in net.proto.graph.node for name in node.output}
    assert {name for name, stem in stands_for.items() if stem in results} <= errors.keys()

    comparison = compare(before, after)
    assert not [node for node in comparison.removed if node.spec.category in HEAVY]
    for new, parts in comparison.fused:
        assert stands_for[new.outputs[0].name] == parts[-1].outputs[0].name
        assert {part.op for part in parts[1:]} <= {"Relu", "Clip"}


@pytest.mark.parametrize("kind", QUANTISERS)
@pytest.mark.parametrize("seed", seeds(4))
def test_drift_after_both_optimising_and_quantising(seed, kind, tmp_path):
    """No name tells the truth here, but no other tensor may be much nearer than the one chosen."""
    net = RandomNetwork(seed)
    if seed % 4 < 2:
        small = quantised(optimize(net.proto, "basic").native.proto(), kind, net.feed, tmp_path)
    else:
        small = optimize(quantised(net.proto, kind, net.feed, tmp_path)).native.proto()
    exact, rough = tensors_of(net.proto, net.feed), real_tensors_of(small, net.feed)
    before, after = (run_model(load(proto), net.feed) for proto in (net.proto, small))
    errors = after.drift(before).errors
    assert len(errors) > 2
    for name, error in errors.items():
        alike = (each for each in exact.values() if each.shape == rough[name].shape)
        nearest = min(relative_error(rough[name], each) for each in alike)
        assert nearest - 1e-4 <= error <= 2 * nearest + 0.02, name


@pytest.mark.parametrize("level", ["extended", "all"])
@pytest.mark.parametrize("seed", seeds(6))
def test_optimising_makes_no_drift(seed, level):
    net = RandomNetwork(seed, has_functions=seed % 3 == 0)
    before, after = (run_model(m, net.feed) for m in (load(net.proto), optimize(net.proto, level)))
    for drift in (after.drift(before), before.drift(after)):
        assert len(drift.errors) > 1
        assert max(drift.errors.values()) < 1e-3
