import random
from itertools import combinations
from pathlib import Path

import pytest
from support.onnx_text import parse

from graphview import GraphView, ModelError, plan_memory
from graphview.analysis.memory.k210 import KPU_BYTES, KpuArena, MainArena
from graphview.scene.packing import unpack

TWICE = "Twice (p) => (q) { t = Relu(p)  q = Neg(t) }"
CALLS = "g (float[4] x) => (float[4] y) { a = local.Twice(x)  y = local.Twice(a) }"


def by_name(model, **options):
    return {a.value.name: a for a in plan_memory(model, **options).allocations}


def lifetimes(model):
    return {name: (a.first, a.last) for name, a in by_name(model).items()}


def convolution(channels, height, width):
    return parse(
        f"""g (float[2,{channels},{height},{width}] x) => (float[?,?,?,?] y)
            <int64[4] s = {{{channels},{channels},1,1}}>
            {{ w = ConstantOfShape(s)  wide = Conv(x, w)  r = Relu(wide)  y = Neg(r) }}"""
    )


def test_lifetimes_leave_out_weights_and_span_from_inputs_to_outputs():
    model = parse(
        """g (float[4] x, float[4] late) => (float[4] early, float[4] y) <float[1] w = {2}> {
            v = Neg(w)  early = Mul(x, v)  a = Relu(x)  b = Neg(a)  y = Add(b, late) }"""
    )
    expected = {"x": (0, 1), "late": (0, 3), "early": (0, 3), "a": (1, 2), "b": (2, 3), "y": (3, 3)}
    assert lifetimes(model) == expected
    assert plan_memory(model).peak == 4 * 16


def test_a_node_listed_too_early_waits():
    model = parse("g (float[4] x) => (float[4] y) { y = Add(a, b)  b = Neg(x)  a = Relu(x) }")
    assert [node.op for node in plan_memory(model).steps] == ["Neg", "Relu", "Add"]


def test_each_call_is_inlined():
    plan = plan_memory(parse(CALLS, TWICE))
    spans = [(a.value.name, a.first, a.last) for a in plan.allocations]
    assert spans == [("x", 0, 0), ("t", 0, 1), ("a", 1, 2), ("t", 2, 3), ("y", 3, 3)]


def test_calls_that_multiply_are_refused():
    functions = [
        f"F{n} (p) => (q) {{ t = local.F{n + 1}(p)  q = local.F{n + 1}(t) }}" for n in range(20)
    ]
    main = "g (float[4] x) => (float[4] y) { y = local.F0(x) }"
    with pytest.raises(ModelError, match="limit"):
        plan_memory(parse(main, *functions, "F20 (p) => (q) { q = Neg(p) }"))


def test_a_loop_keeps_what_its_body_captures():
    model = parse(
        """g (float[4] x, int64 n) => (float[4] y) { k = Neg(x)
            y = Loop (n, "", x) <body = b (int64 i, bool go, float[4] s) => (bool on, float[4] z)
                { t = Add(s, k)  z = Relu(t)  on = Identity(go) }> }"""
    )
    spans = lifetimes(model)
    assert (spans["k"], spans["t"], spans["z"], spans["y"]) == ((0, 4), (2, 3), (3, 4), (1, 4))
    assert "one iteration" in plan_memory(model).notes[0]


@pytest.mark.parametrize(
    ("rows", "axis", "reader", "is_sliced"),
    [(1, 1, "x", True), (2, 0, "x", True), (2, 1, "x", False), (1, 1, "a", False)],
)
def test_only_exclusive_and_contiguous_inputs_are_slices(rows, axis, reader, is_sliced):
    found = by_name(
        parse(
            f"""g (float[{rows},3] x) => (float[?,?] y) {{ a = Relu(x)  b = Neg({reader})
                flat = Flatten(b)  y = Concat <axis = {axis}> (a, flat) }}"""
        )
    )
    a, b, flat, y = (found[name] for name in ("a", "b", "flat", "y"))
    assert flat.offset == b.offset
    assert (a.shares, flat.shares) == ((y, y) if is_sliced else (None, b))
    if is_sliced:
        assert (a.offset, b.offset, y.first) == (y.offset, y.offset + rows * 12, 0)


def test_sizes_are_bound_refused_or_listed():
    model = parse("g (float[batch,n] x) => (int64[2,?] y) { y = NonZero(x) }")
    with pytest.raises(ModelError, match="size for 'n'"):
        plan_memory(model, dims={"batch": 2})
    with pytest.raises(ValueError, match="'k210'"):
        plan_memory(model, target="gpu")
    plan = plan_memory(model, dims={"batch": 2, "n": 3})
    assert (plan.peak, [value.name for value in plan.unknown]) == (24, ["y"])


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((3, 224, 224), 172_032),
        ((24, 28, 28), 21_504),
        ((10, 14, 14), 2_688),
        ((1000, 1, 1), 16_000),
    ],
)
def test_k210_rows(shape, size):
    found = by_name(convolution(*shape), target="k210")
    rows = [(a.space, a.offset, a.size) for a in (found["x"], found["wide"], found["r"])]
    floats = 2 * shape[0] * shape[1] * shape[2] * 4
    assert rows == [("kpu", KPU_BYTES - size, size), ("kpu", 0, size), ("main", 0, floats)]


