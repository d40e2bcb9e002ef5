"""Small PyTorch modules, and what `torch.export` calls the parts of a module."""

from functools import cache

import torch
from torch import nn

from graphview import load
from graphview.readers.pytorch.live.containers import named_tensors


class Function(nn.Module):
    """`function(self, x)` as a module, which holds a linear `layer` and any other members."""

    def __init__(self, function, **members):
        super().__init__()
        self.layer = nn.Linear(4, 4)
        self.function = function
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, x):
        return self.function(self, x)


def exported(module, inputs):
    """The model of the module's own export. A result becomes its tensors, as export needs."""
    args, kwargs = ((), inputs) if isinstance(inputs, dict) else (inputs, {})
    args = args if isinstance(args, tuple) else (args,)
    with module.register_forward_hook(lambda _, __, out: tuple(named_tensors(out).values())):
        return load(torch.export.export(module, args, kwargs, strict=False))


def naming(model, like=None):
    """Each node's name, operator, scope, settings and values. Outputs are named as in `like`.

    A module's model names its outputs after the result, and leaves out literals that nothing reads.
    """
    pairs = zip(model.main.outputs, (like or model).main.outputs, strict=True)
    outputs = {ours: theirs.name for ours, theirs in pairs}
    read = {*model.main.outputs}
    for node in reversed(model.main.nodes):
        if not read.isdisjoint(node.outputs) or not _is_literal(node):
            read.update(node.inputs, node.outputs)
    return [value.name for value in model.main.inputs] + [
        (
            node.name,
            node.op,
            node.scope,
            dict(node.attrs),
            [outputs.get(value, value.name) for value in node.inputs],
            [(outputs.get(value, value.name), value.dtype, value.shape) for value in node.outputs],
        )
        for node in model.main.nodes
        if not read.isdisjoint(node.outputs)
    ]


@cache
def _is_literal(node):
    return not node.op.endswith("_") and all(
        value.producer and _is_literal(value.producer) for value in node.inputs
    )
