"""A training plan equals what PyTorch keeps, on the meta device too."""

import pytest
import torch
from support.networks import transformer
from support.training import small_gpt
from transformers import ResNetConfig, ResNetForImageClassification

from graphview import load, plan_memory

DIMS = {"batch": 2, "tokens": 16}


def resnet_18():
    sizes = {"layer_type": "basic", "depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512]}
    return ResNetForImageClassification(ResNetConfig(**sizes)), torch.zeros(2, 3, 64, 64)


def gpt(**changes):
    return small_gpt(**changes), torch.zeros(2, 64, dtype=torch.int64)


def saved_by_pytorch(module, x):
    weights = {tensor.untyped_storage().data_ptr() for tensor in module.state_dict().values()}
    sizes = {}

    def keep(tensor):
        sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        result = module(x)
    return sum(size for at, size in sizes.items() if at not in weights), result.logits


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize("build", [resnet_18, gpt, lambda: gpt(attn_pdrop=0)])
def test_the_plan_equals_a_real_step(build, device):
    module, x = build()
    next(module.parameters()).requires_grad_(False)
    saved, logits = saved_by_pytorch(module, x)
    logits.sum().backward()
    optimizer = torch.optim.Adam(module.parameters())
    optimizer.step()
    states = [each for state in optimizer.state.values() for each in state.values() if each.ndim]
    true = {
        "weights": sum(weight.nbytes for weight in module.parameters()),
        "gradients": sum(w.grad.nbytes for w in module.parameters() if w.grad is not None),
        "optimizer": sum(state.nbytes for state in states),
        "activations": pytest.approx(saved, rel=0.02),
    }
    module.to(device).tie_weights()
    model = load(module, inputs=x)
    plan = plan_memory(model, training="adam")
    assert plan.training == true
    assert plan.peak == plan_memory(model).peak


def test_a_file_gets_an_estimate():
    plan = plan_memory(transformer(2), training="sgd", dims=DIMS)
    assert plan.training["gradients"] == plan.training["weights"] > plan.training["optimizer"] == 0
    assert plan.training["activations"] > plan.peak
    assert "estimated" in repr(plan)
    with pytest.raises(ValueError, match="'adam' or 'sgd'"):
        plan_memory(transformer(2), training="lion", dims=DIMS)