def test_k210_reads_channels_last():
    path = Path(__file__).parents[1] / "readers/tflite/models/convnet_int8.tflite"
    first = next(a for a in plan_memory(path, target="k210").allocations if a.space == "kpu")
    assert (first.value.shape[1:], first.size) == ((16, 16, 3), 16 * 64)


def test_k210_names_what_overflows():
    with pytest.raises(ModelError, match="'wide' does not fit in kpu"):
        plan_memory(convolution(24, 224, 224), target="k210")


def test_k210_allocators():
    kpu = KpuArena()
    assert [kpu.allocate(64) for _ in range(3)] == [KPU_BYTES - 64, 0, KPU_BYTES - 128]
    kpu.free(KPU_BYTES - 64, 64)
    assert [kpu.allocate(64), kpu.allocate(64)] == [KPU_BYTES - 64, 64]  # An exact fit is no turn.
    main = MainArena()
    assert [main.allocate(32), main.allocate(16)] == [0, 32]
    main.free(0, 32)
    main.free(32, 16)
    assert [main.allocate(8), main.allocate(40), main.allocate(8), main.size] == [40, 0, 48, 56]


def random_model(seed):
    rng = random.Random(seed)
    channels, lines = {"x": 1}, []
    for index in range(25):
        name = f"v{index}"
        small = [value for value, count in channels.items() if count < 20]
        a, b = rng.choice(small[-3:]), rng.choice(small[-rng.choice([3, 25]) :])
        text, channels[name] = rng.choice(
            [
                (f"{name} = Relu({a})", channels[a]),
                (f"{name} = local.Twice({a})", channels[a]),
                (f"{name} = Reshape({a}, same)", channels[a]),
                (f"{name} = Concat <axis = 1> ({a}, {b})", channels[a] + channels[b]),
                (f"{name} = Conv({a}, w{channels[a]})", 1),
            ]
        )
        lines.append(text)
    weights = (f"float[1,{n},1,1] w{n} = {{{','.join('1' * n)}}}" for n in range(1, 20))
    return parse(
        f"g (float[1,1,3,3] x) => (float[?,?,?,?] v24, float[?,?,?,?] v{rng.randrange(24)}) "
        f"<int64[4] same = {{0,0,0,0}}, {', '.join(weights)}> {{ {'  '.join(lines)} }}",
        TWICE,
    )


def origins(value):
    """The values whose bytes a value may hold without a copy."""
    node = value.producer
    inputs = {"Reshape": node.inputs[:1], "Concat": node.inputs}.get(node.op, ()) if node else ()
    return {value}.union(*map(origins, inputs))


@pytest.mark.parametrize("target", ["generic", "k210"])
def test_live_allocations_overlap_only_where_they_share(target):
    shared = 0
    for seed in range(30):
        plan = plan_memory(random_model(seed), target=target)
        assert plan.unknown == ()
        for a, b in combinations(plan.allocations, 2):
            meet = a.space == b.space and a.first <= b.last and b.first <= a.last
            if meet and a.offset < b.offset + b.size and b.offset < a.offset + a.size:
                assert (a.shares or a) is (b.shares or b)
                assert origins(a.value) & origins(b.value)
        for a in plan.allocations:
            host = a.shares or a
            shared += host is not a
            assert host.first <= a.first <= a.last <= host.last
            assert 0 <= host.offset <= a.offset <= host.offset + host.size - a.size
        for step, node in enumerate(plan.steps):
            alive = [a for a in plan.allocations if a.first <= step <= a.last]
            assert plan.peak >= sum(a.size for a in alive if not a.shares)
            if node.graph.kind == "main":
                needed = {v for v in (*node.inputs, *node.outputs) if not v.is_constant}
                assert needed <= {a.value for a in alive}
    assert shared > 30


def test_the_chart_follows_the_boxes_and_goes_with_the_model():
    view = GraphView(parse(CALLS, TWICE))
    assert view.show_memory().peak == 32
    view.plumbing = True
    view.expand_all()
    chart, labels = unpack(view._memory), {box.id: box.label for box in view.boxes()}
    ids = [chart["boxes"][tensor["box"]][0] for tensor in chart["tensors"]]
    assert [labels[id] for id in ids] == ["x", "Relu", "Neg", "Relu", "Neg"]
    assert len(set(ids)) == 5
    view.update(convolution(1, 2, 2))
    assert view._memory == ""
