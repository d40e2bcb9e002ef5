"""The roles of sequence models, against how the modules were built."""

import onnx
import pytest
import torch
from onnxruntime.quantization import quantize_dynamic
from support import textbook as book
from support.figures import Figure, exported, figures
from support.textbook import IDS, TOKENS, Formula, Mixer, Step, language_model, linear
from torch import nn
from torch.nn import functional as F

from graphview import GraphView, describe


@pytest.mark.parametrize(("fused", "turn"), [(False, book.swap_halves), (True, book.turn_pairs)])
def test_a_decoder_reads_like_its_figure(fused, turn):
    def step():
        mixer = Mixer(fused=fused, mask=book.causal, shared=2, turn=turn)
        return Step(mixer, book.gated(), norm=book.rms_norm)

    for figure in figures(language_model(step, 3), IDS):
        first, *_, stack, last = figure.first_view
        assert (first, stack, last) == ("Token embedding", "Decoder layer ×3", "Output head")
        assert figure.says("Position embedding")
        settings = ["6 heads of 4", "2 key-value heads", "rotary"]
        assert figure.settings("Causal self-attention") == settings, figure
        assert figure.settings("Gated feed-forward") == ["24 → 40 → 24", "SiLU"]
        parts = {"Query", "Key", "Value", "Rotary", "softmax(Q·Kᵀ / √4) · V", "Output"}
        assert {*parts, "RMS norm", "Gate", "Up", "Down"} <= {*figure.titles}, figure


ADDED = {
    "a buffer": (lambda m, x: m.table[:, : x.shape[1]], True),
    "sines": (lambda m, x: (torch.arange(x.shape[1])[:, None] * m.table[0, 0]).sin(), True),
    "one vector for all positions": (lambda m, x: m.table[0, 0].expand(x.shape), False),
    "one number": (lambda m, x: torch.ones(x.shape), False),
}


@pytest.mark.parametrize("name", ADDED)
def test_positions_need_not_be_learned(name):
    added, is_claimed = ADDED[name]
    layers = nn.Sequential(*(Step(Mixer(), book.perceptron()) for _ in range(2)))
    module = Formula(lambda m, x: m.layers(x + added(m, x)), layers=layers)
    module.register_buffer("table", torch.rand(1, 16, book.WIDTH))
    figure = Figure("live", module.eval(), TOKENS)
    assert figure.says("Position embedding") == is_claimed, figure


def test_a_table_of_positions_that_is_longer_than_the_vocabulary_is_no_token_embedding():
    class Tiny(nn.Module):
        def __init__(self):
            super().__init__()
            self.tokens, self.places = nn.Embedding(30, 24), nn.Embedding(100, 24)
            self.step, self.head = Step(Mixer(), book.perceptron()), nn.Linear(24, 30)

        def forward(self, ids, places):
            return self.head(self.step(self.tokens(ids) + self.places(places)))

    ids = torch.arange(5)[None]
    view = GraphView(Tiny().eval(), inputs=(ids, ids.clone()))
    view.expand_all()
    titled = [box.nodes[0].scope for box in view.boxes() if box.title == "Token embedding"]
    assert titled == [("tokens",)]
    assert describe(view.model).vocabulary == 30


def test_attention_without_a_mask_is_neither_causal_nor_rotary():
    def step():
        return Step(Mixer(scale=0.3, turn=lambda x: x * 2 + x.flip(-1) * 3), book.perceptron())

    for figure in figures(language_model(step), IDS):
        assert "Encoder layer ×2" in figure.first_view
        assert figure.settings("Self-attention") == ["6 heads of 4"]
        assert figure.settings("Feed-forward") == ["24 → 40 → 24", "GELU"]
        assert "softmax(scale · Q·Kᵀ) · V" in figure.titles
        assert not any(map(figure.says, ("causal", "rotary", "gate")))


def test_a_scale_before_the_rotation_counts():
    mixer = Mixer(scale=1, turn=lambda x: book.swap_halves(x * 0.5**0.5))
    assert "softmax(Q·Kᵀ / √4) · V" in Figure("live", mixer, TOKENS).titles


