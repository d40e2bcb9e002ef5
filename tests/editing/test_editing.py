import random

import numpy as np
import onnx
import onnxruntime
import pytest
from support.networks import transformer
from support.random_models import random_model
from support.sample_models import counting_loop, crossed_calls, two_blocks

from graphview import EditError, GraphView, ModelError

X = np.linspace(-1, 1, 8, dtype=np.float32).reshape(2, 4) / 10


def run(model, **feeds):
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source).run(None, feeds)


def current(view):
    return view.model.native.proto()


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum(1, keepdims=True)


PROJECTED = X @ np.arange(24, dtype=np.float32).reshape(4, 6) + 0.5


def test_a_connection_changes_the_result_and_undo_restores_the_original(tmp_path):
    proto = two_blocks()
    view = GraphView(proto)
    view.edit.connect("q", "/head/Div", 0)
    view.save(tmp_path / "edited model.ONNX")
    assert run(tmp_path / "edited model.ONNX", x=X)[0] == pytest.approx(softmax(PROJECTED / 2))
    assert view.run({"x": X})["y"] == pytest.approx(softmax(PROJECTED / 2))
    assert proto == two_blocks()
    view.edit.undo()
    assert current(view) == proto
    view.edit.redo()
    assert view.model.value("q").consumers[-1].op == "Div"


@pytest.mark.parametrize(
    ("build", "edit", "reason"),
    [
        (two_blocks, lambda e: e.connect("y", "/encoder/act", 0), "cycle"),
        (two_blocks, lambda e: e.connect("x", "/encoder/project/Add", "A"), "Incompatible dim"),
        (two_blocks, lambda e: e.connect("x", "/encoder/act", 3), r"0 \(X\)"),
        (two_blocks, lambda e: e.remove("/encoder/project/MatMul"), "Incompatible dim"),
        (two_blocks, lambda e: e.set_attribute("/head/Softmax", "axis", 7), "axis"),
        (two_blocks, lambda e: e.set_attribute("/head/Softmax", "axis", "last"), "takes int"),
        (two_blocks, lambda e: e.set_attribute("/head/Softmax", "axes", 0), "are: axis"),
        (two_blocks, lambda e: e.mark_output("y"), "already"),
        (two_blocks, lambda e: e.undo(), "nothing to undo"),
        (counting_loop, lambda e: e.connect("sum", "make_step", 0), "out of scope"),
        (counting_loop, lambda e: e.connect("y", "accumulate", 1), "cycle"),
        (counting_loop, lambda e: e.connect("trips", "accumulate", 1), "int64"),
        (counting_loop, lambda e: e.remove("accumulate"), "2 inputs"),
        (crossed_calls, lambda e: e.connect("x", "left", 0), "out of scope"),
    ],
)
def test_a_refusal_gives_its_reason_and_changes_nothing(build, edit, reason):
    view = GraphView(build())
    model = view.model
    with pytest.raises(EditError, match=reason):
        edit(view.edit)
    assert view.model is model


def test_removing_bypasses_and_keeps_the_names_of_outputs():
    view = GraphView(two_blocks())
    view.edit.remove("/head/Div")
    assert view.model.find(op="Constant") == []
    view.edit.remove("/head/Softmax")
    assert view.model.main.outputs[0].name == "y"
    assert run(current(view), x=X)[0] == pytest.approx(np.maximum(PROJECTED, 0))


def test_a_whole_layer_is_bypassed_along_its_stream():
    view = GraphView(transformer(3))
    view.edit.remove("layer.1")
    assert view.run().error is None
    assert len(view.model.nodes()) == len(transformer(2).graph.node)


def test_an_attribute_and_a_new_output():
    view = GraphView(two_blocks())
    view.edit.set_attribute("/head/Softmax", "axis", 0)
    view.edit.set_attribute("/head/Softmax", "axis", None)
    view.edit.set_attribute("/head/Softmax", "axis", 0)
    view.edit.mark_output("q")
    y, q = run(current(view), x=X)
    assert (y.sum(0), q) == (pytest.approx(np.ones(6)), pytest.approx(PROJECTED))


