"""Measured time from ONNX Runtime's profiler, mapped back to the nodes that the author wrote."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from ...analysis.compare import compare_models
from ...ir import Model, ModelError, Node, Value
from ...ir.calls import Captures
from ...readers import load
from ..contract import Timing
from .optimizing import optimize_model, write_optimized
from .sessions import open_session, session_options

# Enough for the median to ignore the slow first runs.
RUNS = 7
_SUFFIX = "_kernel_time"
# In a fused kernel, these categories do nearly all the work.
_HEAVY = ("linear", "conv", "attention", "recurrent")

Kernel = tuple[str, str]
"""A name and an operator type."""


def measure_time(model: Model, inputs: Mapping[str, Any]) -> Timing:
    """Profiles the optimised model, and gives each kernel's time to the nodes that it came from."""
    options = session_options("none")
    options.enable_profiling = True
    with TemporaryDirectory(prefix="graphview-") as folder:
        # The profiler knows kernels by name.
        executed = load(write_optimized(model, "extended", Path(folder), named=True))
        options.profile_file_prefix = str(Path(folder, "profile"))
        session = open_session(executed, options)
        try:
            for _ in range(RUNS):
                session.run(None, dict(inputs))
        except Exception as error:  # The runtime's errors share no other base class.
            raise ModelError(
                f"{model.name} fails when it is timed: {str(error).strip()} "
                "Pass other dims, or call view.run(inputs) first."
            ) from error
        finally:
            path = session.end_profiling()
            del session  # It holds a copy of the weights, and keeps their file open.
        return _place(_read_kernels(Path(path)), _origins(model, executed))


def read_time(model: Model, profile: str | os.PathLike[str]) -> Timing:
    """Gives the times in a saved profile to the model's nodes.

    A profile does not say how the model was optimised, so the level that places most time wins.
    """
    kernels = _read_kernels(Path(profile))
    timings = []
    for origins in _possible_origins(model):
        timings.append(_place(kernels, origins))
        if not timings[-1].unplaced:
            break
    best = min(timings, key=lambda timing: timing.unplaced)
    if not best.by_node:
        raise ModelError(
            f"No kernel in {Path(profile).name} belongs to {model.name}. "
            "Pass a profile of this model, or leave profile out to measure it now."
        )
    return best


def _read_kernels(path: Path) -> dict[Kernel, list[float]]:
    advice = "Pass the file that session.end_profiling() names, after at least one run."
    durations: defaultdict[Kernel, list[float]] = defaultdict(list)
    try:
        events = json.loads(path.read_bytes().decode("utf-8-sig"))
        timed = [event for event in events if event.get("name", "").endswith(_SUFFIX)]
        busy_until: dict[object, float] = {}
        for event in sorted(timed, key=lambda event: (event["ts"], -event["dur"])):
            # The kernels of a loop or a branch lie within their owner's time.
            if event["ts"] >= busy_until.get(event.get("tid"), 0):
                busy_until[event.get("tid")] = event["ts"] + event["dur"]
                kernel = event["name"].removesuffix(_SUFFIX), event["args"]["op_name"]
                durations[kernel].append(float(event["dur"]))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ModelError(f"{path.name} is no whole ONNX Runtime profile. {advice}") from error
    if not durations:
        raise ModelError(f"{path.name} times no kernel. {advice}")
    return durations


def _possible_origins(model: Model) -> Iterator[dict[Kernel, list[Node]]]:
    """Yields the nodes behind each kernel, first without optimisation and then at each level."""
    # The runtime calls a nameless node by its type and its position among the kernels.
    kernels = [node for node in model.main.nodes if node.op != "Constant"]
    own = {(n.name or f"{n.op}_{index}", n.op): [n] for index, n in enumerate(kernels)}
    yield own
    for level in ("extended", "all", "basic"):
        with suppress(ModelError, ImportError):  # Without the runtime, names alone place a part.
            yield own | _origins(model, optimize_model(model, level))


def _origins(model: Model, executed: Model) -> dict[Kernel, list[Node]]:
    comparison = compare_models(model, executed)
    origins = {new: [old] for new, old in comparison.matches.pairs.items()}
    for new, replaced in comparison.fusions():
        origins[new] = [old for old in replaced if old not in comparison.static] or list(replaced)
    unmatched = {new: [call] for new, call in _inlined_from(model, executed).items()}
    return {
        (new.name, new.op): list(dict.fromkeys(map(comparison.inlined.outermost, olds)))
        for new, olds in (unmatched | origins).items()
        if new.graph is executed.main
    }


def _inlined_from(model: Model, executed: Model) -> dict[Node, Node]:
    """The call of a local function that each kernel lies in, by the value names that survive."""
    captures, kept = Captures(), model.main.values.keys() & executed.main.values.keys()

    def makers(value: Value) -> set[Node]:
        """The nodes between a value and the surviving ones before it, on its own side."""
        found: set[Node] = set()
        pending = [value]
        for result in pending:
            if (node := result.producer) and node not in found:
                found.add(node)
                pending += (read for read in captures.reads(node) if read.name not in kept)
        return found

    inlined: dict[Node, Node] = {}
    for name in sorted(kept) if any(map(_is_call, model.main.nodes)) else ():
        calls = list(filter(_is_call, makers(model.main.values[name])))
        if len(calls) == 1:
            inlined |= dict.fromkeys(makers(executed.main.values[name]), calls[0])
    return inlined


def _is_call(node: Node) -> bool:
    return any(body.kind == "function" for body in node.bodies.values())


def _place(kernels: Mapping[Kernel, list[float]], origins: Mapping[Kernel, list[Node]]) -> Timing:
    """Shares each kernel's median time equally among the heaviest nodes that it came from."""
    medians = {kernel: median(durations) for kernel, durations in kernels.items()}
    runs = max(map(len, kernels.values()), default=0)
    timing = Timing(sum(medians.values()), runs, "ONNX Runtime")
    for kernel, duration in medians.items():
        nodes = origins.get(kernel, [])
        bearers = (
            [node for node in nodes if node.spec.category in _HEAVY]
            or [node for node in nodes if node.spec.category not in ("layout", "constant")]
            or nodes
        )
        for node in bearers:
            timing.by_node[node] += duration / len(bearers)
        timing.absorbed.update(set(nodes) - set(bearers))
    return timing
