"""Graph files, written by hand."""

import random
import sys

import numpy as np
import pytest
from google.protobuf import text_format
from tensorboard.compat.proto.graph_pb2 import GraphDef

from graphview import GraphView, ModelError, load
from graphview.readers.tensorflow import files

LOOP = """
node { name: "x" op: "Placeholder" attr { key: "shape" value { shape { dim { size: -1 } } } } }
node { name: "loop/enter" op: "Enter" input: "x" }
node { name: "loop/merge" op: "Merge" input: "loop/enter" input: "loop/next" }
node { name: "loop/switch" op: "Switch" input: "loop/merge" input: "x" }
node { name: "loop/add/y" op: "Const" attr { key: "value" value { tensor {
  dtype: DT_FLOAT tensor_shape { dim { size: 3 } } float_val: [1, 2] } } } }
node { name: "loop/add" op: "AddV2" input: "loop/switch:1" input: "loop/add/y" }
node { name: "loop/next" op: "NextIteration" input: "loop/add" }
node { name: "loop" op: "call" input: "loop/switch" }
node { name: "done" op: "NoOp" input: "^loop" }
library { function {
  signature { name: "call" input_arg { name: "a" type: DT_FLOAT } output_arg { name: "r" } }
  node_def { name: "top" op: "TopKV2" input: "a" input: "a" }
  ret { key: "r" value: "top:indices:0" } } }
"""


def binary(text):
    return text_format.Parse(text, GraphDef()).SerializeToString()


def wiring(model):
    return [(node.id, node.scope, [v.id for v in node.inputs]) for node in model.nodes()]


def test_a_tf1_loop():
    view = GraphView(binary(LOOP))
    nodes = {node.name: node for node in view.model.nodes()}
    assert nodes["loop/merge"].inputs[1].producer.spec.meaning == "next_iteration"
    assert nodes["loop/add"].inputs[0] is nodes["loop/switch"].outputs[1]
    assert {nodes[name].scope for name in ("loop", "loop/add", "loop/add/y")} == {("loop",)}
    assert nodes["loop"].bodies["f"].outputs == (nodes["top"].outputs[1],)
    assert nodes["loop/add/y"].outputs[0].numpy().tolist() == [1, 2, 2]
    assert nodes["done"].control_inputs == (nodes["loop"],)
    assert "control" in {link.kind for link in view.links()}


def test_text_as_windows_saves_it(tmp_path):
    path = tmp_path / "My Graph.PBTXT"
    path.write_bytes(("# Café\n" + LOOP).replace("\n", "\r\n").encode("utf-8-sig"))
    assert wiring(load(path)) == wiring(load(binary(LOOP)))


def test_every_kind_of_attribute():
    kinds = {
        's: "é"': "é",
        "i: -3": -3,
        "f: 1e-5": 1e-5,
        "b: false": False,
        "type: DT_HALF_REF": "float16",
        "shape { dim { size: -1 } dim { size: 2 } }": [None, 2],
        "shape { unknown_rank: true }": None,
        "list {}": [],
        "list { type: [DT_INT32, DT_STRING] }": ["int32", "string"],
        'func { name: "f" attr { key: "n" value { i: 1 } } }': {"name": "f", "n": 1},
        'list { func { name: "g" } }': ["g"],
        'placeholder: "T"': "@T",
    }
    for text, expected in kinds.items():
        graph = f'node {{ name: "n" op: "Vendor" attr {{ key: "a" value {{ {text} }} }} }}'
        assert load(graph.encode()).main.nodes[0].attrs["a"] == expected


def test_large_constants_stay_in_their_file(tmp_path):
    weights = np.arange(2**20, dtype="float32")
    graph = text_format.Parse(LOOP.replace("size: 3", f"size: {2**20}"), GraphDef())
    graph.node[4].attr["value"].tensor.tensor_content = weights.tobytes()
    path = tmp_path / "frozen.pb"
    path.write_bytes(graph.SerializeToString())
    (node,) = load(path).find(op="Const")
    np.testing.assert_array_equal(node.outputs[0].numpy(), weights)
    np.testing.assert_array_equal(node.attrs["value"], weights)
    path.write_bytes(b"changed")
    with pytest.raises(ModelError, match="has changed"):
        node.outputs[0].numpy()


def test_a_barrier_before_the_results_is_plumbing():
    text = b"""
    node { name: "x" op: "Placeholder" }
    node { name: "call" op: "f" input: "x" }
    library { function {
      signature { name: "f" input_arg { name: "a" } output_arg { name: "r" } }
      node_def { name: "neg" op: "Neg" input: "a" }
      node_def { name: "wait" op: "NoOp" input: "^neg" }
      node_def { name: "out" op: "Identity" input: "neg:y:0" input: "^wait" }
      ret { key: "r" value: "out:output:0" } } }
    """
    for plumbing in (False, True):
        view = GraphView(text, plumbing=plumbing, depth=9)
        assert any(link.kind == "control" for link in view.links()) == plumbing
        assert "wait" in {node.name for box in view.boxes() for node in box.nodes}


def test_a_huge_constant_of_one_value_takes_no_memory():
    text = LOOP.replace("size: 3", "size: 1000000000000").replace("[1, 2]", "7")
    array = np.asarray(load(binary(text)).find(op="Const")[0].attrs["value"])
    assert (array.shape, array[-1]) == ((10**12,), 7)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (binary(LOOP)[:-9], "truncated"),
        (LOOP.replace('op: "Enter"', "op: 3").encode(), "line 3"),
        (binary(LOOP.replace('name: "x"', 'name: "y"')), "'x', which is missing"),
        (binary(LOOP.replace("switch:1", "switch:2")), "no node gives"),
        (b"versions { producer: 1 }", "empty"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(ModelError, match=message):
        load(data)


def test_a_graph_has_no_signatures():
    with pytest.raises(ModelError, match="leave signature= out"):
        load(binary(LOOP), signature="serving_default")


@pytest.mark.parametrize("order", [1, -1])
def test_nesting_is_limited(order):
    names = [f"f{index:03}" for index in range(150)][::order]
    functions = "".join(
        f'function {{ signature {{ name: "{name}" }} node_def {{ name: "n" op: "{callee}" }} }}'
        for name, callee in zip(names, [*names[1:], "NoOp"], strict=True)
    )
    with pytest.raises(ModelError, match="limit of 100"):
        load(f'node {{ name: "n" op: "NoOp" }} library {{ {functions} }}'.encode())


def test_a_missing_package_names_the_extra(monkeypatch):
    files._message_class.cache_clear()
    monkeypatch.setitem(sys.modules, "tensorboard.compat.proto.graph_pb2", None)
    with pytest.raises(ModelError, match=r"\[tensorflow\]"):
        load(LOOP.encode())


@pytest.mark.parametrize("clean", [binary(LOOP), LOOP.encode()], ids=["binary", "text"])
def test_damage_draws_or_is_refused(clean):
    rng = random.Random(0)
    refused = 0
    for _ in range(400):
        data = bytearray(clean)
        data[rng.randrange(len(data))] = rng.choice([rng.randrange(256), rng.choice(clean)])
        try:
            GraphView(data[: rng.choice([None, None, rng.randrange(len(data))])], depth=9).close()
        except ModelError:
            refused += 1
    assert 0 < refused < 400