def test_a_plain_number_takes_the_type_of_the_constant_it_replaces():
    view = GraphView(two_blocks())
    view.edit.set_attribute("/head/Constant", "value", 4)
    assert run(current(view), x=X)[0] == pytest.approx(softmax(np.maximum(PROJECTED, 0) / 4))


def test_shapes_follow_an_edit():
    view = GraphView(two_blocks())
    view.edit.connect("x", "/encoder/act", 0)
    assert view.model.value("y").shape == ("batch", 4)


@pytest.mark.parametrize("seed", range(10))
def test_accepted_edits_leave_a_valid_model_and_undo_gives_the_original(seed):
    rng = random.Random(seed)
    proto = random_model(rng, 14)
    view, accepted = GraphView(proto), 0
    for _ in range(12):
        node = rng.choice(
            [n for n in view.model.nodes() if n in view._controller.scene.nodes and n.inputs]
        )
        value = rng.choice(list(rng.choice([node.graph, view.model.main]).values.values()))
        try:
            match rng.randrange(4):
                case 0:
                    view.edit.remove(node)
                case 1:
                    view.edit.mark_output(value)
                case _:
                    view.edit.connect(value, node, rng.randrange(len(node.inputs)))
        except EditError:
            continue
        accepted += 1
        onnx.checker.check_model(current(view), full_check=True)
    assert accepted
    for _ in range(accepted):
        view.edit.undo()
    assert current(view) == proto


def test_saving_keeps_metadata_and_external_weights_even_over_the_viewed_file(tmp_path):
    proto = two_blocks()
    proto.metadata_props.add(key="licence", value="none")
    path = tmp_path / "model.onnx"
    onnx.save(proto, path, save_as_external_data=True, location="weights", size_threshold=0)
    view = GraphView(path)
    view.save(path)
    view.edit.remove("/encoder/act")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/weights").write_text("someone else's")
    for target in (path, tmp_path / "other/copy.onnx"):
        view.save(target)
        assert run(target, x=X)[0] == pytest.approx(softmax(PROJECTED / 2))
        assert onnx.load(target).metadata_props[0].key == "licence"
    assert (tmp_path / "other/weights").read_text() == "someone else's"
    view.edit.undo()
    assert view.model.value("w").numpy().sum() == 276
    assert run(view.extract("encoder"), x=X)[0] == pytest.approx(np.maximum(PROJECTED, 0))


@pytest.mark.parametrize("target", ["layer.1", "layer.2/attention"])
def test_an_extracted_part_reproduces_the_whole_models_values(target):
    view = GraphView(transformer(3))
    whole = view.run()
    part = view.extract(target)
    onnx.checker.check_model(part, full_check=True)
    assert (len(part.graph.input), len(part.graph.output)) == (2, 1)
    (result,) = run(part, **{port.name: whole[port.name] for port in part.graph.input})
    assert result == pytest.approx(whole[part.graph.output[0].name], rel=1e-4, abs=1e-4)


def test_an_extracted_part_brings_its_functions_and_captures():
    onnx.checker.check_model(GraphView(crossed_calls()).extract("second"), full_check=True)
    part = GraphView(counting_loop()).extract("repeat")
    assert {port.name for port in part.graph.input} == {"trips", "x", "step"}


def test_other_formats_are_refused(tmp_path):
    view = GraphView(
        "HloModule m\n\nENTRY e {\n  p = f32[2] parameter(0)\n  ROOT n = f32[2] negate(p)\n}\n"
    )
    for action in (
        view.edit.undo,
        lambda: view.extract("n"),
        lambda: view.save(tmp_path / "m.onnx"),
    ):
        with pytest.raises(ModelError, match="ONNX"):
            action()
