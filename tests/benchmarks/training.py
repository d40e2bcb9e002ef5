"""How much `watch` slows a training loop."""

import time
from contextlib import nullcontext
from statistics import median

from .report import at_most

STEPS = 100
ROUNDS = 7


def watching(options):
    import torch
    from torch import nn

    from graphview import GraphView

    torch.manual_seed(0)
    model = nn.Sequential(
        *(nn.Conv2d(1, 16, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(800, 64), nn.ReLU(), nn.Linear(64, 10)),
    )
    x, y = torch.randn(64, 1, 28, 28), torch.arange(64) % 10
    view, optimizer = GraphView(model, inputs=x), torch.optim.SGD(model.parameters(), 0.01)

    def seconds(context):
        start = time.perf_counter()
        with context:
            for _ in range(STEPS):
                optimizer.zero_grad()
                nn.functional.cross_entropy(model(x), y).backward()
                optimizer.step()
        return time.perf_counter() - start

    seconds(view.watch())
    # In turns, so that a slow spell of the machine hits both.
    pairs = [(seconds(nullcontext()), seconds(view.watch(every=10))) for _ in range(ROUNDS)]
    slowing = 100 * (median(watched / plain for plain, watched in pairs) - 1)
    detail = f"a plain step takes {1000 * median(plain for plain, _ in pairs) / STEPS:.1f} ms"
    yield at_most(
        "A small CNN: slowing by watch(every=10)", slowing, 10, "%", digits=1, detail=detail
    )
