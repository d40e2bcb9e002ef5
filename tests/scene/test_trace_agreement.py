"""The front end's own trace, run without a browser, lights what `view.trace` returns."""

import random
from collections import Counter

import pytest
from support.random_models import random_model, with_plumbing

from graphview.export.headless import Renderer
from graphview.readers import load
from graphview.scene.levels import LevelWriter
from graphview.scene.opening import open_to_depth
from graphview.scene.scene import Options, Scene
from graphview.scene.tracing import traced_nodes


@pytest.fixture(scope="module")
def front_end():
    return Renderer()


def assert_traces_agree(front_end, scene, rng, count):
    """Traces from random boxes, with every level held and with only some."""
    frames = scene.open_levels(set(open_to_depth(scene, None)))
    writer = LevelWriter(scene, final=False)
    levels = {frame: writer.level(frame) for frame in frames}
    places = [place for frame in frames for place in frame.children]
    calls = Counter(node for place in places if place.node for node in place.nodes)
    operators = set(scene.model.nodes())

    for _ in range(count):
        starts = rng.sample(places, rng.choice([1, 1, 1, 2]))
        direction = rng.choice(["upstream", "downstream"])
        trace = {"boxes": [place.id for place in starts], "direction": direction}
        returned = set(traced_nodes(scene, starts, direction))
        lit = front_end.trace(list(levels.values()), trace)

        shown = {n for place in places if place.node and place.id in lit for n in place.nodes}
        assert returned & calls.keys() <= shown, trace
        for place in (place for place in places if place.node in operators):
            holds_lit = any(child.id in lit for child in place.children)
            is_returned = not returned.isdisjoint(place.nodes)
            if place.id in lit and not holds_lit and not place.part.value:
                assert is_returned, (trace, place.id)
            elif is_returned and calls[place.node] == 1:
                assert place.id in lit, (trace, place.id)

        needed = {frame for place in starts for frame in place.ancestors()}
        held = {scene.root}
        for frame in frames:
            if frame.parent in held and (frame in needed or rng.random() < 0.5):
                held.add(frame)
        partly = front_end.trace([levels[frame] for frame in frames if frame in held], trace)
        visible = {place.id for place in places if place.parent in held}
        assert partly & visible == lit & visible, trace


@pytest.mark.parametrize("seed", range(40))
def test_random_models(front_end, seed):
    rng = random.Random(seed)
    model = load(with_plumbing(random_model(rng, size=16), rng))
    options = Options(plumbing=seed % 8 == 0, tensors=seed % 5 == 0)
    assert_traces_agree(front_end, Scene(model, options), rng, 8)


def waiting_graph(rng):
    """A TensorFlow graph as text, whose operators, constants and calls wait for one another."""
    floats = 'attr { key: "T" value { type: DT_FLOAT } }'
    nodes = ['node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }']
    names = ["x"]
    for index in range(16):
        op, arity = rng.choice([("Const", 0), ("Shape", 1), ("Identity", 1), ("Add", 2), ("f", 2)])
        inputs = rng.choices(names, k=arity)
        inputs += [f"^{rng.choice(names)}"] if rng.random() < 0.4 else []
        names.append(f"{rng.choice(['', 'a/', 'a/b/', 'c/'])}n{index}")
        listed = " ".join(f'input: "{name}"' for name in inputs)
        nodes.append(f'node {{ name: "{names[-1]}" op: "{op}" {listed} {floats} }}')
    function = f"""signature {{
        name: "f" output_arg {{ name: "r" type: DT_FLOAT }}
        input_arg {{ name: "p" type: DT_FLOAT }} input_arg {{ name: "q" type: DT_FLOAT }} }}
      node_def {{ name: "used" op: "Neg" input: "p" {floats} }}
      node_def {{ name: "unused" op: "Abs" input: "q" {floats} }}
      ret {{ key: "r" value: "used:y:0" }}"""
    return "\n".join([*nodes, f"library {{ function {{ {function} }} }}"])


@pytest.mark.parametrize("seed", range(10))
def test_control_dependencies(front_end, seed, tmp_path):
    rng = random.Random(seed)
    (tmp_path / "graph.pbtxt").write_text(waiting_graph(rng))
    assert_traces_agree(front_end, Scene(load(tmp_path / "graph.pbtxt"), Options()), rng, 12)


WITH_CONDITION = """HloModule m
add { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = f32[] add(a, b) }
go { s = f32[4] parameter(0)  zero = f32[] constant(0)
     sum = f32[] reduce(s, zero), dimensions={0}, to_apply=add
     ROOT more = pred[] compare(sum, zero), direction=GT }
step { t = f32[4] parameter(0)  ROOT less = f32[4] log(t) }
ENTRY main { x = f32[4] parameter(0)  up = f32[4] exponential(x)
     loop = f32[4] while(up), condition=go, body=step  ROOT y = f32[4] negate(loop) }
"""


def test_conditions_and_reductions(front_end, tmp_path):
    (tmp_path / "loop.hlo").write_text(WITH_CONDITION.replace("  ", "\n"))
    scene = Scene(load(tmp_path / "loop.hlo"), Options())
    assert_traces_agree(front_end, scene, random.Random(0), 60)
