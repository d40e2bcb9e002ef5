"""Gathers a model's facts from its outline."""

from __future__ import annotations

from collections import Counter

from ..analysis.cost import Cost
from ..analysis.parameters import model_parameters, parameters_read
from ..ir import DECLARED, CallTypes, Model, settings_of
from ..ir.settings import Lookup, Recurrence
from ..outline import Outline, Outliner
from ..outline.blocks import Block
from ..outline.titles.roles import features
from .findings import Findings
from .inlining import inlined, needs_inlining
from .layers import agreed
from .shares import idle_parameters, shares_of
from .stacks import find_stacks
from .stages import read_stages

_FEWEST_TOKENS = 8
"""A smaller table holds segments, and has the size of a classifier by chance."""


def read_findings(model: Model, drawn: Outline | None = None, *, final: bool = True) -> Findings:
    """`drawn` is the main graph's outline, if there is one. `final` may run the slow inference."""
    total = model_parameters(model)
    if model.failure:
        return Findings(model.name, total, failure=model.failure.sentence)
    types = model.types.final() if final else model.types.fast()
    graph = model.main
    if needs_inlining(model):
        if (flat := inlined(model, types)) is None:
            return Findings(model.name, total, is_too_large=True)
        graph, types, drawn = flat, DECLARED, None
    outline = drawn or Outliner(plumbing=False, tensors=False).of_main(graph)
    stacks, read = find_stacks(outline, types), parameters_read(model.main.nodes)
    idle = idle_parameters(outline)
    may_infer = final or not model.types.has_slow_pass
    return Findings(
        model.name,
        total,
        active_parameters=None if total is None or idle is None else total - idle,
        trainable_parameters=model.trainable_parameters,
        vocabulary=_vocabulary(outline, types),
        stacks=stacks,
        lone_attentions=sum(map(_lone_attentions, outline.blocks.items)),
        stages=read_stages(outline, types),
        recurrent=_recurrent_layers(outline, types),
        shares=shares_of(outline, total, read) if total and read is not None else {},
        flops=_flops(model) if may_infer and not stacks else None,
    )


def _lone_attentions(block: Block) -> int:
    if block.role in ("attention", "transformer_layer"):
        return int(block.role == "attention")
    return sum(map(_lone_attentions, block.members))


def _vocabulary(outline: Outline, types: CallTypes) -> int | None:
    """None too if the model scores the rows of another table than its token embedding."""
    blocks = [each for top in outline.blocks.items for each in top.walk()]
    tables = [
        (block.role, _rows(block, types)) for block in blocks if block.category == "embedding"
    ]
    size = agreed(rows for role, rows in tables if role == "token_embedding")
    others = {rows for _, rows in tables if rows and rows != size and rows >= _FEWEST_TOKENS}
    last = next((block for block in reversed(outline.blocks.items) if block.is_projection), None)
    is_scored = last and last.is_returned and features(last.node, types)[1] in others
    return None if is_scored else size


def _rows(block: Block, types: CallTypes) -> int | None:
    lookup = settings_of(block.node, types)
    table = block.node.input_at(lookup.table) if isinstance(lookup, Lookup) else None
    shape = types.of(table).shape if table else None
    return shape[0] if shape and isinstance(shape[0], int) else None


def _recurrent_layers(outline: Outline, types: CallTypes) -> Counter[tuple[str, int | None]]:
    """By kind and width."""
    layers = Counter[tuple[str, int | None]]()
    for node in outline.graph.nodes:
        found = settings_of(node, types) if node.spec.category == "recurrent" else None
        if isinstance(found, Recurrence) and node.spec.meaning and not found.is_cell:
            if not found.layers:
                return Counter()
            kind = "bidirectional " * (found.directions == 2) + node.spec.meaning.upper()
            layers[kind, found.hidden_size] += found.layers
    return layers


def _flops(model: Model) -> int | None:
    """Only where every operator is counted, for the input shapes that the model states."""
    cost = Cost(model, {})
    return None if cost.unknown else cost.flops
