"""The samples are dumps that nncase 2.11 wrote for small models with random weights."""

import random
import re
from collections import Counter
from pathlib import Path

import pytest

from graphview import GraphView, ModelError, compare, load

SAMPLES = Path(__file__).parent / "samples"
WRAPPER = """%main = fn(%x: f32[4]): // (f32[4]) -> f32[2]
{
  %f = prim_wrapper(f32[4]): // (f32[4]) -> f32[2] {
    T.PrimFunc("Tile", T.Buffer(ddrIf, f32), T.Buffer(ddrOf, f32)).Body(
      I.END(rs: x0)
    )
  }
  %g = fusion<k230>(%v: f32[2]): // (f32[2]) -> f32[2]
  {
  ...
  }
  %0 = %f(%x): // f32[2]
  %1 = %g(%0): // f32[2]
}
"""


def function(*lines):
    return "\n".join(["%main = fn(%x: f32[2]): // (f32[2]) -> f32[2]", "{", *lines, "}"])


def wiring(model):
    def end(value):
        return value and (value.producer.op if value.producer else value.role)

    return Counter(
        (node.op, node.title, node.spec.input_names, *map(end, node.inputs))
        for node in model.nodes()
    )


@pytest.mark.parametrize("path", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_reads_every_call_however_the_file_is_saved(path, tmp_path):
    text = path.read_text()
    model = load(path)
    calls = [node for node in model.nodes() if node.op not in ("tuple", "marker", "if")]
    assert len(calls) == len(re.findall(r"%\d+ = (?!const)%?\w+\(|<td>Call<", text))
    saved = tmp_path / f"my dump{path.suffix.upper()}"
    saved.write_text(text, "utf-8-sig", newline="\r\n")
    assert wiring(load(saved)) == wiring(model)


def test_constants_markers_and_argument_names():
    model = load(SAMPLES / "conv_markers.il")
    conv = model.find(op="Conv2D")[0]
    arguments = dict(zip(conv.spec.input_names, conv.inputs, strict=True))
    assert conv.attrs == {"PadMode": "Constant"}
    assert (conv.outputs[0].dtype, conv.outputs[0].shape) == ("float32", (1, 8, 16, 16))
    assert arguments["padding"].numpy().tolist() == [[1, 1], [1, 1]]
    assert arguments["fused_clamp"].numpy().tolist() == [0, float("inf")]
    assert (arguments["bias"].role, arguments["fused_clamp"].role) == ("weight", "constant")
    assert arguments["weights"].producer.title == "range [-0.24, 0.231]"


def test_dot_gives_the_same_graph_as_the_il():
    assert wiring(load(SAMPLES / "conv_markers.dot")) == wiring(load(SAMPLES / "conv_markers.il"))


@pytest.mark.parametrize("suffix", ["dot", "DOT"])
def test_dot_opens_a_body_from_the_file_beside_it(tmp_path, suffix):
    for name, target in (("main", "fused"), ("main_fused", "Relu()")):
        (tmp_path / f"{name}.{suffix}").write_text(
            r'digraph { "\"0\"" [label=x_1] "\"1\"" [label=<<table><tr><td>Call</td>'
            f'<td>{target}</td><td port="P0">x</td></tr></table>>]'
            r' "\"0\"" -> "\"1\"":P0 }'
        )
    (call,) = load(tmp_path / f"main.{suffix}").main.nodes
    assert [node.op for node in call.bodies["body"].nodes] == ["Relu"]


def test_fusions_that_share_a_name_are_told_apart():
    for call in load(SAMPLES / "k230_fusions.il").find(op="Fusion"):
        body = call.bodies["body"]
        assert body.inputs[0].shape == call.inputs[0].shape
        assert body.outputs[0].shape == call.outputs[0].shape
    definitions = [
        f"%f = fusion<a>(%v: f32[2])\n{{\n%0 = {op}(%v)\n}}" for op in ("Relu", "Sigmoid")
    ]
    calls = load(function(*definitions, "%0 = %f(%x)", "%1 = %f(%0)")).main.nodes
    assert [call.bodies["body"].nodes[0].op for call in calls] == ["Sigmoid", "Relu"]


def test_what_both_branches_read_comes_before_the_if():
    model = load(SAMPLES / "attn_if.il")
    outer = next(node for node in model.main.nodes if node.op == "if")
    assert [node.op for node in outer.outputs[0].consumers] == ["Require"]
    inner = outer.bodies["else"].outputs[0].producer
    first, second = (node.bodies["then"].outputs[0].producer for node in (outer, inner))
    assert first.inputs[2] is second.inputs[2]
    assert first.inputs[2].graph is model.main
    assert inner.bodies["else"].nodes[0].attrs == {"message": "input dim large than limit"}


def test_wrappers_open_and_omitted_bodies_do_not():
    model = load(WRAPPER)
    wrapper, omitted = model.main.nodes
    assert wrapper.spec.input_names == ("ddrIf",)
    assert "I.END" in wrapper.parts.nodes[0].attrs["script"]
    assert not omitted.bodies
    assert model.warnings == ("The dump leaves out the body of g.",)


def test_a_comparison_finds_the_fusions():
    changes = compare(SAMPLES / "attn_before_fusion.il", SAMPLES / "attn_after_fusion.il")
    assert [sorted(old.op for old in replaced) for _, replaced in changes.fused] == [
        ["Binary", "MatMul", "MatMul", "MatMul", "Transpose"],
        ["Binary", "MatMul", "MatMul", "MatMul"],
    ]
    assert not changes.removed


def test_a_folder_steps_through_the_passes_that_changed_something(tmp_path):
    for place, sample in {
        "2_Bucket/0_Idle/main/Start_main.il": "attn_before_fusion",
        "2_Bucket/0_Idle/main/End_main.il": "attn_before_fusion",
        "2_Bucket/7_Merge/main/End_main.il": "attn_after_fusion",
        "10_Last/0_Simplify/End/main.il": "attn_if",
    }.items():
        (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / place).write_bytes((SAMPLES / f"{sample}.il").read_bytes())
    view = GraphView(tmp_path)
    assert len(view.model.nodes()) == 10
    view.version = 1
    assert len(view.model.find(op="Fusion")) == 2
    assert len(load(tmp_path).find(op="if")) == 4


@pytest.mark.parametrize("line", ["%1 = Relu(%7)", "%1 = Relu(%0", "%1 Relu(%0)", "} else {"])
def test_a_syntax_error_has_its_line(line):
    with pytest.raises(ModelError, match="line 4:"):
        load(function("%0 = Relu(%x)", line))


def test_nesting_is_limited():
    chain = [f"%f{i + 1} = fn(%v)\n{{\n%0 = %f{i}(%v)\n}}" for i in range(500)]
    for lines in (["if(%x) {"] * 500, ["%f = fn()\n{"] * 500, chain):
        with pytest.raises(ModelError, match="limit of 100"):
            load(function(*lines))


def test_damage_gives_a_model_or_a_model_error():
    rng = random.Random(0)
    originals = [path.read_bytes() for path in sorted(SAMPLES.iterdir())] + [WRAPPER.encode()]
    refused = 0
    for _ in range(400):
        data = rng.choice(originals)
        at, other = rng.randrange(len(data)), rng.randrange(len(data))
        patch = rng.choice([b"", rng.randbytes(1), data[other : other + rng.randrange(40)]])
        try:
            load(data[:at] + patch + data[at + rng.choice([0, 1, 9, 99]) :], format="nncase")
        except ModelError:
            refused += 1
    assert 100 < refused < 400
