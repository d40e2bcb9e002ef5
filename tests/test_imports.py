"""A user pays only for the libraries that their model needs. Each test has a process of its own."""

import subprocess
import sys
from importlib.util import find_spec

import onnx
import pytest
from support.sample_models import two_blocks

ONNX = {"onnx", "google.protobuf", "ml_dtypes"}
SYMBOLIC = {"onnx_ir", "onnx_shape_inference", "sympy"}
FRAMEWORKS = {
    *("torch", "tensorflow", "tensorboard", "keras", "tf_keras", "jax", "h5py"),
    *("coremltools", "tflite", "ai_edge_litert", "onnxruntime"),
    *("transformers", "huggingface_hub", "flax", "equinox"),
}


def imported_by(code, *arguments):
    report = "\nimport sys; print(*sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", code + report, *arguments], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return set(result.stdout.split())


def test_importing_loads_no_library_of_any_format():
    modules = imported_by("from graphview import *; import graphview.cli")
    assert "graphview.widget" in modules
    assert modules & (ONNX | SYMBOLIC | FRAMEWORKS) == set()


def test_the_first_shapes_of_an_onnx_file_need_only_onnx(tmp_path):
    onnx.save(two_blocks(), tmp_path / "m.onnx")
    code = "import graphview, sys; graphview.load(sys.argv[1]).types.fast()"
    modules = imported_by(code, tmp_path / "m.onnx")
    assert "onnx" in modules
    assert modules & (SYMBOLIC | FRAMEWORKS) == set()
    assert not any(name.startswith("graphview.editing.onnx") for name in modules)


PYTORCH_SESSION = """
import sys, torch, graphview
from torch import nn

model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten()).eval()
x = torch.ones(1, 3, 8, 8)
view = graphview.GraphView(model, inputs=x)
view._repr_mimebundle_()
view.expand_all()
(output,) = view.run(x).outputs.values()
assert torch.allclose(torch.tensor(output), model(x), atol=1e-5)
view.run()
view.color_by("time")
view.color_by("flops")
assert graphview.cost(view.model).flops
for suffix in ("html", "svg", "dot"):
    view.save(f"{sys.argv[1]}/view.{suffix}", **({"weights": True} if suffix == "html" else {}))
for needs_onnx in (
    lambda: view.save(f"{sys.argv[1]}/model.onnx"),
    lambda: view.extract(view.model.nodes()[0]),
    lambda: view.edit.undo(),
    lambda: graphview.optimize(view.model),
):
    try:
        needs_onnx()
    except graphview.ModelError as error:
        assert "Export it to ONNX" in str(error), error
    else:
        raise AssertionError("not refused")
"""


@pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")
def test_working_with_a_pytorch_model_loads_no_other_library(tmp_path):
    modules = imported_by(PYTORCH_SESSION, tmp_path)
    # PyTorch's own export imports SymPy.
    assert modules & (ONNX | SYMBOLIC | FRAMEWORKS) - {"sympy"} == {"torch"}
