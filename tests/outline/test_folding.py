"""What has no box of its own can still be reached, traced and edited."""

import onnx
import pytest
import torch
from support import textbook as book
from support.figures import Figure
from support.front_end import connect
from support.networks import Network
from support.textbook import TOKENS, Formula, Mixer, Step, linear
from torch import nn

from graphview import GraphView


def with_no_ops():
    net = Network()
    x = net.op("/first", "Neg", "x")
    x = net.op("/block", "Identity", net.op("/block", "Relu", x))
    x = net.op("/block", "Tanh", net.op("/block", "Cast", x, to=onnx.TensorProto.FLOAT))
    return net.finish({"x": (1, 4)}, net.op("/last", "Abs", x))


def test_a_no_op_has_no_box_but_is_selected_and_traced():
    view = GraphView(with_no_ops())
    view.expand_all()
    assert [box.node.op for box in view.boxes() if box.node] == ["Neg", "Relu", "Tanh", "Abs"]
    for node in (*view.model.find(op="Identity"), *view.model.find(op="Cast")):
        view.select(node)
        assert [node in box.nodes for box in view.selected_boxes] == [True]
        assert {"Tanh", "Abs"} <= {each.op for each in view.trace(node, "downstream")}


def test_a_group_is_extracted_and_removed_with_its_no_ops():
    view = GraphView(with_no_ops())
    part = view.extract("block")
    assert [node.op_type for node in part.graph.node] == ["Relu", "Identity", "Cast", "Tanh"]
    assert len(part.graph.input) == len(part.graph.output) == 1
    view.edit.remove("block")
    assert [node.op for node in view.model.nodes()] == ["Neg", "Abs"]


def test_a_detach_keeps_its_box():
    module = Formula(lambda m, x: m.b(m.a(x).detach().contiguous()), a=linear(), b=linear())
    assert Figure("live", module, TOKENS).first_view == [
        "Linear 24 → 24",
        "detach",
        "Linear 24 → 24",
    ]


@pytest.mark.parametrize("plumbing", [False, True])
def test_reshapes_and_unused_masks_join_a_block(plumbing):
    def run(m, x):
        book.causal().logical_not()
        x = m.a[0](x.view(x.shape)).transpose(1, 2)
        return m.a[1](x.transpose(1, 2))

    steps = nn.ModuleList(Step(Mixer(), book.perceptron()) for _ in range(2))
    view = GraphView(Formula(run, a=steps), inputs=TOKENS, plumbing=plumbing, depth=0)
    if not plumbing:
        assert {box.title for box in view.boxes() if box.nodes and box.kind != "input"} == {
            "Encoder layer ×2"
        }
    view.expand_all()
    drawn = {
        node
        for box in view.boxes()
        if box.node
        for node in (box.nodes[:1] if plumbing else box.nodes)
    }
    assert drawn == set(view.model.nodes())
    assert {box.node for box in view.boxes()} >= set(view.model.find(op="transpose"))


def test_a_box_gives_the_shape_of_its_main_input():
    class Conditioned(nn.Module):
        def __init__(self):
            super().__init__()
            self.a, self.b = nn.Sequential(linear(1, 8), nn.SiLU(), linear(8, 8)), book.conv(8, 8)

        def forward(self, time, x):
            return self.b(x) * self.a(time)[..., None, None]

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.block, self.last = Conditioned(), book.conv(8, 2)

        def forward(self, time, x):
            return self.last(self.block(time, x))

    view = GraphView(Model(), inputs=(torch.zeros(1, 1), book.IMAGE))
    block = next(box for box in connect(view).boxes.values() if box["label"] == "block")
    assert block["shapes"] == "1×8×16×16 → 1×8×16×16"


@pytest.mark.parametrize(("layout", "has_box"), [("{1,0}", False), ("{0,1}", True)])
def test_a_reshape_to_the_same_shape_folds_unless_it_changes_the_layout(tmp_path, layout, has_box):
    path = tmp_path / "square.hlo"
    path.write_text(
        f"""HloModule square
        ENTRY main {{
          x = f32[4,4]{{1,0}} parameter(0)
          first = f32[4,4]{{1,0}} negate(x)
          moved = f32[4,4]{layout} bitcast(first)
          ROOT last = f32[4,4]{layout} tanh(moved)
        }}"""
    )
    assert any(box.label == "bitcast" for box in GraphView(path).boxes()) == has_box
