"""Small transformers in PyTorch, with sizes that no default would give."""

import torch
from torch import nn
from torch.nn import functional

VOCABULARY = 53


class Attention(nn.Module):
    def __init__(self, width, heads, kv_heads, *, causal):
        super().__init__()
        self.size, self.sharing, self.causal = width // heads, heads // kv_heads, causal
        self.query, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.key, self.value = (nn.Linear(width, kv_heads * self.size) for _ in range(2))

    def forward(self, x):
        query, key, value = (
            part(x).unflatten(-1, (-1, self.size)).transpose(1, 2)
            for part in (self.query, self.key, self.value)
        )
        self.cache_bytes = (key.numel() + value.numel()) * key.element_size() // x.shape[1]
        if self.sharing > 1:
            key, value = (each.repeat_interleave(self.sharing, 1) for each in (key, value))
        mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=self.causal)
        return self.out(mixed.transpose(1, 2).flatten(2))


def feed_forward(width):
    return nn.Sequential(
        nn.Linear(width, 2 * width + 1), nn.GELU(), nn.Linear(2 * width + 1, width)
    )


class Mixture(nn.Module):
    def __init__(self, width, count, active):
        super().__init__()
        self.router, self.active = nn.Linear(width, count, bias=False), active
        self.experts = nn.ModuleList(feed_forward(width) for _ in range(count))

    def forward(self, x):
        scores = self.router(x).softmax(-1)
        best, chosen = scores.topk(self.active)
        shares = torch.zeros_like(scores).scatter(-1, chosen, best)
        results = torch.stack([expert(x) for expert in self.experts], -2)
        return (results * shares.unsqueeze(-1)).sum(-2)


class Layer(nn.Module):
    def __init__(self, width, mixer, second=None, norm=nn.RMSNorm):
        super().__init__()
        self.norm1, self.norm2 = norm(width), norm(width)
        self.mixer, self.second = mixer, second or feed_forward(width)

    def forward(self, x):
        x = x + self.mixer(self.norm1(x))
        return x + self.second(self.norm2(x))


def layer(width=24, heads=6, kv_heads=2, *, causal=True, second=None, norm=nn.RMSNorm):
    return Layer(width, Attention(width, heads, kv_heads, causal=causal), second, norm)


class Decoder(nn.Module):
    def __init__(self, layers, width=24, *, tied=False):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, width)
        self.layers = nn.Sequential(*layers)
        self.head = nn.Linear(width, VOCABULARY, bias=False)
        if tied:
            self.head.weight = self.embedding.weight

    def forward(self, ids):
        return self.head(self.layers(self.embedding(ids)))


IDS = torch.arange(7)[None]


def size(*modules):
    return sum(weight.numel() for weight in nn.ModuleList(modules).parameters())
