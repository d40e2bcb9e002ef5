import contextlib
import random
import subprocess
import sys
from pathlib import Path

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as fb
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers
from support.front_end import FrontEnd

import graphview
from graphview import ModelError, load
from graphview.ir import Binding
from graphview.readers.tflite.scopes import origin_of

CONVNET, LOOP = sorted((Path(__file__).parent / "models").glob("*.tflite"))
TYPES = fb.TensorType


def pack(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def one_operator(code=0, data=b"", tensor=None, buffer=None, **operator):
    """`y = op(w)`, and a second subgraph for it to call."""
    w = fb.TensorT(**{"name": "w", "shape": [4], "buffer": 1, **(tensor or {})})
    y = fb.TensorT(name="y", shape=w.shape)
    op = fb.OperatorT(**{"inputs": [0], "outputs": [1], **operator})
    graphs = [
        fb.SubGraphT([w, y], [], [1], [op]),
        fb.SubGraphT([fb.TensorT(name="a", shape=[4])], [0], [0], [], "callee"),
    ]
    codes = [fb.OperatorCodeT(min(code, 127), "Mine" if code == 32 else None, 1, code)]
    return pack(fb.ModelT(3, codes, graphs, "", [fb.BufferT(), buffer or fb.BufferT(list(data))]))


def interpreter_of(data):
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return Interpreter(model_content=data, experimental_op_resolver_type=resolver)


@pytest.mark.parametrize("path", [CONVNET, LOOP])
def test_tensors_agree_with_the_interpreter(path):
    interpreter = interpreter_of(path.read_bytes())
    for index, graph in enumerate(load(path).graphs):
        details = interpreter.get_tensor_details(index)
        assert {detail["name"] for detail in details} == set(graph.values)
        for detail in details:
            value = graph.values[detail["name"]]
            assert value.dtype == np.dtype(detail["dtype"]).name
            assert value.shape == tuple(d if d >= 0 else None for d in detail["shape_signature"])
            for name in ("scale", "zero_point"):
                expected = detail["quantization_parameters"][name + "s"]
                assert np.array_equal(np.ravel(value.attrs.get(name, [])), expected)
            if value.is_constant:
                assert np.array_equal(value.numpy(), interpreter.get_tensor(detail["index"], index))


def test_a_fused_activation_opens():
    model = load(CONVNET.read_bytes())
    stem = model.main.nodes[0]
    assert [node.op for node in stem.parts.nodes] == ["CONV_2D", "RELU"]
    assert (stem.scope, stem.attrs["padding"]) == (("convnet", "stem"), "SAME")
    assert "convnet/stem/Relu" in stem.metadata["fused from"]
    view = graphview.GraphView(model)
    assert [box.kind for box in view.boxes()].count("fusion") == 6
    levels = FrontEnd(view).scene["levels"]
    first = next(box for level in levels for box in level["boxes"] if "stem" in str(box))
    assert (first["title"], first["detail"]) == ("3×3 conv, 8", "stem · ReLU")


def test_control_flow_and_signatures():
    model = load(LOOP)
    (loop,), (branch,) = model.find("WHILE"), model.find("IF")
    ports = tuple(range(len(loop.inputs)))
    assert loop.bindings["body"] == Binding(ports, ports, tuple(zip(ports, ports, strict=True)))
    assert set(loop.bindings["cond"].results) == {None}
    assert branch.bindings["else"].arguments == tuple(range(1, len(branch.inputs)))
    assert [node.op for node in branch.bodies["else"].nodes] == ["EXP"]
    once = load(LOOP, signature="once")
    assert [node.op for node in once.main.nodes] == ["FULLY_CONNECTED", "SOFTMAX"]
    assert len(once.nodes()) == len(model.nodes())
    with pytest.raises(ModelError, match="once"):
        load(LOOP, signature="twice")


def test_composites_initialisers_and_cases_open():
    options = fb.StableHLOCompositeOptionsT("odml.norm", 1, list(flexbuffers.Dumps({"eps": 0.5})))
    kind = fb.BuiltinOptions2.StableHLOCompositeOptions
    (node,) = load(one_operator(206, builtinOptions2Type=kind, builtinOptions2=options)).main.nodes
    assert (node.title, node.attrs["composite_attributes"]) == ("odml.norm", {"eps": 0.5})
    assert node.bindings == {"decomposition": Binding((0,), (0,))}
    kind, options = fb.BuiltinOptions.CallOnceOptions, fb.CallOnceOptionsT(1)
    data = one_operator(129, inputs=[], outputs=[], builtinOptionsType=kind, builtinOptions=options)
    assert load(data).main.nodes[0].bodies["init"].name == "callee"
    kind, options = fb.BuiltinOptions2.StablehloCaseOptions, fb.StablehloCaseOptionsT([1, 1])
    data = one_operator(209, builtinOptions2Type=kind, builtinOptions2=options)
    assert list(load(data).main.nodes[0].bodies) == ["branch 0", "branch 1"]


def test_custom_and_unknown_operators():
    options = {"size": 3, "mode": "fast", "steps": [1, 2.5]}
    (node,) = load(one_operator(32, customOptions=list(flexbuffers.Dumps(options)))).nodes()
    assert (node.op, node.attrs) == ("Mine", options)
    (node,) = load(one_operator(32, customOptions=list(b"opaque"))).nodes()
    assert node.attrs == {"custom_options": b"opaque"}
    model = load(one_operator(999, inputs=[0, -1], tensor={"isVariable": True}))
    state, absent = model.nodes()[0].inputs
    assert (state.attrs["variable"], state.role, absent) == (True, "constant", None)
    assert "BUILTIN_999" in model.warnings[0]


@pytest.mark.parametrize(
    ("type_", "data", "expected"),
    [
        (TYPES.INT4, b"\xf1\x87", [1, -1, 7, -8]),
        (TYPES.INT2, bytes([0b10_11_01_00]), [0, 1, -1, -2]),
        (TYPES.BFLOAT16, b"\x80\x3f" * 4, [1, 1, 1, 1]),
        (TYPES.STRING, np.int32([4, 24, 25, 27, 27, 28]).tobytes() + b"abcd", ["a", "bc", "", "d"]),
    ],
)
def test_narrow_types_and_strings(type_, data, expected):
    assert load(one_operator(0, data, {"type": type_})).value("w").numpy().tolist() == expected


def test_a_sparse_tensor_is_what_the_interpreter_makes_of_it():
    segments, indices = fb.Uint8VectorT([0, 1, 3]), fb.Uint8VectorT([1, 0, 1])
    whole = fb.DimensionMetadataT(0, 2)
    levels = [whole, fb.DimensionMetadataT(1, 0, 3, segments, 3, indices), whole, whole]
    tensor = {"shape": [4, 4], "sparsity": fb.SparsityParametersT([0, 1, 2, 3], [0, 1], levels)}
    data = one_operator(fb.BuiltinOperator.DENSIFY, np.arange(1, 13, dtype="f").tobytes(), tensor)
    interpreter = interpreter_of(data)
    interpreter.allocate_tensors()
    interpreter.invoke()
    assert np.array_equal(load(data).value("w").numpy(), interpreter.get_tensor(1))


def test_weights_past_the_flatbuffer_are_read_on_request(tmp_path):
    weights = np.arange(100, dtype="f")
    head = one_operator(tensor={"shape": [100]}, buffer=fb.BufferT(None, 4096, 400))
    path = tmp_path / "my model.TFLITE"
    path.write_bytes(head.ljust(4096) + weights.tobytes())
    value = load(path).value("w")
    assert np.array_equal(value.numpy(), weights)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ModelError, match="has changed"):
        value.numpy()
    with pytest.raises(ModelError, match="truncated"):
        load(path)


