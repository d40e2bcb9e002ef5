import copy
import random
from collections import Counter

import numpy as np
import pytest
from onnx import helper, numpy_helper
from support.networks import Network, resnet, transformer
from support.random_models import make_model, random_model

from graphview import compare, load, optimize


def assert_all_accounted_for(result):
    replaced = {old for _, own in result.fused for old in own}
    paired = list(result.matches.pairs.values())
    assert Counter([*replaced, *paired, *result.removed]) == Counter(result.before.nodes())


def lines(result):
    return {rewrite.text: len(rewrite.nodes) for rewrite in result.rewrites}


def rewritten(rng, is_renamed):
    """A chain of layers, the same with some rewritten, and how."""
    old, new, truth = [], [], {"fused": {}, "added": [], "removed": [], "changed": []}
    weights = []

    def add(nodes, op, label, *extra, **attrs):
        source = nodes[-1].output[0] if nodes else "x"
        nodes.append(helper.make_node(op, [source, *extra], [f"/{label}"], label, **attrs))

    for index in range(rng.randint(6, 12)):
        gemm, act, weight = f"gemm{index}", f"act{index}", f"/w{index}"
        values = np.random.default_rng(rng.getrandbits(32)).random((4, 4), np.float32)
        weights.append(numpy_helper.from_array(values, weight))
        add(old, "Gemm", gemm, weight)
        add(old, "LeakyRelu", act, alpha=0.1)
        kind = rng.choice([None, *truth]) if index > 2 else None
        if kind == "fused":
            add(new, "FusedGemm", act, weight, domain="com.microsoft", activation="LeakyRelu")
            truth[kind][len(new) - 1] = [gemm, act]
            continue
        add(new, "Gemm", gemm, weight)
        if kind == "removed":
            truth[kind].append(act)
            continue
        add(new, "LeakyRelu", act, alpha=0.2 if kind == "changed" else 0.1)
        if kind == "changed":
            truth[kind].append(act)
        if kind == "added":
            add(new, "Neg", f"extra{index}")
            truth[kind].append(len(new) - 1)
    for nodes in (old, new):
        add(nodes, "Softmax", "y")
    before, after = (make_model(nodes, ["x"], ["/y"], weights) for nodes in (old, new))
    if is_renamed:
        rename(after.graph, rng)
    return before, after, truth


def rename(graph, rng):
    names = {}

    def fresh(name):
        return names.setdefault(name, f"v{rng.getrandbits(40)}")

    for value in (*graph.input, *graph.output, *graph.initializer):
        value.name = fresh(value.name)
    for node in graph.node:
        node.name = ""
        node.input[:], node.output[:] = map(fresh, node.input), map(fresh, node.output)


@pytest.mark.parametrize("is_renamed", [False, True])
def test_random_rewrites_are_recovered(is_renamed):
    for seed in range(60):
        before, after, truth = rewritten(random.Random(seed), is_renamed)
        result = compare(before, after)
        place = result.after.nodes().index
        assert truth == {
            "fused": {place(new): [old.name for old in own] for new, own in result.fused},
            "added": [place(node) for node in result.added],
            "removed": [node.name for node in result.removed],
            "changed": [old.name for _, old in result.changed],
        }, seed
        assert_all_accounted_for(result)


def test_a_model_equals_itself_and_its_copy():
    for seed in range(30):
        proto = random_model(random.Random(seed))
        model = load(proto)
        assert not compare(model, model).rewrites, seed
        assert not compare(model, proto.SerializeToString()).rewrites, seed


def test_unrelated_models_match_little():
    result = compare(transformer(2), resnet([2, 2]))
    assert "Little matched" in repr(result)
    assert not result.fused
    assert not result.changed
    assert_all_accounted_for(result)


@pytest.mark.parametrize("level", ["basic", "extended", "all"])
def test_the_runtime_fuses_each_layer_norm(level):
    model = transformer(2)
    result = compare(model, optimize(model, level))
    assert_all_accounted_for(result)
    norms = result.after.find(op="LayerNormalization")
    assert norms
    for norm in norms:
        originals = dict(result.fused)[norm]
        assert len(originals) == 9
        assert len({old.name.rpartition("/")[0] for old in originals}) == 1


@pytest.mark.parametrize("level", ["basic", "extended", "all"])
def test_each_convolution_finds_its_original(level):
    net, x, rng = Network(), "x", np.random.default_rng(0)
    for index in range(5):
        weight = rng.random((16, 16, 3, 3), np.float32)
        x = net.op(f"/{index}", "Relu", net.op(f"/{index}", "Conv", x, weight))
    pooled = net.op("", "Flatten", net.op("", "GlobalAveragePool", x))
    model = net.finish({"x": (1, 16, 16, 16)}, pooled)

    result = compare(model, optimize(model, level))

    assert_all_accounted_for(result)
    expected = [[f"/{i}/Conv_1", f"/{i}/Relu_1"] for i in range(5) if level != "basic"]
    assert [[old.name for old in own] for _, own in result.fused] == expected
    if level == "extended":
        assert lines(result) == {"Conv + Relu → FusedConv": 5}


def test_dynamic_quantisation_pairs_each_product_with_its_original(tmp_path):
    from onnxruntime.quantization import quantize_dynamic

    proto = transformer(2)
    quantize_dynamic(copy.copy(proto), tmp_path / "int8.onnx")
    comparison = compare(proto, tmp_path / "int8.onnx")
    products = [(new, old) for new, old in comparison.changed if new.op == "MatMulInteger"]
    assert len(products) == len(comparison.after.find(op="MatMulInteger")) == 14
    assert all(new.name.startswith(old.name) for new, old in products)