def test_a_scale_within_the_product_counts():
    def attend(m, x):
        scores = torch.baddbmm(m.d, m.a(x), m.b(x).transpose(1, 2), alpha=24**-0.5)
        return scores.softmax(-1) @ m.c(x)

    module = Formula(attend, a=linear(), b=linear(), c=linear(), d=book.stored(1, 1, 7))
    assert "softmax(Q·Kᵀ / √24) · V" in Figure("live", module, TOKENS).titles


def test_a_layer_that_reads_another_sequence_has_cross_attention():
    def translate(m, x):
        memory, x = m.a(x), m.b(x[:, :3] + x[:, 3:6])
        return m.c[1](m.c[0](x, memory), memory)

    module = Formula(
        translate,
        a=Step(Mixer(), book.perceptron()),
        b=linear(),
        c=nn.ModuleList(Step(Mixer(), book.perceptron(), Mixer()) for _ in range(2)),
    )
    for figure in figures(module, TOKENS):
        assert {"Encoder layer", "Decoder layer ×2"} <= {*figure.first_view}, figure
        assert figure.titles.count("Cross-attention") == 2


def test_keys_from_a_narrow_vector_are_still_self_attention():
    for figure in figures(language_model(lambda: Step(book.latent_mixer(), book.gated())), IDS):
        assert "Encoder layer ×2" in figure.first_view, figure
        assert not figure.says("cross")


def test_heads_in_modules_of_their_own_are_one_attention():
    module = language_model(lambda: Step(book.separate_heads(), book.perceptron()))
    for figure in figures(module, IDS):
        assert "Decoder layer ×2" in figure.first_view, figure
        assert figure.settings("Causal self-attention") == ["6 heads of 4"]


@pytest.mark.parametrize("shared", [False, True])
def test_experts_are_counted(shared):
    for figure in figures(Step(Mixer(), book.mixture(5, 2, shared=shared)), TOKENS):
        assert figure.settings("Mixture of experts") == ["2 of 5 active"], figure
        assert {"Router", "5 experts"} <= {*figure.titles}
        assert figure.titles.count("Shared expert") == shared


def test_softmax_top_k_and_deep_perceptrons_have_no_role():
    def run(m, x):
        x = m.a(x)
        return m.c(m.b(x).softmax(-1)).topk(2).values

    layers = [each for _ in range(5) for each in (linear(), nn.ReLU())]
    for figure in figures(Formula(run, a=nn.Sequential(*layers), b=linear(), c=linear()), TOKENS):
        assert not any(map(figure.says, ("attention", "expert", "router", "feed-forward"))), figure


@pytest.mark.parametrize(
    ("step", "gates", "title"),
    [(book.lstm_step, 4, "LSTM cell"), (book.gru_step, 3, "GRU cell"), (book.plain_step, 1, None)],
)
def test_recurrent_cells_that_are_spelled_out(step, gates, title):
    for figure in figures(book.unrolled(step, gates), TOKENS):
        cells = [each for each in figure.titles if each.endswith(" cell")]
        assert cells == [title] * 3 * bool(title), figure


def test_a_low_rank_adapter_is_part_of_its_projection():
    def adapted(rank):
        parts = {"b": linear(after=rank, bias=False), "c": linear(rank, bias=False)}
        return Formula(lambda m, x: m.a(x) + m.c(m.b(x)) * 0.5, a=linear(), **parts)

    def step():
        mixer = Mixer()
        mixer.a, mixer.c = adapted(2), adapted(2)
        return Step(mixer, book.perceptron())

    for figure in figures(language_model(step), IDS):
        assert "Encoder layer ×2" in figure.first_view, figure
        assert figure.settings("Query") == ["24 → 6×4", "low-rank adapter"]
        assert figure.settings("Key") == ["24 → 6×4"]


def test_dynamic_quantisation_leaves_the_figure_as_it_was(tmp_path):
    proto = exported(language_model(lambda: Step(Mixer(), book.perceptron())), IDS)
    onnx.save(proto, tmp_path / "floats.onnx")
    paths = tmp_path / "floats.onnx", tmp_path / "integers.onnx"
    quantize_dynamic(*paths, op_types_to_quantize=["MatMul"])
    figure = Figure("quantised", paths[1])
    assert figure.model.find(op="MatMulInteger")
    assert figure.first_view[-2:] == ["Encoder layer ×2", "Output head"]
    assert figure.settings("Self-attention") == ["6 heads of 4"]
    assert figure.settings("Feed-forward") == ["24 → 40 → 24", "GELU"]