@pytest.mark.parametrize(
    ("op", "name", "scope"),
    [
        ("CONV_2D", "m/act/Relu;m/c1/BiasAdd;m/c2/Conv2D;m/c1/Conv2D1", ("m", "c1")),
        ("FULLY_CONNECTED", "m/dense/MatMul;m/act/Relu;m/bn/add", ("m", "dense")),
        ("SOFTMAX", "StatefulPartitionedCall:0", ()),
        ("ADD", "__main__.Net/torch.nn.modules.linear.Linear_fc_1;2", ("Net", "fc_1")),
    ],
)
def test_scopes(op, name, scope):
    assert origin_of(op, name).scope == scope


@pytest.mark.parametrize("path", [CONVNET, LOOP])
def test_damage_gives_a_model_or_a_model_error(path, tmp_path):
    whole, rng, damaged = path.read_bytes(), random.Random(0), tmp_path / "damaged.tflite"
    for size in range(1, len(whole) - 8, 97):
        damaged.write_bytes(whole[:size])
        with pytest.raises(ModelError, match="truncated"):
            load(damaged)
    for _ in range(200):
        data, at = bytearray(whole), rng.randrange(len(whole) // 4) * 4
        data[at : at + 4] = rng.choice([b"\xff\xff\xff\x7f", b"\xff" * 4, b"\1\0\0\0", bytes(4)])
        damaged.write_bytes(data)
        with contextlib.suppress(ModelError):
            for value in load(damaged).main.values.values():
                assert value.data is None or value.numpy().shape == value.data.shape


def test_opening_imports_no_framework():
    code = f"import graphview, sys; graphview.load({str(LOOP)!r}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "tflite" in modules
    assert not {"tensorflow", "keras", "ai_edge_litert"} & set(modules)
