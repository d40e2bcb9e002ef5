"""The roles of convolutional networks, against how the modules were built."""

from itertools import pairwise

import pytest
import torch
from support import textbook as book
from support.figures import Figure, exported, figures
from support.textbook import IMAGE, Formula, conv, image_model, linear, shortcut, unit
from support.truth import quantised
from torch import nn

ROLES = {
    *("Residual block", "Bottleneck", "Inverted residual", "Squeeze-and-excitation"),
    *("Inception module", "Dense block", "Normal cell", "Reduction cell", "Channel shuffle"),
    "Depthwise separable conv",
}


def shuffle(split, *swap):
    return Formula(lambda _, x: x.view(split).transpose(*swap).reshape(x.shape))


def inverted(*last):
    layers = nn.Sequential(unit(8, 32), unit(32, 32, 3, groups=32), conv(32, 8), *last)
    return Formula(lambda m, x: x + m.a(x), a=layers)


def mixer():
    def forward(m, x):
        x = x + m.pool(x)
        return x + m.mlp(x) * m.scale.view(8, 1, 1)

    mlp = nn.Sequential(conv(8, 16), nn.GELU(), conv(16, 8))
    module = Formula(forward, pool=nn.AvgPool2d(3, 1, 1), mlp=mlp)
    module.scale = nn.Parameter(torch.rand(8))
    return module


BLOCKS = {
    "Residual block": lambda: shortcut(unit(8, 8, 3), conv(8, 8, 3)),
    "Bottleneck": lambda: shortcut(unit(8, 2), unit(2, 2, 3), conv(2, 8)),
    "Inverted residual": inverted,
    "Squeeze-and-excitation": book.excitation,
    "Inception module": lambda: book.branches(1, 3, 5, 1),
    "Dense block": lambda: book.growing(3),
    "Depthwise separable conv": lambda: nn.Sequential(unit(8, 8, 3, groups=8), unit(8, 8)),
    "Normal cell": lambda: book.searched_cell(1),
    "Reduction cell": lambda: book.searched_cell(2),
    "Channel shuffle": lambda: shuffle((1, 2, 4, 8, 8), 1, 2),
}
NEAR_MISSES = {
    "two equal branches": (lambda: shortcut(conv(8, 8, 3), projection=conv(8, 8, 3)), None),
    "wide in the middle": (
        lambda: shortcut(unit(8, 16), unit(16, 16, 3), conv(16, 8)),
        "Residual block",
    ),
    "an activated projection": (lambda: inverted(nn.ReLU()), "Residual block"),
    "a gate for each position": (lambda: book.excitation(pool=lambda x: x), None),
    "a scale that is no gate": (lambda: book.excitation(gate=torch.relu), None),
    "branches of one reach": (lambda: book.branches(3, 3, 3, 3), None),
    "two concatenations": (lambda: book.growing(2), None),
    "rows that are interleaved": (lambda: shuffle((1, 8, 2, 4, 8), 2, 3), None),
}


@pytest.mark.parametrize("title", BLOCKS)
def test_a_block_has_its_role_and_no_other(title):
    for figure in figures(image_model(BLOCKS[title]()), IMAGE):
        assert ROLES & {*figure.titles} == {title}, figure


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_does_not_get_the_role(name):
    build, title = NEAR_MISSES[name]
    for figure in figures(image_model(build()), IMAGE):
        assert ROLES & {*figure.titles} == {title} - {None}, figure


def test_both_halves_of_a_mixer_are_drawn_alike():
    for figure in figures(image_model(mixer()), IMAGE)[:2]:
        assert not figure.says("residual") and figure.says("Learned scale"), figure


def test_a_quantised_pool_keeps_its_title(tmp_path):
    pool = nn.Sequential(nn.AvgPool2d(3, 1, 1))
    proto = exported(image_model(pool, unit(8, 8)), IMAGE, input_names=["x"])
    feed = {"x": torch.rand(IMAGE.shape).numpy()}
    figure = Figure("QDQ", quantised(proto, "QDQ", feed, tmp_path))
    assert "3×3 average pool, stride 1" in figure.first_view, figure.first_view


def test_arithmetic_between_modules_does_not_crowd_them_out():
    def run(m, x):
        x = m.b(first := m.a(x))
        for step in (torch.exp, torch.ceil, torch.sin, torch.cos, torch.neg, torch.abs, torch.erf):
            x = step(x).relu()
        return m.c(x.clamp(0, 1).cumsum(1) * first)

    def stage(name):
        parts = {"a": unit(8, 8, 3), "b": nn.MaxPool2d(3, 1, 1), "c": unit(8, 8, 5)}
        return type(name, (Formula,), {})(lambda m, x: m.c(m.b(m.a(x))), **parts)

    module = Formula(run, a=stage("Encoder"), b=stage("Durations"), c=stage("Decoder"))
    figure = Figure("live", nn.Sequential(module).eval(), torch.rand(1, 8, 8, 8))
    assert len(figure.first_view) <= 4 and figure.first_view[-1] == "Decoder", figure.first_view


def test_stages_begin_where_the_resolution_changes():
    def stage(count, stride):
        first = shortcut(
            unit(8, 8, 3, stride=stride), conv(8, 8, 3), projection=conv(8, 8, stride=stride)
        )
        return [first, *(BLOCKS["Residual block"]() for _ in range(count - 1))]

    for figure in figures(image_model(*stage(2, 1), *stage(3, 2)), IMAGE):
        assert figure.first_view == [
            *("7×7 conv, 8", "2×2 max pool", "5×5 conv, 8"),
            *("Residual block ×2", "Residual block ×3"),
            *("1×1 conv, 8", "Global average pool", "Classifier"),
        ], figure


@pytest.mark.parametrize(("axes", "is_pool"), [((2, 3), True), ((1, 2), False)])
def test_a_mean_is_a_pool_only_over_the_image(axes, is_pool):
    for figure in figures(Formula(lambda m, x: m.a(x).mean(axes), a=unit(8, 8)), IMAGE):
        assert figure.says("Global average pool") == is_pool, figure


@pytest.mark.parametrize("has_root", [True, False])
def test_a_frozen_batch_norm_is_one_and_a_scale_and_shift_is_not(has_root):
    def run(m, x):
        scale = m.b * ((m.c + 1e-5).rsqrt() if has_root else m.c)
        return m.a(x) * scale + (m.d - m.e * scale)

    module = Formula(run, a=conv(8, 8), **{name: book.stored(8, 1, 1) for name in "bcde"})
    assert Figure("live", module, IMAGE).says("Batch norm") == has_root


def test_a_u_net_shows_a_pair_of_convolutions_beside_it():
    for figure in figures(book.u_net(), IMAGE):
        assert figure.first_view.count("3×3 conv ×2") == 5, figure
        assert figure.insets == ["3×3 conv ×2"]


def test_an_autoencoder_shows_every_width():
    def half(*sizes):
        pairs = pairwise(sizes)
        return nn.Sequential(*(each for pair in pairs for each in (linear(*pair), nn.ReLU())))

    sizes = (24, 16, 12, 6, 3, 6, 12, 16, 24)
    module = Formula(lambda m, x: m.b(m.a(x)), a=half(*sizes[:5]), b=half(*sizes[4:]))
    for figure in figures(module, torch.zeros(1, 24)):
        assert figure.first_view == [f"Linear {sizes[at]} → {sizes[at + 1]}" for at in range(8)]
