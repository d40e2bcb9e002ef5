"""Live objects, and the SavedModels made of them, against TensorFlow's own account."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.framework import op_def_registry

from graphview import GraphView, ModelError, load
from graphview.readers.tensorflow.ports import describe, known_operators
from graphview.scene.weights import Weights, parameter_count

SPEC = tf.TensorSpec([None, 4])


class Looper(tf.Module):
    def __init__(self):
        super().__init__(name="looper")
        self.w = tf.Variable(np.arange(16, dtype="float32").reshape(4, 4), name="w")
        self.b = tf.Variable(tf.zeros(4), name="b")

    @tf.function(autograph=False)
    def dense(self, x):
        with tf.name_scope("affine"):
            return tf.tanh(x @ self.w + self.b)

    @tf.function(input_signature=[SPEC], autograph=False)
    def __call__(self, x):
        _, x = tf.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, self.dense(x)), (0, x))
        return {"state": x}

    @tf.function(input_signature=[SPEC, tf.TensorSpec([], tf.int32)], autograph=False)
    def choose(self, x, mode):
        x = tf.cond(mode > 0, lambda: tf.abs(x), lambda: -x)
        return tf.switch_case(mode, [lambda: tf.exp(x), lambda: tf.sin(x), lambda: x + self.b])


@pytest.fixture(scope="module")
def looper():
    return Looper()


@pytest.fixture(scope="module")
def saved(looper, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved model")
    signatures = {"serving_default": looper.__call__, "choose": looper.choose}
    tf.saved_model.save(looper, str(folder), signatures)
    return folder


def parameters(model):
    return parameter_count(Weights().of_graph(model.main))


def operators(graph_def):
    bodies = (node for function in graph_def.library.function for node in function.node_def)
    return Counter(node.op for node in (*graph_def.node, *bodies))


def test_a_call_inside_a_loop_agrees_with_tensorflow(looper):
    concrete = looper.__call__.get_concrete_function()
    view = GraphView(looper.__call__)
    model = view.model
    assert Counter(node.op for node in model.nodes()) == operators(concrete.graph.as_graph_def())
    assert parameters(model) == sum(int(tf.size(v)) for v in looper.variables)
    np.testing.assert_array_equal(model.value("w:0").numpy(), looper.w.numpy())

    (loop,) = model.find(op="While")
    assert list(loop.bodies) == ["cond", "body"]
    (call,) = [node for node in loop.bodies["body"].nodes if node.bodies]
    assert call.title == "dense"
    inner = looper.dense.get_concrete_function(SPEC).graph
    for ours, theirs in ((model.main, concrete.graph), (call.bodies["f"], inner)):
        for tensor in (t for op in theirs.get_operations() for t in op.outputs):
            if tensor.dtype != tf.resource:
                value = ours.values.get(tensor.name) or ours.values[tensor.op.name]
                assert (value.dtype, value.shape) == (tensor.dtype.name, tuple(tensor.shape))
    view.expand_all()
    assert [box.shapes for box in view.boxes() if box.label == "Tanh"] == [((None, 4),)]


def test_branches_are_bound_past_their_condition(looper):
    model = load(looper, signature="choose")
    choice, case = (node for node in model.main.nodes if node.bodies)
    assert list(choice.bodies) == ["then_branch", "else_branch"]
    assert choice.bodies["then_branch"].nodes[0].op == "Abs"
    assert [body.nodes[0].op for body in case.bodies.values()][:2] == ["Exp", "Sin"]
    assert case.bindings["branches[2]"].arguments == (1, 2)


@pytest.mark.parametrize("make", [lambda s: np.ones(s, "float32"), tf.ones, tf.TensorSpec])
def test_inputs_of_every_kind(make):
    function = tf.function(lambda a, b: a @ b, autograph=False)
    a, b = make([2, 3]), make([3, 5])
    for inputs in ((a, b), [a, b], {"b": b, "a": a}):
        assert load(function, inputs=inputs).main.outputs[0].shape == (2, 5)
    assert load(function).main.outputs[0].shape == (2, 5)


def test_a_function_that_cannot_be_traced_says_what_to_pass():
    function = tf.function(lambda a: a @ a, autograph=False)
    with pytest.raises(ModelError, match="inputs="):
        load(function)
    with pytest.raises(ModelError, match=r"(?s)cannot be traced.*Dimensions must be equal"):
        load(function, inputs=tf.ones([2, 3]))
    with pytest.raises(ModelError, match="no __call__"):
        load(tf.Module())


def test_a_plain_module_is_traced():
    class Scale(tf.Module):
        def __init__(self):
            self.factor = tf.Variable([1.0, 2.0, 3.0, 4.0])

        def __call__(self, x):
            return x * self.factor + tf.ones([4])

    assert parameters(load(Scale(), inputs=SPEC)) == 4


def test_constants_are_the_weights_of_a_frozen_graph():
    frozen = tf.function(lambda x: x @ tf.ones([4, 3]) * 2.0, autograph=False)
    assert parameters(load(frozen, inputs=SPEC)) == 12


def test_a_saved_model_leads_with_its_signature(saved):
    proto = saved_model_pb2.SavedModel.FromString((saved / "saved_model.pb").read_bytes())
    text = text_format.MessageToBytes(proto)
    for source in (saved, saved / "saved_model.pb", proto.SerializeToString(), text):
        model = load(source)
        assert Counter(n.op for n in model.nodes()) == operators(proto.meta_graphs[0].graph_def)
        assert [value.producer.title for value in model.main.inputs] == ["x"]
        assert [(value.name, value.shape) for value in model.main.outputs] == [("state", (None, 4))]
        assert (model.value("w:0").shape, parameters(model)) == ((4, 4), 20)


def test_other_signatures_and_the_plumbing_can_be_reached(saved):
    def shown(**options):
        view = GraphView(saved, **options)
        view.update(saved)
        view.expand_all()
        return {box.node.op for box in view.boxes() if box.node}

    assert not {"SaveV2", "Sin"} & shown()
    assert "Sin" in shown(signature="choose")
    assert {"SaveV2", "RestoreV2"} <= shown(signature="*")
    with pytest.raises(ModelError, match="'choose', 'serving_default'"):
        load(saved, signature="nope")
    assert parameters(load(saved, signature="__call__")) == 20


def test_a_loaded_saved_model(saved, looper):
    loaded = tf.saved_model.load(str(saved))
    for source in (loaded, loaded.signatures["serving_default"], loaded.__call__):
        model = load(source)
        assert parameters(model) == 20
        np.testing.assert_array_equal(model.value("w:0").numpy(), looper.w.numpy())


def test_opening_a_file_imports_no_framework(saved):
    code = "import sys, graphview; graphview.load(sys.argv[1]); print('tensorflow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, saved], text=True) == "False\n"


def test_a_checkpoint_is_refused(looper, tmp_path):
    tf.train.Checkpoint(w=looper.w).save(str(tmp_path / "weights"))
    for path in (tmp_path, *tmp_path.iterdir()):
        with pytest.raises(ModelError, match="weights but no graph"):
            load(path)


def test_a_tf1_training_graph(tmp_path):
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 4], "x")
        w = v1.get_variable("dense/w", [4, 3], use_resource=False)
        v1.train.AdamOptimizer().minimize(tf.reduce_sum(x @ w), v1.train.create_global_step())
        v1.global_variables_initializer()
        meta = v1.train.Saver().export_meta_graph(str(tmp_path / "model.meta"))
    for source in (graph, graph.as_graph_def(), meta, tmp_path / "model.meta"):
        view = GraphView(source, tensors=True)
        view.expand_all()
        assert len(view.model.nodes()) == len(graph.get_operations())
        assert parameters(view.model) == 12


def test_inferred_shapes_are_tensorflows():
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [None, 17, 12, 3])
        x = tf.nn.conv2d(x, tf.ones([3, 2, 3, 4]), [2, 1], "VALID")
        x = tf.nn.depthwise_conv2d(x, tf.ones([3, 3, 4, 2]), [1, 1, 1, 1], "SAME")
        x = tf.nn.max_pool2d(tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]]), 3, 2, "SAME")
        x = tf.concat([x, *tf.split(x, 2, -1)], 3) + tf.ones([6, 1, 1])
        x = tf.reduce_mean(tf.transpose(x, [0, 3, 1, 2]), [-1], keepdims=True)
        x = tf.stack([tf.squeeze(x, [3])] * 2, 1)
        x = tf.matmul(tf.reshape(x, [-1, 6]), tf.ones([5, 6]), transpose_b=True)
        tf.argmax(tf.gather(tf.expand_dims(x, -1), [[0, 1]], axis=1), 1)
    model = load(graph.as_graph_def())
    for tensor in (t for op in graph.get_operations() for t in op.outputs):
        value = model.value(tensor.name)
        assert (value.dtype, value.shape) == (tensor.dtype.name, tuple(tensor.shape)), tensor


@pytest.mark.parametrize(
    "dtype",
    ["float16", "bfloat16", "float32", "float64", "complex64", "int8", "uint16", "uint64", "bool"],
)
def test_constants_decode_as_tensorflow_decodes_them(dtype):
    with tf.Graph().as_default() as graph:
        kind = tf.as_dtype(dtype).as_numpy_dtype
        for values, shape in ((1, ()), (1, (2, 3)), ([0, 1], (5,)), ([1, 0, 1, 1], (2, 2))):
            tf.constant(np.resize(values, shape).astype(kind))
            tf.compat.v1.constant(np.array(values).astype(kind).tolist(), dtype, shape)
    graph_def = graph.as_graph_def()
    for ours, theirs in zip(load(graph_def).nodes(), graph_def.node, strict=True):
        expected = tf.make_ndarray(theirs.attr["value"].tensor)
        np.testing.assert_array_equal(ours.outputs[0].numpy(), expected, strict=True)


def test_the_table_of_ports_is_tensorflows():
    table = known_operators()
    defined = {op: describe(found) for op in table if (found := op_def_registry.get(op))}
    assert len(defined) > 1000
    assert defined == {op: table[op] for op in defined}
