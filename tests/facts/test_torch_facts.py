"""The facts of live modules, against how they were built and PyTorch's own counts."""

from dataclasses import asdict

import pytest
import torch
from facts.decoders import IDS, VOCABULARY, Decoder, Layer, Mixture, layer, size
from support import language
from support.front_end import scene_from
from torch import nn

import graphview
from graphview import describe


def rows(description):
    """The printed sheet's rows, by label."""
    lines = (line.strip().partition("   ") for line in str(description).splitlines())
    return {label: text.strip() for label, _, text in lines if text}


def shares(description):
    return description._sheets[0].shares


def test_a_decoder_agrees_with_its_configuration():
    module = Decoder([layer() for _ in range(3)], tied=True).half()
    found = describe(module, inputs=IDS)
    assert found.parameters == found.active_parameters == size(module)
    assert found.vocabulary == VOCABULARY
    assert [asdict(tower) for tower in found.towers] == [
        {
            "layers": 3, "width": 24, "heads": 6, "kv_heads": 2, "experts": None,
            "active_experts": None, "norm": "rms", "causal": True, "cross_attention": False,
        }
    ]  # fmt: skip
    assert shares(found) == {
        "Embeddings": size(module.embedding),
        "Attention": size(*(each.mixer for each in module.layers)),
        "Feed-forward": size(*(each.second for each in module.layers)),
        "Norms": 3 * 2 * 24,
    }
    module(IDS)
    cached = sum(each.mixer.cache_bytes for each in module.layers)
    assert rows(found)["Cache for each token"] == f"{cached} bytes in float16"


def test_dense_layers_before_experts_are_one_tower():
    module = Decoder([layer(), *(layer(second=Mixture(24, 5, 2)) for _ in range(2))])
    found = describe(module, inputs=IDS)
    (tower,) = found.towers
    assert (tower.layers, tower.experts, tower.active_experts) == (3, 5, 2)
    idle = [expert for each in module.layers[1:] for expert in each.second.experts[2:]]
    assert found.active_parameters == size(module) - size(*idle)
    assert "5 in 2 layers" in str(found)


def test_routing_that_is_not_understood_leaves_the_active_parameters_unknown():
    class Chooser(nn.Module):
        def __init__(self):
            super().__init__()
            self.router, self.few = nn.Linear(24, 5), nn.Linear(24, 24)

        def forward(self, x):
            return self.few(x * self.router(x).topk(2).values.sum(-1, keepdim=True))

    found = describe(Decoder([layer(), Chooser()]), inputs=IDS)
    assert found.active_parameters is None
    assert rows(found)["Active for each token"] == "unknown"


def test_a_shared_layer_counts_at_each_call_and_its_weights_once():
    module = Decoder([layer(causal=False, norm=nn.LayerNorm)] * 4)
    found = describe(module, inputs=IDS)
    assert [(t.layers, t.norm, t.causal) for t in found.towers] == [(4, "layer", False)]
    assert found.parameters == sum(shares(found).values()) == size(module)
    assert rows(found)["Layers"] == "4, sharing 1 set of weights"
    assert "Cache for each token" not in rows(found)


def test_each_width_is_a_tower_and_what_varies_within_one_is_none():
    narrow = [layer(12, heads, heads, causal=False) for heads in (2, 3)]
    wide = [layer(24, 6, 6, causal=False) for _ in range(3)]
    found = describe(nn.Sequential(*narrow, nn.Linear(12, 24), *wide), inputs=torch.ones(1, 7, 12))
    assert [(t.layers, t.width, t.heads) for t in found.towers] == [(2, 12, None), (3, 24, 6)]
    assert (rows(found)["Layers"], rows(found)["Width"]) == ("2 + 3", "12, 24")


@pytest.mark.parametrize("position", [0, 1, 2])
def test_layers_of_another_kind_leave_the_depth_and_the_cache_unknown(position):
    layers = [layer(), layer()]
    layers.insert(position, Layer(24, nn.Linear(24, 24)))
    found = describe(Decoder(layers), inputs=IDS)
    assert [(tower.layers, tower.heads) for tower in found.towers] == [(None, 6)]
    assert rows(found)["Cache for each token"] == "unknown"


def test_a_long_table_of_positions_is_not_the_vocabulary():
    class Positioned(Decoder):
        def forward(self, ids, positions):
            return self.head(self.layers(self.embedding(ids) + self.positions(positions)))

    module = Positioned([layer()])
    module.positions = nn.Embedding(4 * VOCABULARY, 24)
    assert describe(module, inputs=(IDS, IDS.clone())).vocabulary in (None, VOCABULARY)