def test_formulas_have_their_names_and_others_do_not():
    def centred(x, axes=-1):
        x = x - x.mean(axes, keepdim=True)
        return x / ((x * x).mean(axes, keepdim=True) + 1e-5).sqrt()

    named = {
        "GELU": lambda x: 0.5 * x * (1 + torch.tanh(0.79788 * (x + 0.044715 * x**3))),
        "SiLU": lambda x: x * x.sigmoid(),
        "Mish": lambda x: x * F.softplus(x).tanh(),
        "Hard swish": lambda x: x * F.relu6(x + 3) / 6,
        "Layer norm": centred,
    }
    others = [
        lambda x: x * (1 + x.tanh()),
        lambda x: x * F.relu6(x + 1) / 6,
        lambda x: centred(x, (1, 2)),
        lambda x: (x - x.mean(-1, keepdim=True)) * x.std(-1, keepdim=True),
    ]

    def side_by_side(functions):
        parts = nn.ModuleList(linear() for _ in functions)
        return Formula(lambda m, x: [f(a(x)) for f, a in zip(functions, m.a, strict=True)], a=parts)

    for figure in figures(side_by_side(named.values()), TOKENS):
        assert {*named} <= {*figure.titles}, figure
    for figure in figures(side_by_side(others), TOKENS):
        assert {*named}.isdisjoint(figure.titles), figure


def test_a_norm_may_divide_by_the_standard_deviation():
    def annotated(m, x):
        return m.a * (x - x.mean(-1, keepdim=True)) / (x.std(-1, keepdim=True) + 1e-6) + m.b

    def norm():
        return Formula(annotated, a=book.stored(book.WIDTH), b=book.stored(book.WIDTH))

    module = language_model(lambda: Step(Mixer(), book.perceptron(), norm=norm))
    assert describe(module, inputs=IDS).towers[0].norm == "layer"


def test_a_plain_vision_transformer_with_unit_norms_and_no_module_for_its_layers():
    def norm():
        return Formula(lambda m, x: F.normalize(x, dim=-1) * m.a, a=book.stored(book.WIDTH))

    def run(m, x):
        x = m.project(x) + m.places
        for branch in m.branches:
            x = x + branch(x)
        return x

    parts = (make() for _ in range(3) for make in (Mixer, book.perceptron))
    branches = nn.ModuleList(nn.Sequential(norm(), part) for part in parts)
    places = book.stored(*TOKENS.shape[1:])
    for figure in figures(Formula(run, project=linear(), places=places, branches=branches), TOKENS):
        assert figure.first_view == ["Linear 24 → 24", "Position embedding", "Encoder layer ×3"]


def test_a_bias_with_an_axis_of_heads_stays_in_its_layer():
    def run(m, x):
        for _ in range(5):
            x = (torch.einsum("bsd,dhk->bshk", x, m.weight) + m.bias).flatten(2).relu()
        return x

    module = Formula(run, weight=book.stored(book.WIDTH, 6, 4), bias=book.stored(6, 4))
    assert Figure("live", module.eval(), TOKENS).first_view == ["Linear 24 → 24"] * 5


def test_a_bias_joins_a_product_that_has_a_scope_of_its_own():
    def dense(before, after):
        def flat(m, x):
            return (x.reshape(-1, before) @ m.weight).reshape(*x.shape[:-1], after)

        product = Formula(flat, weight=book.stored(before, after))
        return Formula(lambda m, x: m.product(x) + m.bias, product=product, bias=book.stored(after))

    def step():
        return Step(Mixer(), nn.Sequential(dense(24, 40), nn.ReLU(), dense(40, 24)))

    view = GraphView(language_model(step).eval(), inputs=IDS)
    view.expand_all()
    first = next(box for box in view.boxes() if box.title == "Linear 40 → 24")
    assert [node.op for node in first.nodes] == ["reshape", "matmul", "reshape", "add"]


