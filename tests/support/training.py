"""Small modules to train, and the truth about their gradients from PyTorch itself."""

import copy

import torch
from torch import nn
from torch.nn.functional import cross_entropy


class Between(nn.Module):
    """Two layers, with a function between them."""

    def __init__(self, function=torch.relu):
        super().__init__()
        self.first, self.head, self.function = nn.Linear(6, 8), nn.Linear(8, 3), function

    def forward(self, x):
        return self.head(self.function(self.first(x)))


def perceptron(depth, activation, width=32):
    hidden = (layer for _ in range(depth - 2) for layer in (nn.Linear(width, width), activation()))
    return nn.Sequential(nn.Linear(6, width), activation(), *hidden, nn.Linear(width, 3))


class Residual(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(channels, channels, 3, padding=1), nn.BatchNorm2d(channels)
        self.relu = nn.ReLU(inplace=True)

    def forward(self, x):
        out = self.norm(self.conv(x))
        out += x
        return self.relu(out)


def small_cnn():
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 3), Residual(8), Residual(8), nn.Dropout(0.3)),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 3)),
    )


def small_gpt(**changes):
    from transformers import GPT2Config, GPT2LMHeadModel

    sizes = {"n_layer": 3, "n_head": 4, "n_embd": 32, "vocab_size": 50, "use_cache": False}
    return GPT2LMHeadModel(GPT2Config(**sizes | changes, bos_token_id=0, eos_token_id=0))


def batch(*shape):
    """Inputs of that shape, and a loss over three classes for them."""
    target = torch.arange((shape or (16,))[0]) % 3
    return torch.randn(shape or (16, 6)), lambda scores: cross_entropy(scores, target)


def true_gradients(module, inputs, loss):
    """The loss and the gradients of a copy, which draws the same random numbers."""
    twin = copy.deepcopy(module)
    with torch.random.fork_rng():
        value = loss(twin(**inputs) if isinstance(inputs, dict) else twin(inputs))
        value.backward()
    return value.item(), {name: weight.grad for name, weight in twin.named_parameters()}
