"""NaNs are planted in random networks. Running with each alone shows which spoil the output."""

import numpy as np
import pytest
from onnx import helper, numpy_helper
from support.random_models import tensor_info
from support.random_networks import RandomNetwork
from support.truth import seeds, tensors_of

from graphview import load, optimize
from graphview.runtime.executing import run_model

PLANTS = 4


def plant(net):
    """Adds the roots of new inputs to some tensors, and keeps only the last example's result.

    Returns, in running order, each new input with one negative element.
    """
    graph, rng, tensors = net.proto.graph, net.rng, tensors_of(net.proto, net.feed)
    nodes, seeded = [], {}
    sites = [at for at, node in enumerate(graph.node[:-1]) if tensors[node.output[0]].ndim > 1]
    chosen = rng.sample(sites, min(PLANTS, len(sites)))
    for index, node in enumerate(graph.node):
        nodes.append(node)
        if index not in chosen:
            continue
        result, name = node.output[0], f"plant{index}"
        node.output[0] = f"{name}_clean"
        array = seeded[name] = np.zeros_like(tensors[result])
        array.flat[rng.randrange(array.size)] = -1
        graph.input.append(tensor_info(name, shape=array.shape))
        nodes.append(helper.make_node("Sqrt", [name], [f"{name}_root"]))
        if is_guarded := rng.random() < 0.25:
            nodes.append(helper.make_node("IsNaN", [f"{name}_root"], [f"{name}_bad"]))
            branches = [f"{name}_bad", node.output[0], f"{name}_sum"]
        total = f"{name}_sum" if is_guarded else result
        nodes.append(helper.make_node("Add", [node.output[0], f"{name}_root"], [total]))
        if is_guarded:
            nodes.append(helper.make_node("Where", branches, [result]))
    graph.initializer.append(numpy_helper.from_array(np.int64([1]), "last"))
    nodes.append(helper.make_node("Gather", [graph.output[0].name, "last"], ["kept"]))
    graph.output[0].name = "kept"
    graph.CopyFrom(helper.make_graph(nodes, "main", graph.input, graph.output, graph.initializer))
    return seeded


@pytest.mark.parametrize("is_optimised", [False, True])
@pytest.mark.parametrize("seed", seeds(16))
def test_the_first_planted_nan_that_spoils_the_output_is_blamed(seed, is_optimised):
    net = RandomNetwork(seed)
    seeded = plant(net)
    model = optimize(net.proto) if is_optimised else load(net.proto)
    clean = net.feed | {name: np.zeros_like(array) for name, array in seeded.items()}
    roots = [node.inputs[0].name for node in model.find(op="Sqrt")]
    harmful = [
        name
        for name in roots
        if name in seeded
        if np.isnan(tensors_of(model.native.proto(), clean | {name: seeded[name]})["kept"]).any()
    ]

    fault = run_model(model, net.feed | seeded).fault

    if harmful:
        assert (fault.node.op, fault.node.inputs[0].name) == ("Sqrt", harmful[0])
        assert "instead" not in fault.message
    else:
        assert "does not reach the outputs" in fault.message
