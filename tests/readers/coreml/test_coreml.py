import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.hub_cache import cached

from graphview import GraphView, ModelError, load
from graphview.ir.calls import arguments, carried, results
from graphview.readers.coreml.schema import model_class

MODELS = Path(__file__).parent / "models"
PACKAGE, NETWORK = MODELS / "control_flow.mlpackage", MODELS / "control_flow.mlmodel"
SPEC = "Data/com.apple.CoreML/model.mlmodel"
WEIGHT = (0.1 * np.random.default_rng(8).standard_normal((4, 4))).astype("float32")


def spec_in(path):
    return model_class().FromString(path.read_bytes())


def test_a_program_has_typed_named_arguments_and_blocks():
    model = load(PACKAGE)
    assert len(model.nodes()) == 42
    (linear,) = model.find("linear")
    assert linear.spec.input_names == ("x", "weight", "bias")
    assert (linear.outputs[0].dtype, linear.outputs[0].shape) == ("float16", (1, 4))
    np.testing.assert_array_equal(linear.inputs[1].numpy(), WEIGHT.astype("float16"))
    assert model.find("softmax")[0].attrs["axis"] == -1
    assert list(model.find("cond")[0].bodies) == ["true", "false"]
    (loop,) = model.find("while_loop")
    assert len(carried(loop, "body")) == 2
    assert not results(loop, "cond")


def test_a_blob_written_twice_is_two_values():
    model = load(NETWORK.read_bytes())
    assert len(model.nodes()) == 19
    np.testing.assert_array_equal(model.value("hidden.weights").numpy(), WEIGHT)
    (branch,), (loop,) = model.find("branch"), model.find("loop")
    for role, name in (("if", "relu_0_ret_copy"), ("else", "mul_0_ret_copy")):
        assert [value.producer.name for value in results(branch, role).values()] == [name]
    first = [value.producer.name for value in arguments(loop, "body").values()]
    assert first == ["loop_0_input_copy", "loop_1_input_copy"]
    assert [(a.name, b.name) for a, b in carried(loop, "body")] == [
        ("loop_0",) * 2,
        ("loop_1",) * 2,
    ]
    assert model.find("softmaxND")[0].inputs[0].producer is loop


def test_a_pipeline_opens_its_classifier_and_keeps_other_models_closed():
    network, spec = spec_in(NETWORK), model_class()()
    spec.specificationVersion = 4
    spec.description.input.extend(network.description.input)
    spec.description.output.add(name="label").type.stringType.SetInParent()
    scaler, classifier = (spec.pipelineClassifier.pipeline.models.add() for _ in range(2))
    scaler.scaler.scaleValue.append(2)
    scaler.description.input.add(name="x")
    scaler.description.output.add(name="x")
    classifier.description.CopyFrom(spec.description)
    classifier.description.predictedFeatureName = "label"
    classifier.neuralNetworkClassifier.layers.extend(network.neuralNetwork.layers)
    classifier.neuralNetworkClassifier.stringClassLabels.vector.extend("abcd")
    model = GraphView(spec.SerializeToString()).model
    first, second = model.main.nodes
    assert (first.op, dict(first.attrs), dict(first.bodies)) == ("scaler", {"scaleValue": [2]}, {})
    assert second.inputs[0].producer is first
    assert model.find("classify")[0].inputs[0].producer.op == "softmaxND"


def test_the_padding_of_packed_weights_is_no_parameter():
    spec = spec_in(NETWORK)
    dense = spec.neuralNetwork.layers[0].innerProduct
    dense.outputChannels = 3
    dense.bias.Clear()
    dense.bias.rawValue, dense.bias.quantization.numberOfBits = b"\x12\xf0", 4
    assert load(spec.SerializeToString()).value("hidden.bias").numpy().tolist() == [1, 2, 15]


def test_signature_chooses_a_function():
    spec = spec_in(PACKAGE / SPEC)
    spec.mlProgram.functions["other"].CopyFrom(spec.mlProgram.functions["main"])
    spec.description.defaultFunctionName = "other"
    data = spec.SerializeToString()
    assert [load(data, signature=name).main.name for name in (None, "main")] == ["other", "main"]
    with pytest.raises(ModelError, match="'main', 'other'"):
        load(data, signature="absent")


def test_weights_are_read_only_from_inside_the_package(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "my model.MLPACKAGE")
    weights = (package / SPEC).parent / "weights" / "weight.bin"
    weights.symlink_to(weights.rename(tmp_path / "outside.bin"))
    model = load(package)
    assert "outside the package" in model.warnings[0]
    with pytest.raises(ModelError, match="outside the package"):
        model.find("linear")[0].inputs[1].numpy()


@pytest.mark.parametrize("shared", [False, True])
def test_a_package_in_the_hugging_face_cache_has_its_weights(tmp_path, shared):
    package = cached(MODELS, tmp_path, shared=shared)[0] / PACKAGE.name
    for model in (load(package), load(package / SPEC)):
        assert model.warnings == ()
        weight = model.find("linear")[0].inputs[1].numpy()
        np.testing.assert_array_equal(weight, WEIGHT.astype("float16"))


@pytest.mark.parametrize("path", [NETWORK, PACKAGE / SPEC])
def test_damage_gives_a_model_or_a_model_error(path):
    rng, refused = random.Random(0), 0
    for _ in range(150):
        data = bytearray(path.read_bytes())
        data[rng.randrange(len(data))] = rng.randrange(256)
        try:
            model = load(
                data[: rng.choice([None, None, rng.randrange(len(data))])], format="coreml"
            )
            GraphView(model).expand_all()
            for node in model.nodes():
                dict(node.attrs)
                for value in node.inputs:
                    if value and value.data and value.data.in_memory:
                        value.numpy()
        except ModelError:
            refused += 1
    assert 50 < refused < 150


LIVE = """
import sys, numpy as np, graphview
graphview.load(sys.argv[1])
assert not {"coremltools", "tensorflow", "torch"} & set(sys.modules)
sys.modules.update(dict.fromkeys(["tensorflow", "torch", "transformers", "sklearn", "torchao"]))
import coremltools as ct
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil.scope import ScopeInfo, ScopeSource
weight = np.arange(16, dtype="float32").reshape(4, 4)

@mb.program(input_specs=[mb.TensorSpec(shape=(1, 4))])
def program(x):
    with mb.scope(ScopeInfo(source=ScopeSource.TORCHSCRIPT_MODULE_NAME, data=["head", "y"])):
        y = mb.linear(x=x, weight=weight)
    positive = mb.greater(x=mb.reduce_sum(x=y), y=0.0)
    return mb.cond(pred=positive, _true_fn=lambda: mb.relu(x=y), _false_fn=lambda: mb.tanh(x=y))

def check(source):
    model = graphview.GraphView(source).model
    (linear,) = model.find("linear")
    assert linear.scope == ("head",), linear.scope
    assert linear.outputs[0].shape == (1, 4)
    assert (linear.inputs[1].numpy() == weight).all()
    assert model.find("tanh")[0].graph is model.find("cond")[0].bodies["false"]

check(program)
check(ct.convert(program, convert_to="mlprogram", skip_model_load=True))
assert len(graphview.load(ct.utils.load_spec(sys.argv[2])).nodes()) == 19
"""


def test_files_import_no_framework_and_live_objects_open():
    run = subprocess.run([sys.executable, "-c", LIVE, PACKAGE, NETWORK], capture_output=True)
    assert run.returncode == 0, run.stderr.decode()[-2000:]
