"""Runs with other sizes than the example's, and results by module path."""

import pytest
import torch
from numpy.testing import assert_allclose
from support.torch_modules import Function
from torch import nn

from graphview import GraphView, ModelError, load
from graphview.runtime.executing import run_model


class Language(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.places = nn.Embedding(9, 8), nn.Parameter(torch.randn(1, 6, 8))
        layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2)

    def forward(self, ids):
        return self.encoder(self.embed(ids) + self.places[:, : ids.shape[1]])


def ids(*shape):
    return torch.randint(9, shape)


@pytest.mark.parametrize("drawn", [(1, 6), (2, 3)])
def test_another_batch_or_length_needs_no_new_view(drawn):
    module = Language().eval()
    view = GraphView(module, inputs=ids(*drawn))
    for x in (ids(1, 1), ids(3, 6), ids(1, 4)):
        run = view.run(x)
        assert run.error is None
        assert_allclose(run.outputs["output"], module(x).detach(), atol=1e-5)
    with pytest.raises(ModelError, match=r"shape \[1, 7\], with which Language fails at add"):
        view.run(ids(1, 7))


def test_a_module_with_a_branch_takes_other_sizes():
    def branch(m, x):
        return torch.cond(x.sum() > 0, lambda x: m.layer(x), lambda x: x.cos(), (x,)).view(
            len(x), -1
        )

    module = Function(branch)
    run = run_model(load(module, inputs=torch.ones(2, 4)), torch.ones(5, 4))
    assert_allclose(run.outputs["output"], module.layer(torch.ones(5, 4)).detach())


def test_a_python_loop_of_another_length_is_another_path():
    model = load(Function(lambda m, x: sum(map(m.layer, x))), inputs=torch.ones(2, 4))
    for length in (1, 3):
        assert "another path" in run_model(model, torch.ones(length, 4)).error


def test_a_fresh_tensor_that_is_returned_and_read_stays_on_the_path():
    module = Function(lambda m, x: (fresh := torch.ones(2, 4), m.layer(x) + fresh))
    run = run_model(load(module, inputs=torch.ones(2, 4)), torch.ones(2, 4))
    assert (run.error, len(run.outputs)) == (None, 2)


def test_a_path_gives_what_a_hook_sees():
    module, x, seen = Language().eval(), ids(2, 5), {}
    run = run_model(load(module, inputs=x), x)
    for path in ("encoder.layers.1", "encoder.layers.0.self_attn", "encoder.layers.0.linear1"):
        with module.get_submodule(path).register_forward_hook(lambda *a: seen.update(out=a[2])):
            module(x)
        truth = seen["out"][0] if isinstance(seen["out"], tuple) else seen["out"]
        assert_allclose(run[path], truth.detach(), atol=1e-5)
    with pytest.raises(KeyError, match="no value or layer named 'decoder'"):
        run["decoder"]


def test_a_path_works_for_each_call_and_in_an_export():
    module, x = Function(lambda m, x: m.layer(m.layer(x))), torch.ones(2, 4)
    for model in (load(module, inputs=x), load(torch.export.export(module, (x,)))):
        run = run_model(model, x)
        assert_allclose(run["layer", 0], module.layer(x).detach())
        assert_allclose(run["layer", 1], module(x).detach())


def test_messages_name_the_module_and_the_mode_is_the_drawn_one():
    module = Language().eval()
    model, x = load(module, inputs=ids(1, 3)), ids(1, 3)
    truth = module(x).detach()
    module.train()
    assert_allclose(run_model(model, x).outputs["output"], truth, atol=1e-5)
    assert "in embed," in run_model(model, x + 9).error
    module.encoder.layers[1].linear2.bias.data[0] = torch.nan
    assert "in encoder.layers.1.linear2" in run_model(model, x).verdict
