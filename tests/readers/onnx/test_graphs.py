import random

import pytest
from onnx import TensorProto, defs, helper
from support.onnx_text import control_flow, parse

from graphview.ir import Binding, ModelError
from graphview.readers import load
from graphview.readers.common import limits


def test_bodies_bindings_and_captures():
    model = load(control_flow())
    assert model.warnings == ()
    branch, loop, scan = (model.find(op=op)[0] for op in ("If", "Loop", "Scan"))
    assert list(branch.bodies) == ["then_branch", "else_branch"]
    assert branch.bodies["then_branch"].nodes[0].inputs == (model.value("wide"),)
    assert branch.bindings["then_branch"] == Binding((), (0,))
    assert loop.bindings["body"] == Binding((None, None, 2, 3), (1, 2, 3), ((0, 1), (1, 2), (2, 3)))
    assert scan.bindings["body"] == Binding((0, 1), (0, 1), ((0, 0),))
    assert loop.bodies["body"].kind == "loop"
    first, second = model.find(op="Twice")
    assert first.bodies["body"] is second.bodies["body"]


def test_overloads_have_their_own_bodies():
    proto = parse(
        "net (float[2] x) => (float[2] z) { y = local.F(x) z = local.F(y) }",
        "F (a) => (b) { b = Tanh(a) }",
        "F (a) => (b) { b = Sign(a) }",
    )
    proto.functions[1].overload = proto.graph.node[0].overload = "hard"
    assert [n.bodies["body"].nodes[0].op for n in load(proto).main.nodes] == ["Sign", "Tanh"]


def test_omitted_ports_keep_their_positions_and_attributes_are_plain():
    graph = """net (float[2,3] x, float[3] s) => (float[2,3] z) {
        y, "", d = LayerNormalization <epsilon = 1e-5> (x, s)
        z = Clip(y, "", d) }"""
    norm, clip = load(parse(graph)).nodes()
    assert (norm.omitted_outputs, [v.name for v in norm.outputs]) == ((1,), ["y", "d"])
    assert norm.attrs == {"epsilon": 1e-5}
    assert (clip.inputs[1], clip.spec.input_names[2]) == (None, "max")
    assert "`epsilon`" in norm.spec.doc()


@pytest.mark.parametrize(
    ("nodes", "warning"),
    [
        ("z = Relu(y) y = Neg(x)", "onnx.checker"),
        ("z = Relu(y) y = Neg(z)", "its own result"),
        ("z = Relu(x) y = Neg(ghost)", "'ghost'"),
        ("z = Relu(x) y = NoSuchOperator(x)", "NoSuchOperator"),
        ("z = Relu(x) y = Conv(x)", "onnx.checker"),
        ("z = Relu(x) y = local.Self(x)", "calls itself"),
    ],
)
def test_invalid_models_load_with_a_warning(nodes, warning):
    functions = ["Self (a) => (b) { b = local.Self(a) }"] if "Self" in nodes else []
    model = load(parse(f"net (float[2] x) => (float[2] z) {{ {nodes} }}", *functions))
    assert any(warning in text for text in model.warnings)
    assert model.main.nodes[0].op == "Relu"
    assert model.value("z").shape == (2,)


def test_every_standard_operator_names_its_ports():
    proto = parse("net (float[2] x) => (float[2] y) { y = com.microsoft.BiasGelu(x, x) }")
    proto.opset_import[0].version = defs.onnx_opset_version()
    schemas = [s for s in defs.get_all_schemas() if not s.domain and s.inputs]
    proto.graph.node.extend(helper.make_node(s.name, [], [s.name]) for s in schemas)
    nodes = load(proto).nodes()
    assert all(node.spec.input_names for node in nodes)
    assert (nodes[0].spec.category, nodes[0].spec.meaning) == ("activation", "gelu")


def scopes_of(*names):
    proto = parse("net (float[2] v0) => (float[2] v1) {}", "F (a) => (b) { b = Neg(a) }")
    for i, name in enumerate(names):
        op, domain = ("F", "local") if name.endswith("/F") else ("Relu", "")
        proto.graph.node.append(helper.make_node(op, [f"v{i}"], [f"v{i + 1}"], name, domain=domain))
    return ["/".join(node.scope) for node in load(proto).main.nodes]


def test_scopes_from_names():
    assert scopes_of("/a/b.0/Relu", "a/c/Relu;x/y", "Relu_3") == ["a/b.0", "a/c", ""]
    assert scopes_of("/a/norm/Mul/LayerNormFusion/") == ["a/norm"]
    assert scopes_of("/net/stage.0/act/F", "/net/stage.1/act/F") == ["net", "net"]
    again = scopes_of("/att/q/Relu", "/att/Relu", "/att/q_1/Relu", "/att_1/Relu")
    assert again == ["att/q", "att", "att_1/q", "att_1"]


def test_scopes_classes_and_source_from_dynamo_metadata():
    proto = parse("net (float[2] x) => (float[2] y) { y = Relu(x) }")
    for key, value in {
        "name_scopes": "['', 'lm', 'lm.h.0', 'relu']",
        "class_hierarchy": "['m.Net', 'm.LM', 'm.Block', 'aten.relu.default']",
        "stack_trace": 'File "net.py", line 8, in forward\n    return self.act(x)\n'
        '  File "lib/torch/nn/activation.py", line 1, in forward\n    return F.relu(x)',
    }.items():
        proto.graph.node[0].metadata_props.add(key=f"pkg.torch.onnx.{key}", value=value)
    graph = load(proto).main
    assert graph.nodes[0].scope == ("lm", "h.0")
    assert graph.scope_classes["lm", "h.0"] == "Block"
    assert graph.nodes[0].metadata["source"] == "net.py:8"


def test_limits(monkeypatch):
    calls = [f"F{i} (a) => (b) {{ b = local.F{i + 1}(a) }}" for i in range(2000)]
    for functions in (calls, calls[::-1]):
        with pytest.raises(ModelError, match="100 levels"):
            load(parse("net (float[2] x) => (float[2] y) { y = local.F0(x) }", *functions))
    proto = parse("net (bool c) => (float[2] y) {}")
    graph = proto.graph
    for _ in range(40):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch", type=5).g
        graph.name = "inner"
    for source in (proto, proto.SerializeToString()):
        with pytest.raises(ModelError, match="30 levels"):
            load(source)
    monkeypatch.setattr(limits, "MAX_OPERATORS", 5)
    with pytest.raises(ModelError, match="5 operators"):
        load(control_flow().SerializeToString())


def test_damaged_input_is_refused_or_drawn():
    proto = control_flow()
    proto.graph.initializer.append(helper.make_tensor("w", TensorProto.FLOAT, [1100], [1] * 1100))
    whole = proto.SerializeToString()
    weights = whole.index(b"\x00\x00\x80?" * 1100)
    places = [*range(weights + 4), *range(weights + 4400, len(whole))]
    rng, refused = random.Random(0), 0
    for _ in range(400):
        data = bytearray(whole)
        for place in rng.sample(places, rng.randint(1, 3)):
            data[place] = rng.choice([rng.randrange(256), rng.randrange(20), data[place] ^ 1])
        try:
            model = load(data[: rng.choice([None] * 9 + [rng.randrange(len(data))])])
            for node in model.nodes():
                assert all(isinstance(key, str) for key in (node.op, *node.attrs, *node.metadata))
                assert all(isinstance(value.shape, tuple | None) for value in node.outputs)
            for value in model.main.values.values():
                assert not value.data or value.numpy() is not None
        except ModelError:
            refused += 1
    assert 50 < refused < 350
