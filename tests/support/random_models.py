"""Seeded random ONNX models with scopes, functions, branches and loops, and edits to them."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

UNARY = ["Relu", "Neg", "Tanh", "Sigmoid", "Abs"]
BINARY = ["Add", "Mul", "Sub"]
SCOPES = ["", "/a", "/a/x", "/a/y", "/b", "/b/x", "/b/x/deep", "/c.0", "/c.1"]
OPSETS = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]


def tensor_info(name, dtype=TensorProto.FLOAT, shape=("batch", 4)):
    return helper.make_tensor_value_info(name, dtype, shape)


def make_model(nodes, inputs, outputs, initializers=(), functions=()):
    """`inputs` and `outputs` are names of float [batch, 4] tensors, or whole declarations."""
    ends = [[tensor_info(v) if isinstance(v, str) else v for v in vs] for vs in (inputs, outputs)]
    graph = helper.make_graph(nodes, "main", *ends, list(initializers))
    return helper.make_model(graph, opset_imports=OPSETS, functions=functions, ir_version=10)


def weight(name, shape=(4,), fill=0.5):
    return numpy_helper.from_array(np.full(shape, fill, np.float32), name)


def _chain(rng, prefix, values, count, functions, nest):
    nodes, scope = [], ""
    for index in range(count):
        out = f"{prefix}{index}"
        scope = rng.choice(SCOPES) if rng.random() < 0.4 else scope
        name = f"{scope}/{out}_op" if rng.random() < 0.9 else None
        a, b = rng.choice(values[-4:]), rng.choice(values)
        roll = rng.random()
        if roll < 0.1:
            nodes.append(helper.make_node("Constant", [], [f"{out}_c"], value=weight("")))
            nodes.append(helper.make_node("Mul", [a, f"{out}_c"], [out], name))
        elif roll < 0.17:
            nodes.append(helper.make_node("Shape", [b], [f"{out}_s"], f"{scope}/{out}_shape"))
            nodes.append(helper.make_node("Reshape", [a, f"{out}_s"], [out], name))
        elif roll < 0.27 and functions:
            op = rng.choice(functions).name
            nodes.append(helper.make_node(op, [a, b], [out, f"{out}_2"], name, domain="local"))
            values.append(f"{out}_2")
        elif roll < 0.32 and nest:
            branches = {}
            for role in ("then_branch", "else_branch"):
                inner = list(values)
                body = _chain(rng, f"{out}_{role[0]}", inner, 3, functions, nest - 1)
                branches[role] = helper.make_graph(body, role, [], [tensor_info(inner[-1])])
            nodes.append(helper.make_node("If", ["flag"], [out], name, **branches))
        elif roll < 0.37 and nest:
            inner = [*values, f"{out}_state"]
            body = _chain(rng, f"{out}_l", inner, 3, functions, nest - 1)
            body.append(helper.make_node("Identity", [f"{out}_go"], [f"{out}_again"]))
            inputs = [
                tensor_info(f"{out}_i", TensorProto.INT64, ()),
                tensor_info(f"{out}_go", TensorProto.BOOL, ()),
                tensor_info(f"{out}_state"),
            ]
            outputs = [tensor_info(f"{out}_again", TensorProto.BOOL, ()), tensor_info(inner[-1])]
            graph = helper.make_graph(body, "body", inputs, outputs)
            nodes.append(helper.make_node("Loop", ["trips", "", a], [out], name, body=graph))
        elif roll < 0.65:
            nodes.append(helper.make_node(rng.choice(BINARY), [a, b], [out], name))
        else:
            nodes.append(helper.make_node(rng.choice(UNARY), [a], [out], name))
        values.append(out)
    return nodes


def random_model(rng, size=24, nested=True):
    """`rng` is a `random.Random`."""
    functions = []
    for index in range(2 if nested else 0):
        values = ["p", "q"]
        body = _chain(rng, "f", values, 5, functions, 0)
        outputs = [values[-1], values[-2]]
        functions.append(
            helper.make_function("local", f"Block{index}", ["p", "q"], outputs, body, OPSETS)
        )
    values = ["x", "y"]
    nodes = [helper.make_node("Add", ["x", "bias"], ["biased"], "/a/bias")]
    values.append("biased")
    nodes += _chain(rng, "t", values, size, functions, 2 if nested else 0)
    inputs = ["x", "y", tensor_info("flag", TensorProto.BOOL, ())]
    outputs = list(dict.fromkeys([values[-1], rng.choice(values[2:])]))
    constants = [weight("bias"), numpy_helper.from_array(np.array(2, np.int64), "trips")]
    return make_model(nodes, inputs, outputs, constants, functions)


def with_plumbing(proto, rng):
    """Puts copies, shape arithmetic and constants, each with several readers, into a model."""
    for function in proto.functions:
        _add_plumbing(function.node, list(function.input), [], rng)
    _add_plumbing(proto.graph.node, ["x", "y", "bias"], [], rng)
    return proto


def _add_plumbing(nodes, values, shared, rng):
    originals = [onnx.NodeProto.FromString(node.SerializeToString()) for node in nodes]
    del nodes[:]
    for node in originals:
        made, scope = f"{node.output[0]}_extra", rng.choice(SCOPES)
        roll, source = rng.random(), rng.choice(values)
        if roll < 0.15:
            nodes.append(helper.make_node("Shape", [source], [f"{made}_s"], f"{scope}/{made}_s"))
            nodes.append(helper.make_node("ConstantOfShape", [f"{made}_s"], [made]))
        elif roll < 0.3:
            nodes.append(helper.make_node("Identity", [source], [made], f"{scope}/{made}"))
        elif roll < 0.35:
            nodes.append(helper.make_node("Constant", [], [made], value=weight("")))
        elif roll < 0.45 and shared:
            nodes.append(helper.make_node("Add", rng.choices(shared, k=2), [made]))
        shared = [*shared, made] if nodes and nodes[-1].output[0] == made else shared
        for index, name in enumerate(node.input):
            if name in values and shared and rng.random() < 0.3:
                node.input[index] = rng.choice(shared[-3:])
        for body in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
            _add_plumbing(body.node, list(values), shared, rng)
            if rng.random() < 0.3:
                result = body.output[-1]
                body.node.append(helper.make_node("Identity", [result.name], [f"{result.name}_r"]))
                result.name += "_r"
        nodes.append(node)
        if node.op_type != "Shape" and not node.output[0].endswith("_again"):
            values += node.output


def edited(proto, rng):
    """A copy with one operator changed, inserted, removed, rewired or moved to another scope."""
    model = onnx.ModelProto()
    model.CopyFrom(proto)
    nodes = model.graph.node
    plain = [at for at, node in enumerate(nodes) if node.op_type in UNARY + BINARY]
    if not plain:
        return model
    at = rng.choice(plain)
    node = nodes[at]
    edit = rng.choice(["change", "insert", "remove", "rewire", "move"])
    if edit == "change":
        node.op_type = rng.choice(UNARY if node.op_type in UNARY else BINARY)
    elif edit == "insert":
        made = f"new{rng.getrandbits(40)}"
        extra = helper.make_node("Relu", [node.input[0]], [made], f"{rng.choice(SCOPES)}/{made}_op")
        node.input[0] = made
        nodes.insert(at, extra)
    elif edit == "rewire":
        node.input[0] = rng.choice(["x", "y", *(nodes[i].output[0] for i in plain if i < at)])
    elif edit == "move":
        node.name = f"{rng.choice(SCOPES)}/{node.output[0]}_op"
    else:
        gone, kept = node.output[0], node.input[0]
        del nodes[at]
        _rename(model.graph, gone, kept)
    return model


def _rename(graph, old, new):
    for output in graph.output:
        output.name = new if output.name == old else output.name
    for node in graph.node:
        node.input[:] = [new if name == old else name for name in node.input]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _rename(attribute.g, old, new)
