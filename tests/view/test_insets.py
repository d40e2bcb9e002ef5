"""Insets as a program sees them, and the export of one block."""

import random
from xml.etree import ElementTree

import pytest
from support.front_end import FrontEnd
from support.networks import resnet, transformer, translator
from support.sample_models import two_blocks

from graphview import GraphView
from graphview.export import render


def titles(view):
    boxes = {box.id: box for box in view.boxes(insets=True)}
    return [boxes[id].title for id in view.insets]


def stack_of(view):
    return next(box for box in view.boxes() if box.repeat > 1)


def drawn_ids(svg):
    return sorted(
        box.get("data-id") for box in ElementTree.fromstring(svg).iterfind(".//*[@data-id]")
    )


def test_a_transformer_opens_with_its_layer_and_that_layers_parts():
    view = GraphView(transformer(4))
    layer, *parts = titles(view)
    assert layer.endswith(" layer")
    assert parts == ["Self-attention", "Feed-forward"]
    inside = [box.title for box in view.boxes(insets=True) if box.parent == view.insets[1]]
    assert inside[:3] == ["Query", "Key", "Value"]


def test_a_stack_of_single_layers_keeps_its_whole_inset():
    import torch
    from support.textbook import Formula, conv
    from torch import nn

    def pair(before, after):
        return nn.Sequential(conv(before, after, 3), nn.ReLU(), conv(after, after, 3), nn.ReLU())

    def run(m, x):
        for stage in m.stages:
            x = nn.functional.max_pool2d(stage(x), 2)
        return x

    stages = nn.ModuleList(pair(2**n, 2 ** (n + 1)) for n in range(4))
    view = GraphView(Formula(run, stages=stages), inputs=torch.zeros(1, 1, 32, 32))
    view.insets = [stack_of(view).id]
    assert titles(view) == ["3×3 conv ×2"]


def test_each_tower_and_each_kind_of_member_gets_an_inset():
    assert titles(GraphView(translator())) == ["Encoder layer", "Decoder layer"]
    assert titles(GraphView(resnet([2, 5]))) == ["Residual block"] * 2


@pytest.mark.parametrize("options", [{"insets": False}, {"depth": 0}, {"depth": 1}])
def test_a_view_can_start_without_insets(options):
    view = GraphView(transformer(4), **options)
    assert view.insets == ()
    view.update(transformer(5))
    assert view.insets == ()
    assert view.boxes(insets=True) == view.boxes()


def test_without_the_argument_boxes_and_links_leave_insets_out():
    view, plain = GraphView(transformer(4)), GraphView(transformer(4), insets=False)
    ends = [[(link.source, link.target) for link in each.links()] for each in (view, plain)]
    assert [box.id for box in view.boxes()] == [box.id for box in plain.boxes()]
    assert ends[0] == ends[1]
    ids = {box.id for box in view.boxes(insets=True)}
    links = view.links(insets=True)
    assert len(links) > len(view.links())
    assert all({link.source, link.target} <= ids for link in links)


def test_an_inset_takes_the_place_of_an_open_box_and_gives_it_back():
    view = GraphView(two_blocks(), depth=1)
    view.inset("encoder")
    (encoder,) = (box for box in view.boxes() if box.label == "encoder")
    assert (view.insets, encoder.is_open) == ((encoder.id,), False)
    assert [b.label for b in view.boxes(insets=True) if b.parent == encoder.id] == [
        "project",
        "Relu",
    ]
    view.expand(encoder)
    assert view.insets == (encoder.id,)
    assert view.boxes(insets=True) == view.boxes()


def test_a_stack_is_shown_by_its_first_member():
    view = GraphView(transformer(4), insets=False)
    view.insets = [stack_of(view).id]
    first = view.insets
    view.insets = []
    view.inset(stack_of(view))
    view.expand(stack_of(view))
    members = [box.id for box in view.boxes() if box.parent == stack_of(view).id]
    assert first == view.insets == (members[0],)


def test_what_has_no_inside_is_refused():
    view = GraphView(two_blocks())
    with pytest.raises(ValueError, match="no inside"):
        view.inset("x")
    with pytest.raises(TypeError, match=r"view\.inset"):
        GraphView(two_blocks(), insets="encoder")


def test_the_levels_of_an_inset_are_sent_with_it():
    view = GraphView(transformer(12))
    front = FrontEnd(view)
    (member,) = view._controller.targets.places("layer.7")
    assert member.id not in {level["id"] for level in front.scene["levels"]}
    front.write(insets=[member.id])
    assert member.id in {level["id"] for level in front.scene["levels"]}


def test_another_model_gets_its_own_insets_unless_the_user_chose():
    view = GraphView(transformer(4))
    view.update(resnet([2, 5]))
    assert titles(view) == ["Residual block"] * 2
    view.insets = []
    view.update(transformer(4))
    assert view.insets == ()


@pytest.mark.parametrize("seed", range(4))
def test_the_renderer_draws_each_box_that_python_lists_once(seed):
    rng = random.Random(seed)
    view = GraphView(transformer(3), direction=["down", "right", "up", "left"][seed])
    view.expand_all()
    groups = [box.id for box in view.boxes() if box.can_open]
    view.expanded = rng.sample(groups, len(groups) // 3)
    view.insets = rng.sample(groups, 6)
    listed = sorted(box.id for box in view.boxes(insets=True))
    assert len(listed) > len(view.boxes())
    assert drawn_ids(render(view._controller.capture(), "svg")) == listed


def test_a_focus_saves_one_block_and_leaves_the_view_alone(tmp_path):
    view = GraphView(transformer(3))
    before = view.get_state(["expanded", "insets", "_focus"])
    view.save(tmp_path / "block.svg", focus="layer.1.mlp")
    assert view.get_state(["expanded", "insets", "_focus"]) == before
    (block,) = view._controller.targets.places("layer.1.mlp")
    drawn = [id for id in drawn_ids((tmp_path / "block.svg").read_text()) if id[0] != ">"]
    assert drawn == sorted(place.id for place in (block, *block.children))
    with pytest.raises(ValueError, match="extract"):
        view.save(tmp_path / "block.onnx", focus="layer.1.mlp")
    with pytest.raises(ValueError, match="empty"):
        view.save(tmp_path / "none.svg", focus=[])
