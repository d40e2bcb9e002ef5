import numpy as np
import onnx
import onnxruntime
import pytest
from support.onnx_text import control_flow, parse

from graphview.readers import load


@pytest.mark.parametrize(("batch", "steps", "flag"), [(3, 2, True), (5, 0, False), (1, 4, False)])
def test_shapes_agree_with_a_real_run(batch, steps, flag):
    proto = control_flow()
    model = load(proto.SerializeToString())
    values = [v for n in model.main.nodes for v in n.outputs if v.name not in ("both", "y")]
    proto.graph.output.extend(onnx.ValueInfoProto(name=value.name) for value in values)
    feeds = {"x": np.ones((batch, 4), "f"), "n": np.array(steps), "flag": np.array(flag)}
    arrays = onnxruntime.InferenceSession(proto.SerializeToString()).run(None, feeds)[1:]
    sizes = {"batch": batch, "2*batch": 2 * batch}
    for value, array in zip(values, arrays, strict=True):
        assert value.dtype == array.dtype.name
        if array.size:
            pairs = zip(value.shape, array.shape, strict=True)
            assert all(dim is None or sizes.get(dim, dim) == size for dim, size in pairs), value


def test_what_is_known_of_control_flow():
    model = load(control_flow())
    expected = {
        "tall": ("2*batch", 4),
        "picked": ("batch", None),
        "grown": ("batch", None),
        "g": ("batch", None),
        "same": ("batch", 4),
        "stacked": (None, "batch", 8),
        "sums": ("batch", 4),
        "row": (4,),
        "y": ("batch", 8),
        "q": (None, None),
    }
    assert {name: model.value(name).shape for name in expected} == expected
    assert model.types.fast().of(model.value("both")).container == "sequence<float32[batch,4]>"


def test_each_call_has_its_own_types_and_attributes():
    model = load(control_flow())
    concat = model.value("q").producer
    wide, tall = (model.types.fast().enter(call, "body") for call in model.find(op="Twice"))
    assert [call.attrs(concat) for call in (wide, tall)] == [{"axis": 1}, {"axis": 0}]
    assert [call.of(concat.outputs[0]).shape for call in (wide, tall)] == [("batch", 8), (None, 4)]


@pytest.mark.parametrize(
    ("leaf", "shape"),
    [
        ("b = Relu(a)", (2,)),
        ("k = Constant <value_floats = [1.0]> () b = Concat <axis = 0> (a, k)", None),
    ],
)
def test_ten_billion_calls(leaf, shape):
    functions = [f"F10 (a) => (b) {{ {leaf} }}"]
    for level in range(10):
        calls = " ".join(f"v{i + 1} = local.F{level + 1}(v{i})" for i in range(10))
        functions.append(f"F{level} (v0) => (v10) {{ {calls} }}")
    model = load(
        parse("net (float[2] x) => (float[?] z) { y = local.F0(x) z = Neg(y) }", *functions)
    )
    assert model.value("b").shape == model.value("y").shape == shape


def test_a_faulty_or_unknown_operator_costs_only_its_own_results():
    graph = """net (float[n,unk__3] x, float[2,3] a) => (float[?,?] y) {
        bad = MatMul(a, a)
        odd = local.Unknown(x)
        fused = com.microsoft.FastGelu(x)
        y = Transpose(late)
        late = Relu(fused) }"""
    model = load(parse(graph))
    assert [model.value(name).shape for name in ("bad", "odd", "y")] == [None, None, (None, "n")]


def test_a_huge_vector_costs_no_memory():
    graph = """net (int64[2,2000000000] x) => (int64[?] y) <int64[1] flat = {-1}> {
        v = Reshape(x, flat)
        y = Add(v, v) }"""
    assert load(parse(graph)).value("y").shape == (4_000_000_000,)


def test_a_fused_convolution_has_the_shape_of_a_convolution():
    graph = """net (float[n,3,8,8] x, float[5,3,3,3] w) => (float[?,?,?,?] y) {
        fused = com.microsoft.FusedConv<activation="Relu", strides=[2,2]>(x, w)
        y = Neg(fused) }"""
    assert load(parse(graph)).value("fused").shape == ("n", 5, 3, 3)


def test_quantised_operators_of_onnx_runtime():
    graph = """net (uint8[n,3,4,4] x, uint8[3,5] w, float s, uint8 z) => (float[?,?] y) {
        pooled = com.microsoft.QLinearGlobalAveragePool(x, s, z, s, z)
        flat = Flatten(pooled)
        out = com.microsoft.QGemm(flat, s, z, w, s, z, "", s, z)
        y = DequantizeLinear(out, s, z) }"""
    model = load(parse(graph))
    assert model.value("pooled").shape == ("n", 3, 1, 1)
    assert (model.value("out").dtype, model.value("out").shape) == ("uint8", ("n", 5))


@pytest.mark.parametrize("seed", range(20))
def test_look_alike_operators_keep_their_own_shapes(seed):
    """Few choices make many twins, which inference takes once, and many near twins."""
    random = np.random.default_rng(seed)
    lines, values = [], ["x"]
    for index in range(40):
        name, source = f"v{index}", random.choice(values[:6])
        axis, count = random.integers(2), random.integers(1, 3)
        lines.append(
            random.choice(
                [
                    f"{name} = Transpose <perm = [{axis}, {1 - axis}]> ({source})",
                    f"{name} = Concat <axis = {axis}> ({', '.join([source] * count)})",
                    f"{name} = Tile ({source}, {random.choice(['once', 'again', 'twice'])})",
                    f"c{index} = Constant <value = int64[2] {{{count}, -1}}> ()\n"
                    f"{name} = Reshape ({source}, c{index})",
                ]
            )
        )
        values.append(name)
    stored = "int64[2] once = {1, 1}, int64[2] again = {1, 1}, int64[2] twice = {1, 2}"
    proto = parse(f"net (float[2, 6] x) => (v39) <{stored}> {{ {' '.join(lines)} }}")
    model = load(proto.SerializeToString())
    del proto.graph.output[:]
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in values[1:])
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    for name, array in zip(values[1:], session.run(None, {"x": np.ones((2, 6), "f")}), strict=True):
        assert model.types.fast().of(model.value(name)).shape == array.shape