def test_the_stages_of_a_pyramid_each_keep_their_stack():
    def patches(side):
        def cut(m, x):
            image = x.transpose(1, 2).reshape(1, book.WIDTH, side, side)
            return m.conv(image).flatten(2).transpose(1, 2) + m.places

        places = book.stored(1, side * side // 4, book.WIDTH)
        return Formula(cut, conv=nn.Conv2d(book.WIDTH, book.WIDTH, 2, 2), places=places)

    layers = []
    for side in (16, 8, 4):
        layers += [patches(side), *(Step(Mixer(), book.perceptron()) for _ in range(2))]
    figure = Figure("live", nn.Sequential(*layers).eval(), torch.rand(1, 256, book.WIDTH))
    assert figure.first_view[1::2] == ["Encoder layer ×2"] * 3, figure.first_view


def test_a_module_without_a_role_stays_one_box_in_a_layer():
    class DynamicTanh(Formula):
        def __init__(self):
            weights = {"a": book.stored(1), "b": book.stored(book.WIDTH)}
            super().__init__(lambda m, x: (x * m.a).tanh() * m.b, **weights)

    module = language_model(lambda: Step(Mixer(), book.perceptron(), norm=DynamicTanh))
    titles = Figure("live", module.eval(), IDS).titles
    layer = ["DynamicTanh", "Self-attention", "add", "DynamicTanh", "Feed-forward", "add"]
    start = titles.index("DynamicTanh")
    assert titles[start : start + len(layer)] == layer


def test_an_exported_table_of_positions_is_titled_and_described():
    module = Formula(
        lambda m, ids: m.c(m.a(ids) + m.b(torch.arange(ids.shape[1]))),
        a=nn.Embedding(book.VOCABULARY, book.WIDTH),
        b=nn.Embedding(16, book.WIDTH),
        c=Step(Mixer(), book.perceptron()),
    )
    proto = exported(module, IDS, input_names=["ids"], dynamic_axes={"ids": {1: "length"}})
    figure = Figure("named", proto)
    assert "Position embedding" in figure.titles and "Embedding" not in figure.titles, figure
    assert "embedded at the input" in str(describe(proto))


def test_a_step_around_a_recurrent_layer_is_not_titled_by_its_projections():
    def decode(m, x):
        state = x[:, :1]
        for _ in range(4):
            weights = m.score((m.query(state) + m.key(x)).tanh()).softmax(1)
            state = m.gru(weights.transpose(1, 2) @ x, state)[1]
        return state

    parts = {"query": linear(), "key": linear(), "score": linear(after=1)}
    module = Formula(decode, gru=nn.GRU(book.WIDTH, book.WIDTH), **parts)
    figure = Figure("live", module.eval(), TOKENS[:1])
    assert figure.says("Recurrent block") and not figure.says("Linear layers"), figure


def test_a_vision_transformer_has_its_ends():
    def run(m, image):
        x = torch.cat([m.b, m.a(image).flatten(2).transpose(1, 2)], 1) + m.c
        return m.e(m.d(x)[:, 0])

    module = Formula(
        run,
        a=nn.Conv2d(8, 24, 8, 8),
        b=book.stored(1, 1, 24),
        c=book.stored(1, 5, 24),
        d=nn.Sequential(*(Step(Mixer(), book.perceptron()) for _ in range(2))),
        e=linear(after=10),
    )
    for figure in figures(module, book.IMAGE):
        assert figure.first_view == [
            *("Patch embedding", "Class token", "Position embedding"),
            *("Encoder layer ×2", "First token", "Classifier"),
        ], figure


def test_caches_are_one_box_in_and_one_out():
    class Cached(Mixer):
        def mix(self, q, *new):
            self.present = [torch.cat(pair, 2) for pair in zip(self.past, new, strict=True)]
            return super().mix(q, *self.present)

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.steps = nn.Sequential(*(Step(Cached(), book.perceptron()) for _ in range(2)))

        def forward(self, x, a, b, c, d):
            self.steps[0].a.past, self.steps[1].a.past = (a, b), (c, d)
            return self.steps(x).tanh(), *self.steps[0].a.present, *self.steps[1].a.present

    for figure in figures(Model(), (TOKENS, *(torch.zeros(1, 6, 3, 4) for _ in range(4)))):
        assert figure.first_view == [
            "Key-value cache",
            "Encoder layer ×2",
            "Tanh",
            "Key-value cache",
        ], figure
