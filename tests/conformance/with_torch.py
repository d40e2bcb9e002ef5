import io

import torch
from torch import nn
from torch.nn import functional

import graphview


def cnn():
    layers = nn.Sequential(
        nn.Conv2d(3, 8, (3, 2), (2, 1), bias=False),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.ConvTranspose2d(8, 4, 2, 2, bias=False),
        nn.Flatten(),
        nn.Linear(256, 10, bias=False),
    )
    return layers, torch.ones(1, 3, 17, 9)


def grouped():
    depthwise = nn.Conv2d(4, 8, 3, groups=4, bias=False)
    dilated = nn.Conv2d(8, 6, 3, dilation=2, groups=2, bias=False)
    return nn.Sequential(depthwise, dilated), torch.ones(1, 4, 9, 9)


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.norm = nn.Embedding(11, 16), nn.LayerNorm(16)
        self.query, self.key, self.value, self.out = (nn.Linear(16, 16, False) for _ in range(4))
        self.up, self.down = nn.Linear(16, 24, False), nn.Linear(24, 16, False)

    def forward(self, tokens):
        x = self.embedding(tokens)
        parts = (self.query(x), self.key(x), self.value(x))
        heads = [part.view(2, 6, 2, 8).transpose(1, 2) for part in parts]
        mixed = functional.scaled_dot_product_attention(*heads).transpose(1, 2).reshape(2, 6, 16)
        return self.down(torch.relu(self.up(self.norm(x + self.out(mixed)))))


def transformer():
    return Transformer(), torch.zeros(2, 6, dtype=torch.long)


def lstm():
    return nn.Sequential(nn.LSTM(6, 7, batch_first=True)), torch.ones(2, 5, 6)


class SmallOperators(nn.Module):
    def forward(self, x):
        return (
            x.permute(0, 2, 3, 1),
            x.narrow(1, 1, 2),
            torch.cat([x, x.sin()], -2),
            x.chunk(2, 2)[1],
            functional.pad(x, (1, 2)),
            x.repeat(1, 2, 1, 1),
            x.topk(2)[0],
            x.clamp(0, 6),
            torch.where(x > 0.5, x, -1.0),
            x**3,
            x.softmax(-1),
            x.sum(1),
        )


def small_operators():
    return SmallOperators(), torch.ones(2, 3, 4, 5)


def _live(built):
    module, example = built
    return graphview.load(module.eval(), inputs=example)


def _archive(built):
    module, example = built
    file = io.BytesIO()
    torch.export.save(torch.export.export(module.eval(), (example,)), file)
    return file.getvalue()


def _traced(built):
    module, example = built
    return graphview.load(torch.fx.symbolic_trace(module.eval()), inputs=example)


FORMATS = {"PyTorch": _live, "pt2": _archive, "torch.fx": _traced}
