import random
from collections import Counter

import pytest
from onnx import helper
from support.front_end import connect
from support.networks import Network, experts, ones, resnet, transformer
from support.random_models import OPSETS, UNARY, make_model, random_model
from support.sample_models import multiplying_functions, node

from graphview import GraphView


def top(proto):
    boxes = GraphView(proto, depth=0).boxes()
    return [box.label for box in boxes if box.kind not in ("input", "output")]


def inside(view, *labels):
    """Opens boxes by label, one within another, and lists the last one's children."""
    parent = None
    for label in labels:
        box = next(b for b in view.boxes() if b.parent == parent and b.label == label)
        view.expand(box)
        parent = box.id
    return [box.label for box in view.boxes() if box.parent == parent]


def shuffled(proto, seed=0):
    nodes = random.Random(seed).sample(list(proto.graph.node), len(proto.graph.node))
    del proto.graph.node[:]
    proto.graph.node.extend(nodes)
    return proto


def test_named_layers_stack_once_their_shared_mask_is_lifted_out():
    view = GraphView(transformer(6))
    assert sorted(top(transformer(6))) == ["embed", "head", "layer ×6", "mask", "norm"]
    assert inside(view, "layer ×6") == [f"layer.{index}" for index in range(6)]
    attention = inside(view, "layer ×6", "layer.2", "attention")
    assert attention == ["query", "key", "value", "attention core", "attention output"]
    view.select("layer.0")
    assert [box.label for box in view.selected_boxes] == ["layer.0"]


@pytest.mark.parametrize("layers", [2, 3, 12])
def test_a_nameless_shuffled_transformer_reads_like_its_figure(layers):
    view = GraphView(shuffled(transformer(layers, named=False)))
    path = (f"transformer layer ×{layers}", "transformer layer 1")
    assert inside(view, *path) == [
        *("layer norm", "attention", "Add"),
        *("layer norm", "feed-forward", "Add"),
    ]
    assert inside(view, *path, "feed-forward") == ["linear", "GELU", "linear"]
    assert all(box.get("inferred") for box in connect(view).boxes.values() if "canOpen" in box)


def test_residual_blocks_stack_by_stage():
    stacks = [label for label in top(resnet([3, 4, 6, 3])) if "×" in label]
    assert stacks == [f"residual block ×{count}" for count in (3, 4, 6, 3)]


def test_parallel_twins_stack():
    assert "experts ×8" in top(experts(8))


def test_a_long_stack_opens_in_ranges():
    view = GraphView(transformer(20))
    assert inside(view, "layer ×20") == ["layer 0–7", "layer 8–15", "layer 16–19"]


def test_a_stack_shows_how_its_members_differ():
    def stack(**options):
        boxes = connect(GraphView(transformer(5, **options))).boxes.values()
        return next(box for box in boxes if box["kind"] == "repeat")

    assert "differences" not in stack()
    assert stack()["detail"] == "layer · 600 parameters each"
    assert stack()["shapes"] == "B×T×8 → B×T×8"
    assert "8×16 in 0–2, 4; 8×32 in 3" in dict(stack(widths={3: 32})["differences"]).values()


def test_shape_arithmetic_folds_and_plumbing_brings_it_back_in_the_same_groups():
    view = GraphView(transformer(3))
    view.expand_all()
    reshape = next(box for box in view.boxes() if box.label == "Reshape")
    assert [node.op for node in reshape.nodes] == ["Reshape", "Shape", "Slice", "Concat"]
    groups = {box.id for box in view.boxes() if box.can_open}
    view.plumbing = True
    assert {box.id for box in view.boxes() if box.can_open} == groups
    assert {box.node for box in view.boxes() if box.node} == set(view.model.nodes())


def test_weight_preparation_folds_but_lookups_and_randomness_stay():
    net = Network()
    positions = net.op("", "Gather", ones(9, 4), net.op("", "Shape", "x"))
    noise = net.op("", "RandomNormalLike", net.op("", "Expand", 0.0, net.op("", "Shape", "x")))
    product = net.op("", "MatMul", "x", net.op("", "Transpose", ones(4, 4)))
    proto = net.finish({"x": (2, 4)}, net.op("", "Sum", product, positions, noise))
    assert sorted(top(proto)) == ["Gather", "MatMul", "RandomNormalLike", "Sum"]


def test_a_norm_over_several_axes_is_not_called_a_layer_norm():
    net = Network(named=False)
    x = net.layer_norm("", net.op("", "Relu", net.layer_norm("", "x")), axes=(1, 2))
    assert top(net.finish({"x": (1, 4, 8)}, x)) == ["layer norm", "Relu", "normalisation"]


def test_a_crowd_of_inputs_is_gathered():
    names = [f"cache.{index}.key" for index in range(70)]
    view = GraphView(make_model([node("Sum", ["x", *names], "y")], ["x", *names], ["y"]))
    assert [box.label for box in view.boxes()] == ["x", "cache", "Sum", "y"]


def random_chain(length):
    rng = random.Random(0)
    nodes = [helper.make_node(rng.choice(UNARY), [f"v{i}"], [f"v{i + 1}"]) for i in range(length)]
    return make_model(nodes, ["v0"], [f"v{length}"])


def wide(count):
    rng = random.Random(0)
    nodes = [helper.make_node(rng.choice(UNARY), ["x"], [f"v{i}"]) for i in range(count)]
    return make_model(nodes, ["x"], [f"v{i}" for i in range(count)])


@pytest.mark.parametrize(
    "build",
    [
        lambda: random_chain(5000),
        lambda: wide(1000),
        lambda: transformer(110, named=False),
        lambda: multiplying_functions(depth=99, calls=1),
        *(lambda seed=seed: random_model(random.Random(seed), 1500, False) for seed in range(3)),
    ],
)
def test_no_view_is_a_wall_of_boxes(build):
    view = GraphView(build())
    assert sum(not box.is_open for box in view.boxes()) <= 40
    view.expand_all()
    assert max(Counter(box.parent for box in view.boxes()).values()) <= 80
    assert view.links()


def test_flat_names_with_a_numbered_prefix_form_blocks():
    net, x = Network(), "x"
    for block in range(6):
        for step, op in (("expand", "Relu"), ("mix", "Tanh"), ("project", "Neg")):
            x = net.op(f"/block_{block}_{step}", op, x)
    assert top(net.finish({"x": (1, 4)}, x)) == ["block ×6"]


def test_an_identity_that_only_names_a_result_folds_into_its_producer():
    body = [node("Relu", ["p"], "q"), node("Identity", ["q"], "r")]
    function = helper.make_function("local", "F", ["p"], ["r"], body, OPSETS)
    call = node("F", ["x"], "y", domain="local")
    view = GraphView(make_model([call], ["x"], ["y"], functions=[function]))
    _, _, relu, y = view.boxes()
    assert [n.op for n in relu.nodes] == ["Relu", "Identity"]
    assert (relu.id, y.id) in {(link.source, link.target) for link in view.links()}
