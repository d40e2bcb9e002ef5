"""The sentences for mistakes that PyTorch really refuses."""

import numpy as np
import pytest
import torch
from support.faulty_models import mismatched
from support.front_end import connect
from torch import nn

from graphview import GraphView

ones = torch.ones


def report_of(forward, layer, example):
    net = type("Net", (nn.Module,), {"forward": lambda self, x: forward(self.layer, x)})()
    net.layer = layer
    (report,) = connect(GraphView(net, inputs=example)).decorations["reports"]
    return report


@pytest.mark.parametrize(
    ("layer", "example", "headline", "detail"),
    [
        (nn.Linear(12, 2), ones(8, 3, 4), "expects 12 features and got 4", "3×4 would be 12"),
        (nn.Conv2d(3, 2, 3), ones(2, 8, 8, 3), "expects 3 channels and got 8", "channels last"),
        (nn.Conv2d(1, 2, 3), ones(5, 8, 8), "expects 1 channel and got 5", "as one example"),
        (nn.Conv2d(1, 2, 3), ones(5, 64), "expects 4 axes and got 2", "5×64"),
        (
            nn.Conv2d(1, 2, 5),
            ones(1, 1, 3, 3),
            "has a window of 5×5, and its input is only 3×3",
            "",
        ),
        (nn.BatchNorm1d(6), ones(2, 4, 6), "expects 6 channels and got 4", "axis 1"),
        (nn.LayerNorm(8), ones(2, 6), "normalises over 8 and got 6", "2×6"),
        (nn.Linear(4, 2), ones(3, 4).double(), "has float32 weights and got float64", "NumPy"),
        (nn.Embedding(9, 2), ones(3), "expects integer indices and got float32", ""),
        (nn.Embedding(9, 2), torch.tensor([0, 9]), "has 9 entries and got the index 9", "0 to 8"),
        (nn.Embedding(9, 2), torch.tensor([-1]), "has 9 entries and got the index -1", ""),
    ],
)
def test_a_layer_that_refuses_its_input(layer, example, headline, detail):
    report = report_of(lambda layer, x: layer(x), layer, example)
    assert report["headline"] == f"layer {headline}."
    assert detail in report["explanation"]


@pytest.mark.parametrize(
    ("forward", "headline"),
    [
        (lambda f, x: f(x) + x, "add cannot combine 2×5 with 2×4."),
        (
            lambda f, x: nn.functional.mse_loss(f(x), x),
            "broadcast_tensors cannot combine 2×5 with 2×4.",
        ),
        (lambda f, x: f(x) @ x, "matmul cannot multiply 2×5 by 2×4."),
        (lambda f, x: torch.cat([f(x), x]), "cat cannot join 2×5 and 2×4."),
        (lambda f, x: f(x).view(-1, 4), "view cannot give 2×5 the shape (-1, 4)."),
        (lambda f, x: f(x) * ones(5, device="meta"), "mul got tensors on cpu and meta."),
    ],
)
def test_tensors_that_do_not_fit_each_other(forward, headline):
    assert report_of(forward, nn.Linear(4, 5), ones(2, 4))["headline"] == headline


def test_a_failure_that_the_shapes_do_not_explain_is_only_quoted():
    report = report_of(lambda f, x: f(x).t().view(-1), nn.Linear(4, 5), ones(2, 4))
    assert report["headline"].startswith("view failed: view size is not compatible")
    assert "explanation" not in report


@pytest.mark.filterwarnings("ignore")
def test_a_run_that_fails_gets_the_same_sentence():
    view = GraphView(mismatched())
    front = connect(view)
    run = view.run({"a": np.ones(2, np.float32), "b": np.ones(3, np.float32)})
    assert front.decorations["reports"][0]["headline"] == "Add cannot combine 2 with 3."
    assert "Add cannot combine 2 with 3." in repr(run)
