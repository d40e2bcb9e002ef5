"""The textbook's blocks as a student would write them, under names that give nothing away."""

import torch
from torch import nn
from torch.nn import functional as F

WIDTH, HEADS, HEAD_SIZE, LENGTH, VOCABULARY = 24, 6, 4, 7, 53
IDS = torch.arange(LENGTH)[None]
TOKENS = torch.zeros(1, LENGTH, WIDTH)
IMAGE = torch.zeros(1, 8, 16, 16)


class Formula(nn.Module):
    """A function of its parts and its inputs."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.function(self, x)


def linear(before=WIDTH, after=WIDTH, **options):
    return nn.Linear(before, after, **options)


def stored(*shape):
    return nn.Parameter(torch.rand(*shape) + 1)


def conv(before, after, kernel=1, **options):
    return nn.Conv2d(before, after, kernel, padding=kernel // 2, **options)


def unit(before, after, kernel=1, **options):
    return nn.Sequential(conv(before, after, kernel, **options), nn.BatchNorm2d(after), nn.ReLU())


def rms_norm():
    return Formula(
        lambda m, x: x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * m.a, a=stored(WIDTH)
    )


def _angles():
    return torch.outer(torch.arange(LENGTH).float(), torch.tensor([1.0, 0.1]))


def swap_halves(x):
    angles = _angles().repeat(1, 2)
    swapped = torch.cat([-x[..., HEAD_SIZE // 2 :], x[..., : HEAD_SIZE // 2]], -1)
    return x * angles.cos() + swapped * angles.sin()


def turn_pairs(x):
    even, odd, cos, sin = x[..., 0::2], x[..., 1::2], _angles().cos(), _angles().sin()
    return torch.stack([even * cos - odd * sin, odd * cos + even * sin], -1).flatten(-2)


def causal():
    return torch.ones(LENGTH, LENGTH).tril() > 0


class Mixer(nn.Module):
    """Multi-head attention."""

    def __init__(self, *, fused=False, mask=None, shared=HEADS, turn=None, scale=HEAD_SIZE**-0.5):
        super().__init__()
        self.fused, self.mask, self.turn, self.scale = fused, mask, turn, scale
        self.a, self.d = linear(), linear()
        self.b, self.c = (linear(after=shared * HEAD_SIZE) for _ in range(2))

    def forward(self, x, memory=None):
        memory = x if memory is None else memory
        q, k, v = (
            t.view(1, t.shape[1], -1, HEAD_SIZE).transpose(1, 2)
            for t in (self.a(x), self.b(memory), self.c(memory))
        )
        if self.turn:
            q, k = self.turn(q), self.turn(k)
        return self.d(self.mix(q, k, v).transpose(1, 2).reshape(1, -1, WIDTH))

    def mix(self, q, k, v):
        if (sharing := HEADS * HEAD_SIZE // self.b.out_features) > 1:
            k, v = (t[:, :, None].expand(-1, -1, sharing, -1, -1).flatten(1, 2) for t in (k, v))
        mask = self.mask() if self.mask else None
        if self.fused:
            return F.scaled_dot_product_attention(q, k, v, mask, scale=self.scale)
        scores = q @ k.transpose(-1, -2) * self.scale
        return (scores if mask is None else scores.masked_fill(~mask, -1e9)).softmax(-1) @ v


def one_head():
    def attend(m, x):
        scores = m.a(x) @ m.b(x).transpose(-1, -2) * HEAD_SIZE**-0.5
        return scores.masked_fill(~causal(), -1e9).softmax(-1) @ m.c(x)

    return Formula(attend, **{name: linear(after=HEAD_SIZE, bias=False) for name in "abc"})


def separate_heads():
    return Formula(
        lambda m, x: m.b(torch.cat([head(x) for head in m.a], -1)),
        a=nn.ModuleList(one_head() for _ in range(HEADS)),
        b=linear(),
    )


def latent_mixer():
    """Its keys and values are made from one narrow vector."""
    mixer = Mixer()
    mixer.b, mixer.c = linear(5), linear(5)
    return Formula(lambda m, x: m.a(x, m.c(m.b(x))), a=mixer, b=linear(after=5), c=nn.LayerNorm(5))


def perceptron():
    return nn.Sequential(linear(after=40), nn.GELU(), linear(40))


def gated():
    parts = {"a": linear(after=40), "b": linear(after=40), "c": linear(40)}
    return Formula(lambda m, x: m.c(F.silu(m.a(x)) * m.b(x)), **parts)


def mixture(count=5, active=2, *, shared=False):
    def route(m, x):
        scores, chosen = m.a(x).softmax(-1).topk(active)
        weights = [(scores * (chosen == at)).sum(-1, keepdim=True) for at in range(count)]
        first, *rest = (weight * expert(x) for weight, expert in zip(weights, m.b, strict=True))
        return sum(rest, first) + m.c(x) if shared else sum(rest, first)

    experts = nn.ModuleList(gated() for _ in range(count))
    return Formula(route, a=linear(after=count, bias=False), b=experts, c=shared and gated())


class Step(nn.Module):
    """A transformer layer."""

    def __init__(self, mixer, second, reader=None, norm=lambda: nn.LayerNorm(WIDTH)):
        super().__init__()
        self.a, self.b, self.c = mixer, reader, second
        self.d, self.e, self.f = norm(), norm() if reader else None, norm()

    def forward(self, x, memory=None):
        x = x + self.a(self.d(x))
        if self.b:
            x = x + self.b(self.e(x), memory)
        return x + self.c(self.f(x))


def language_model(step, count=2):
    return Formula(
        lambda m, ids: m.d(m.c(m.a(ids) + m.b(torch.arange(ids.shape[1])))),
        a=nn.Embedding(VOCABULARY, WIDTH),
        b=nn.Embedding(16, WIDTH),
        c=nn.Sequential(*(step() for _ in range(count))),
        d=linear(after=VOCABULARY),
    )


def lstm_step(m, x, state):
    hidden, memory = state
    i, f, g, o = (m.a(x) + m.b(hidden)).chunk(4, -1)
    memory = f.sigmoid() * memory + i.sigmoid() * g.tanh()
    return o.sigmoid() * memory.tanh(), memory


def gru_step(m, x, state):
    (xr, xz, xn), (hr, hz, hn) = m.a(x).chunk(3, -1), m.b(state[0]).chunk(3, -1)
    reset, update = (xr + hr).sigmoid(), (xz + hz).sigmoid()
    return ((1 - update) * (xn + reset * hn).tanh() + update * state[0],)


def plain_step(m, x, state):
    return ((m.a(x) + m.b(state[0])).tanh(),)


def unrolled(step, gates):
    """Three steps, whose first state is the first two tokens."""

    def run(m, x):
        state = x[:, 0], x[:, 1]
        for at in (2, 3, 4):
            state = step(m, x[:, at], state)
        return state[0]

    return Formula(run, a=linear(after=gates * WIDTH), b=linear(after=gates * WIDTH))


def shortcut(*layers, projection=None):
    return Formula(
        lambda m, x: F.relu(m.a(x) + m.b(x)),
        a=nn.Sequential(*layers),
        b=projection or nn.Identity(),
    )


def excitation(gate=torch.sigmoid, pool=lambda x: x.mean((2, 3), keepdim=True)):
    return Formula(lambda m, x: x * gate(m.b(F.relu(m.a(pool(x))))), a=conv(8, 2), b=conv(2, 8))


def branches(*kernels, **options):
    return Formula(
        lambda m, x: torch.cat([branch(x) for branch in m.a], 1),
        a=nn.ModuleList(unit(8, 8 // len(kernels), kernel, **options) for kernel in kernels),
    )


def growing(count):
    def run(m, x):
        for layer in m.a:
            x = torch.cat([x, layer(x)], 1)
        return m.b(x)

    layers = nn.ModuleList(unit(8 + 4 * at, 4, 3) for at in range(count))
    return Formula(run, a=layers, b=conv(8 + 4 * count, 8))


def searched_cell(stride):
    def separable(kernel):
        return nn.Sequential(nn.ReLU(), conv(8, 8, kernel, groups=8, stride=stride), conv(8, 2))

    return Formula(
        lambda m, x: torch.cat([a(x) + b(x) for a, b in zip(m.a, m.b, strict=True)], 1),
        a=nn.ModuleList(separable(3) for _ in range(4)),
        b=nn.ModuleList(separable(5) for _ in range(4)),
    )


def image_model(*blocks):
    """Enough layers around the blocks that the model is not a small one."""
    ends = (nn.AdaptiveAvgPool2d(1), nn.Flatten(), linear(8, 10))
    return nn.Sequential(unit(8, 8, 7), nn.MaxPool2d(2), unit(8, 8, 5), *blocks, unit(8, 8), *ends)


def u_net():
    def pair(before, after):
        return nn.Sequential(conv(before, after, 3), nn.ReLU(), conv(after, after, 3), nn.ReLU())

    def run(m, x):
        skips = []
        for down in m.a:
            skips.append(down(x))
            x = F.max_pool2d(skips[-1], 2)
        x = m.b(x)
        for up in m.c:
            x = up(torch.cat([skips.pop(), F.interpolate(x, scale_factor=2)], 1))
        return x

    downs, ups = [pair(8, 4), pair(4, 6)], [pair(15, 6), pair(10, 4)]
    return Formula(run, a=nn.ModuleList(downs), b=pair(6, 9), c=nn.ModuleList(ups))
