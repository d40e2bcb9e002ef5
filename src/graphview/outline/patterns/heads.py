"""Recognises multi-head attention whose heads are written out one by one."""

from __future__ import annotations

from dataclasses import replace

from ..blocks import AttentionAnatomy
from .search import Match, Search, carries, compound


def find_heads(search: Search, concat: int) -> Match | None:
    """Like attentions that read the same tensors, with their concatenation and its projection."""
    dag = search.dag
    heads = dag.before[concat]
    if len(heads) < 2 or any(at < 0 or search[at].role != "attention" for at in heads):
        return None
    first = search[heads[0]]
    anatomy = first.anatomy
    if not isinstance(anatomy, AttentionAnatomy) or "output" in anatomy.projections:
        return None
    shapes = [
        weight.declared.shape for node in first.operators() for weight in search.weights(node)
    ]
    for head in heads:
        own = [w.declared.shape for node in search[head].operators() for w in search.weights(node)]
        if dag.after[head] != [concat] or dag.before[head] != dag.before[heads[0]] or own != shapes:
            return None
    members = [*heads, concat]
    way = search.follow(concat, carries)
    parts, projections = [], dict(anatomy.projections)
    for output in search.follow(max([concat, *way]), lambda block: block.is_projection, 1):
        parts.append(search.layer([*way, output], output, "attention_output"))
        projections["output"] = search[output].node
        members += [*way, output]
    block = compound(search.with_parts(members, parts), "attention", first)
    block.anatomy = replace(anatomy, projections=projections, copies=len(heads))
    return sorted(members), block
