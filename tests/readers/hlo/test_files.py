"""HLO text and protos, read without their frameworks."""

import random
import subprocess
import sys

import numpy as np
import pytest
from support.hlo_modules import NESTED, SAMPLES, facts

from graphview import GraphView, ModelError, load
from graphview.readers.hlo.format import is_xla

PAIRS = [
    ("convnet.optimized.hlo", "convnet.optimized.hlo.pb"),
    ("while.hlo", "while.hlo.pb"),
    ("while.optimized.hlo", "while.optimized.hloproto.pb"),
]


def entry(*lines):
    return load("HloModule m\nENTRY e {\n" + "\n".join(lines) + "\n}")


def opened(source):
    view = GraphView(source)
    view.expand_all()
    return view


def links(view):
    names = {box.id: box.node.name if box.node else box.kind for box in view.boxes()}
    return {(names[link.source], names[link.target]) for link in view.links()}


@pytest.mark.parametrize(("text", "proto"), PAIRS)
def test_text_and_proto_agree(text, proto):
    assert facts(load(SAMPLES / text)) == facts(load((SAMPLES / proto).read_bytes()))


def test_every_fusion_opens_into_its_instructions():
    boxes = opened(SAMPLES / "convnet.optimized.hlo").boxes()
    fusions = [box for box in boxes if box.kind == "fusion"]
    assert len(fusions) == 14
    for fusion in fusions:
        inside = {node for box in boxes if box.parent == fusion.id for node in box.nodes}
        assert inside == set(fusion.node.bodies["calls"].nodes)


def test_a_loop_and_its_branches_are_wired():
    view = opened(SAMPLES / "while.optimized.hlo")
    assert {"condition", "body", "true", "false"} <= {box.label for box in view.boxes()}
    assert {
        ("tuple.9", "inputs.0"),
        ("tuple.9", "arg_tuple.1"),
        ("output", "arg_tuple.1"),
        ("cond.0", "arg_tuple.5"),
        ("tuple.6", "arg_tuple.7"),
    } <= links(view)
    assert ("cond.0", "arg_tuple.7") not in links(view)
    assert view.model.value("cond.0").declared.container == "(float32[4,8], float32[8,8])"


def test_a_reducer_opens_but_carries_no_link():
    view = opened(NESTED)
    assert {("wave", "total"), ("total", "output"), ("a", "plus"), ("b", "plus")} <= links(view)
    assert not {("wave", "a"), ("wave", "b"), ("plus", "output")} & links(view)
    assert {"x", "exp", "squash", "zero"} <= {n.name for n in view.trace("total", "upstream")}
    assert {"negate + exponential", "outer", "inner", "reduce add"} <= {
        box.label for box in view.boxes()
    }


def test_scopes_and_origins():
    (node,) = entry(
        "x = f32[] parameter(0)",
        'y = f32[] sine(x), metadata={op_name="jit(f)/jvp(a/b)/c/sin"'
        ' source_file="caf\\303\\251.py" source_line=7}',
        'z = f32[] cosine(y), metadata={op_name="jit(f)/cos"}',
    ).find(op="sine")
    assert node.scope == ("jvp(a/b)", "c")
    assert node.metadata["source"] == "café.py:7"


def test_unusual_syntax():
    model = entry(
        "b = (f32[<=4,?], token[], ()) parameter(1) // a comment with a { in it",
        'a = bf16[8,128]{1,0:T(8,128)(2,1)S(1)} parameter(0), sharding={devices=[2]<=[2]}, s="},"',
        "ROOT c = f8e4m3fn[<=4,?] novel(/*index=0*/ b#0, bf16[8,128] %a), control-predecessors={a}",
        "d = f32[] constant(1)",
    )
    assert [value.name for value in model.main.inputs] == ["a", "b"]
    (result,) = model.main.outputs
    assert (result.dtype, result.shape) == ("float8_e4m3fn", ("≤4", None))
    (first,) = result.producer.control_inputs
    assert first.attrs == {"parameter_number": 0, "sharding": "{devices=[2]<=[2]}", "s": "},"}


@pytest.mark.parametrize(
    ("constant", "expected"),
    [
        ("f32[2,2] constant({ {1, -inf}, /*i0=1*/ {-nan, 2e-3} })", [[1, -np.inf], [np.nan, 2e-3]]),
        ("pred[2] constant({true, 0})", [True, False]),
        ("c64[1] constant({(1, -2)})", [1 - 2j]),
        ("s32[0] constant({})", []),
        ("bf16[] constant(1.5)", 1.5),
    ],
)
def test_constants(constant, expected):
    value = entry(f"c = {constant}").value("c")
    np.testing.assert_allclose(value.numpy().astype(complex), expected, rtol=1e-6)


def test_an_elided_constant_has_no_data():
    with pytest.raises(ModelError, match="no data"):
        entry("c = f32[99] constant({...})").value("c").numpy()


def test_a_file_as_windows_saves_it(tmp_path):
    path = tmp_path / "my module.TXT"
    path.write_text("// dumped\n" + NESTED, encoding="utf-8-sig", newline="\r\n")
    assert facts(load(path)) == facts(load(NESTED))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("y = f32[] sine(z)", "line 4 uses 'z'"),
        ("y = f32[] sine(x#0)", "line 4 reads x#0"),
        ("x = f32[] sine(x)", "line 4 defines 'x' a second time"),
        ("y = f32[] call(x), to_apply=e", "line 4 uses 'e'"),
        ("y = f32[2] constant({1})", "line 4 has a constant"),
        ("y = f32[2 sine(x)", "line 4 has .* where a shape should be"),
        ("y = " + "(" * 5000, "limit of 100 levels"),
    ],
    ids=lambda text: text[:20],
)
def test_errors_name_their_cause(line, message):
    with pytest.raises(ModelError, match=message):
        entry("x = f32[] parameter(0)", line)


def test_text_cut_between_computations_is_refused():
    text = (SAMPLES / "while.hlo").read_text()
    with pytest.raises(ModelError, match="ENTRY"):
        load(text[: text.index("ENTRY")])


def test_a_graphdef_is_not_mistaken_for_hlo():
    node = b"\x0a\x01y\x12\x04Relu\x1a\x01x"
    assert not is_xla((b"\x0a" + bytes([len(node)]) + node) * 2)


@pytest.mark.parametrize("name", PAIRS[2])
def test_damage_is_refused_or_drawn(name):
    data, rng, refused = (SAMPLES / name).read_bytes(), random.Random(0), 0
    for _ in range(200):
        at = rng.randrange(len(data))
        rest = rng.choice([b"", rng.randbytes(1) + data[at + 1 :], data[at + rng.randint(1, 40) :]])
        try:
            model = load(data[:at] + rest, format="hlo")
        except ModelError:
            refused += 1
        else:
            assert opened(model).boxes()
    assert refused > 50


def test_files_need_no_framework():
    script = (
        "import graphview, sys; [graphview.load(path) for path in sys.argv[1:]];"
        "assert not {'tensorflow', 'jax'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, *(SAMPLES / n for n in PAIRS[1])], check=True)
