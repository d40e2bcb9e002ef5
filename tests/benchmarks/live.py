"""Processor time from a live PyTorch module to something to display, beside other viewers."""

import statistics
import subprocess
from pathlib import Path

from .report import Row, at_most

PEERS = ("torchview", "torchvista", "torchlens")
TITLES = {"resnet50": "ResNet-50", "gpt2": "GPT-2", "llama32": "Llama, 32 narrow layers"}


def capture(options):
    if not options.live_peers:
        yield Row("Live PyTorch modules", "not measured: pass --live-peers")
        return
    for name, title in TITLES.items():
        runs = [_seconds(options, "graphview", name) for _ in range(options.repeats)]
        assert None not in runs, f"GraphView failed on {name}"
        ours = statistics.median(runs)
        peers = {peer: _seconds(options, peer, name) for peer in PEERS}
        times = (f"{peer} {f'{t:.2f} s' if t else 'fails'}" for peer, t in peers.items())
        detail = f"{ours:.2f} s; {', '.join(times)}"
        if name == "llama32":
            rival, limit, against = peers["torchlens"], 0.125, "TorchLens"
        else:
            rival, limit, against = min(filter(None, peers.values())), 2, "the fastest peer"
        measure = f"{title}, processor time against {against}"
        yield at_most(measure, ours / rival, limit, "×", digits=2, detail=detail)
        if name == "llama32":
            yield from _from_configuration(options, ours)


def _from_configuration(options, narrow):
    """`narrow` is the time for the live Llama of 32 narrow layers."""
    runs = [_measured(options, "graphview", "llama70b") for _ in range(options.repeats)]
    assert None not in runs, "GraphView failed on the configuration"
    memory, seconds = map(statistics.median, zip(*runs, strict=True))
    title = "Llama 70 B from its configuration"
    measure = f"{title}, processor time against the narrow Llama"
    yield at_most(measure, seconds / narrow, 3, "×", digits=2, detail=f"{seconds:.2f} s")
    yield at_most(f"{title}, memory beyond the imports", memory, 300, " MB")


def _seconds(options, viewer, name):
    measured = _measured(options, viewer, name)
    return measured and measured[1]


def _measured(options, viewer, name):
    """Megabytes and seconds, in a process of its own. None if the viewer fails."""
    script = Path(__file__).with_name("live_viewer.py")
    command = [options.live_peers, "-P", script, viewer, name]
    done = subprocess.run(command, capture_output=True, check=False)
    return None if done.returncode else tuple(map(float, done.stdout.split()[-2:]))
