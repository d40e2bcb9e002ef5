"""An edit is refused exactly when ONNX Runtime could not run its result."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from support.onnx_text import parse

from graphview import EditError, GraphView

# An operator with its attributes, and the shapes of inputs that it accepts.
OPERATORS = [
    ("Conv", {"group": 2}, [(1, 4, 5, 5), (6, 2, 3, 3), (6,)]),
    ("Conv", {"kernel_shape": [3], "dilations": [2]}, [(1, 3, 5), (2, 3, 3)]),
    ("ConvTranspose", {"group": 2}, [(1, 4, 3), (4, 3, 2), (6,)]),
    ("Gemm", {"transB": 1}, [(3, 4), (5, 4), (5,)]),
    ("InstanceNormalization", {}, [(1, 3, 4), (3,), (3,)]),
    ("LayerNormalization", {}, [(3, 4), (4,), (4,)]),
    ("PRelu", {}, [(1, 3, 4), (3, 1)]),
    ("GRU", {"hidden_size": 3}, [(5, 3, 4), (1, 9, 4), (1, 9, 3), (1, 18)]),
    ("LSTM", {"hidden_size": 3}, [(5, 3, 4), (1, 12, 4), (1, 12, 3)]),
    ("DepthToSpace", {"blocksize": 2}, [(1, 4, 3, 3)]),
    ("SpaceToDepth", {"blocksize": 2}, [(1, 3, 4, 4)]),
    ("Einsum", {"equation": "ij,jk->ik"}, [(3, 4), (4, 5)]),
    ("GridSample", {}, [(1, 3, 4, 4), (1, 3, 3, 2)]),
]


def runs(proto):
    feeds = {
        info.name: np.ones([dim.dim_value for dim in info.type.tensor_type.shape.dim], "f")
        for info in proto.graph.input
    }
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
        session.run(None, feeds)
    except Exception:
        return False
    return True


def resized(shape):
    for axis, size in enumerate(shape):
        for other in {size + 1, max(size - 1, 1)} - {size}:
            yield (*shape[:axis], other, *shape[axis + 1 :])


@pytest.mark.parametrize(("op", "attributes", "shapes"), OPERATORS, ids=[o[0] for o in OPERATORS])
def test_a_connection_is_refused_if_and_only_if_it_cannot_run(op, attributes, shapes):
    names = [f"in{port}" for port in range(len(shapes))]
    offers = {f"new{port}_{s}": (port, s) for port, own in enumerate(shapes) for s in resized(own)}
    given = dict(zip(names, shapes, strict=True)) | {name: s for name, (_, s) in offers.items()}

    def build(inputs):
        graph = helper.make_graph(
            [helper.make_node(op, inputs, ["y"], "node", **attributes)],
            "net",
            [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s) for n, s in given.items()],
            [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)

    assert runs(build(names))
    view = GraphView(build(names))
    model = view.model
    for name, (port, _) in offers.items():
        draft = view._viewer.editing.history.draft()
        (objection,) = draft.objections(model.value(name), [(model.main.nodes[0], port)])
        assert runs(build([*names[:port], name, *names[port + 1 :]])) != bool(objection), name


def network(ending):
    return parse(
        f"""net (float[N,3,8,8] x, float[4,4,1,1] w2, bool c)
            => (float[?,?,?,?] y) {{
            pads = Constant <value = int64[8] {{0, 1, 0, 0, 0, 0, 0, 0}}> ()
            [first] a = Pad (x, pads)
            [relu] b = Relu (a)
            {ending} }}""",
        "Block (x, w) => (y) { y = Conv (x, w) }",
    )


@pytest.mark.parametrize(
    "ending",
    [
        "y = Conv (b, w2)",
        "y = local.Block (b, w2)",
        """y = If (c) <then_branch = yes () => (float[?,?,?,?] p) { p = Conv (b, w2) },
                       else_branch = no () => (float[?,?,?,?] q) { q = Neg (a) }>""",
        "s = Constant <value = int64[4] {0, 256, 1, 1}> () y = Reshape (b, s)",
        "i = Constant <value = int64[1] {3}> () y = Gather <axis = 1> (b, i)",
    ],
)
def test_an_operator_further_on_refuses_too(ending):
    view = GraphView(network(ending))
    for edit in (lambda: view.edit.connect("x", "relu", 0), lambda: view.edit.remove("first")):
        with pytest.raises(EditError, match=r"Further on.*(4 input channels|reshaped|range)"):
            edit()
    view.edit.remove("relu")


@pytest.mark.parametrize("group", [0, 2, 3])
def test_a_group_that_does_not_fit_is_refused(group):
    view = GraphView(network("[last] y = Conv (b, w2)"))
    with pytest.raises(EditError, match="would not work"):
        view.edit.set_attribute("last", "group", group)


def test_a_broken_model_can_be_repaired_in_steps():
    view = GraphView(network("[one] d = Conv (x, w2) [two] e = Conv (x, w2) y = Add (d, e)"))
    view.edit.connect("b", "one", 0)
    view.edit.connect("b", "two", 0)
    assert view.run().error is None
