"""What a view costs the kernel, each measured in a process of its own."""

import multiprocessing
import resource
import sys
import time

import onnx
from support.networks import transformer

from .report import at_most

SIZES = (10_000, 100_000)


def memory(options):
    for sample in options.samples:
        if sample.name == "Kokoro":
            _, megabytes = _apart(_cost, sample.path, True)
            yield at_most("Kokoro: memory added to the kernel", megabytes, 100, " MB")


def comparing(options):
    for sample in options.samples:
        if sample.name == "Piper":
            optimized = options.folder / "optimized.onnx"
            _apart(_save_optimized, sample.path, optimized)
            compared, opened = _apart(_comparison_cost, sample.path, optimized)
            measure = "Piper: comparing with its optimised form, over opening both"
            detail = f"{compared:.2f} s; opening {opened:.2f} s"
            yield at_most(measure, compared / opened, 2, "×", digits=1, detail=detail)


def scaling(options):
    largest = {}
    for kind in ("named", "nameless"):
        costs = []
        for size in SIZES:
            path = options.folder / f"{kind}-{size}.onnx"
            _apart(_save_transformer, path, size, kind == "named")
            costs.append(min(_apart(_cost, path, False) for _ in range(options.repeats)))
        largest[kind] = costs[-1][0]
        for what, unit, small, large in zip(("time", "memory"), ("s", "MB"), *costs, strict=True):
            measure = f"10,000 to 100,000 operators, {kind}: {what}"
            detail = f"{small:.3g} to {large:.3g} {unit}"
            yield at_most(measure, large / small, 13, "×", digits=1, detail=detail)
    ratio = largest["nameless"] / largest["named"]
    yield at_most("100,000 operators: time nameless over named", ratio, 2, "×", digits=1)


def _apart(function, *arguments):
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        return pool.apply(function, arguments)


def _save_transformer(path, size, named):
    per_layer = len(transformer(2).graph.node) - len(transformer(1).graph.node)
    onnx.save(transformer(round(size / per_layer), named), path)


def _save_optimized(path, target):
    from graphview import optimize

    onnx.save(optimize(path).native.proto(), target)


def _comparison_cost(*paths):
    """Processor seconds to read and compare two files, and to open a view of each."""
    from graphview import compare

    opened = sum(_cost(path, False)[0] for path in paths)
    start = time.process_time()
    compare(*paths)
    return time.process_time() - start, opened


def _cost(path, to_the_end):
    """Processor seconds and peak megabytes, for the first picture or for every stage."""
    from graphview import GraphView

    GraphView(transformer(1))._controller.finish()  # Imports are not counted.
    before, start = _peak_megabytes(), time.process_time()
    view = GraphView(path)
    if to_the_end:
        view._controller.finish()
    return time.process_time() - start, _peak_megabytes() - before


def _peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
