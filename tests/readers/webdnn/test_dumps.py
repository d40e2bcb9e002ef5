"""The samples are WebDNN 1.2.11's dumps of a small network with random weights."""

import random
from pathlib import Path

import pytest

from graphview import GraphView, ModelError, load

SAMPLES = Path(__file__).parent / "samples"
TEXT = (SAMPLES / "webgl.dot").read_text()


def facts(model):
    nodes = [(n.name, n.op, dict(n.attrs), [v.name for v in n.inputs]) for n in model.nodes()]
    return nodes, [(v.name, v.shape, v.role, dict(v.attrs)) for v in model.main.values.values()]


def test_variables_keep_their_facts_and_roles():
    model = load(SAMPLES / "webgl.dot")
    assert (len(model.nodes()), len(model.main.values)) == (17, 22)
    assert [v.name for v in model.main.inputs + model.main.outputs] == ["Variable11", "Variable21"]
    kernel = model.value("ConstantVariable9")
    assert (kernel.role, kernel.shape) == ("weight", (8, 3, 3, 4))
    assert kernel.attrs == {
        "Order": "[C, KH, KW, ?8]",
        "TextureShape": (8, 36),
        "ChannelMode": "RGBA",
    }
    assert model.value("Variable35").attrs == {"Order": "[N, C]", "ChannelMode": "R"}
    assert model.find("Im2Col")[0].attrs["ksize"] == (3, 3)
    assert model.find("Sum")[0].attrs == {"axis": "C"}


def test_ports_go_by_name_and_not_by_line():
    (add,) = load(TEXT).find(name="ElementwiseAdd2")
    assert [value.name for value in add.inputs] == ["Variable24", "ConstantVariable5"]


def test_every_variable_can_have_a_box():
    labels = {box.label for box in GraphView(TEXT, tensors=True, depth=9).boxes()}
    assert labels >= set(load(TEXT).main.values)


def test_placeholders_are_symbolic():
    model = load(TEXT.replace("(1, 32, 32, 4)", "(<N>, (<H> + 2) // 2, 32, 4)"))
    assert model.main.inputs[0].shape == ("N", "(H + 2) // 2", 32, 4)


def test_a_fused_operator_says_why_it_stays_closed():
    model = load(SAMPLES / "wasm_fused.dot")
    assert not model.find("FusedElementwise")[0].bodies
    assert "live graph" in model.warnings[0]


def test_a_file_saved_on_windows(tmp_path):
    path = tmp_path / "my graph.DOT"
    path.write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    assert facts(load(path)) == facts(load(TEXT))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('[label="im"]', '[label "im"]', "expected '='"),
        ('[label="im"]', "", "no label"),
        ('-> op_Im2Col0 [label="im"]', "-> op_Absent", "neither an operator"),
        ('-> op_Tensordot0 [label="B"]', '-> op_Tensordot0 [label="A"]', "share a name"),
    ],
)
def test_faults_name_their_line(old, new, cause):
    line = TEXT[: TEXT.index(old)].count("\n") + 1
    with pytest.raises(ModelError, match=f"line {line}: .*{cause}"):
        load(TEXT.replace(old, new, 1))


def test_a_cycle_is_refused():
    with pytest.raises(ModelError, match="its own result"):
        load(TEXT[:-1] + 'var_139736970067088 -> op_Im2Col0 [label="x"]}')


def test_damage_is_refused_or_drawn():
    rng, refused = random.Random(0), 0
    data = (SAMPLES / "wasm_fused.dot").read_bytes()
    for _ in range(200):
        at = rng.randrange(len(data))
        patch = rng.choice([b"", rng.randbytes(1), data[rng.randrange(len(data)) :][:30]])
        try:
            GraphView(data[:at] + patch + data[at + rng.choice([0, 1, 8, 60, 9999]) :]).close()
        except ModelError:
            refused += 1
    assert 50 < refused < 200