@pytest.mark.parametrize(
    ("make", "inputs", "expected"),
    [
        (language.gpt2, IDS % 8, "embedded at the input"),
        (language.bert, IDS % 8, "embedded at the input"),
        (language.vit, None, "embedded at the input"),
        (language.llama, IDS % 8, "rotary"),
        (language.t5, None, "relative bias"),
        (lambda: Decoder([layer()]), IDS, None),
    ],
)
def test_positions_are_given_as_each_architecture_has_them(make, inputs, expected):
    assert rows(describe(make(), inputs=inputs)).get("Positions") == expected


def test_the_encoder_comes_first():
    module = nn.Transformer(12, 3, 3, 2, 20, batch_first=True).eval()
    found = describe(module, inputs=(torch.ones(1, 7, 12), torch.ones(1, 4, 12)))
    towers = [(t.layers, t.width, t.heads, t.cross_attention) for t in found.towers]
    assert towers == [(3, 12, 3, False), (2, 12, 3, True)]
    assert found.vocabulary is None


def test_parameters_that_the_call_never_uses_count_everywhere():
    module = Decoder([layer()])
    module.spare = nn.Linear(9, 9)
    view = graphview.GraphView(module, inputs=IDS)
    found = describe(view.model)
    summary = scene_from(view._controller.capture().traits)["summary"]
    counts = {graphview.cost(view.model).parameters, found.parameters, summary["parameters"]}
    assert counts == {size(module)}
    assert shares(found)["Not used by this call"] == 90


def test_facts_follow_the_first_picture_of_a_model_that_needs_no_other_stage():
    controller = graphview.GraphView(Decoder([layer() for _ in range(4)]), inputs=IDS)._controller
    assert "facts" not in scene_from(controller.traits)["summary"]
    assert controller.traits["_progress"] == "Reading the facts"
    controller.finish()
    assert scene_from(controller.traits)["summary"]["facts"]["phrases"][0] == "4 layers"
    assert controller.traits["_progress"] == ""


class Residual(nn.Module):
    def __init__(self, before, after):
        super().__init__()
        stride = after // before
        self.branch = nn.Sequential(
            nn.Conv2d(before, after, 3, stride, 1), nn.BatchNorm2d(after), nn.ReLU(),
            nn.Conv2d(after, after, 3, 1, 1),
        )  # fmt: skip
        self.shortcut = nn.Conv2d(before, after, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        return (self.branch(x) + self.shortcut(x)).relu()


def test_a_convolutional_network_gives_its_blocks_stages_and_resolutions():
    widths = [4, 4, 4, 8, 8, 8, 16]
    module = nn.Sequential(
        nn.Conv2d(3, 4, 3, 2, 1), *map(Residual, widths, widths[1:]),
        nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 5),
    ).eval()  # fmt: skip
    found = describe(module, inputs=torch.ones(1, 3, 32, 48))
    assert found.towers == []
    assert rows(found)["Residual blocks"] == "6"
    assert rows(found)["Blocks in each stage"] == "2, 3, 1"
    assert rows(found)["Resolutions"] == "16×24, 8×12, 4×6"
    kinds = {"Convolutions": nn.Conv2d, "Norms": nn.BatchNorm2d, "Head": nn.Linear}
    assert shares(found) == {
        name: size(*(each for each in module.modules() if isinstance(each, kind)))
        for name, kind in kinds.items()
    }


def test_stages_are_not_given_where_a_block_of_another_kind_begins_one():
    plain = Residual(4, 8).branch
    module = nn.Sequential(Residual(4, 4), Residual(4, 4), plain, Residual(8, 8)).eval()
    found = rows(describe(module, inputs=torch.ones(1, 4, 8, 8)))
    assert found["Residual blocks"] == "3"
    assert "Blocks in each stage" not in found


def test_descriptions_stand_side_by_side_row_by_row():
    decoder = describe(Decoder([layer(), layer()]), inputs=IDS)
    encoder = describe(layer(12, 3, 3, causal=False), inputs=torch.ones(1, 7, 12))
    table = decoder | encoder | decoder
    assert str(table).split()[:3] == ["Decoder", "Layer", "Decoder"]
    assert rows(table)["Width"].split() == ["24", "12", "24"]
    assert rows(table)["Vocabulary"].split() == ["53", "–", "53"]
    assert table._repr_html_().count("<tr") == len([x for x in str(table).splitlines() if x])
    with pytest.raises(TypeError):
        decoder | "model.onnx"
