"""Finds the attentions in a box, and what their queries and keys are positions of."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from ...ir import CallTypes, Node, Value, settings_of
from ...ir.settings import Attention
from ...outline.attention_facts import AttentionFacts
from ...outline.blocks import AttentionAnatomy, Block
from ...runtime.attention import AttentionSite
from ...runtime.wording import Text
from ..places import GraphCall, Place
from ..slabs import channel_axis
from ..targets import Target, Targets

_MOST_EXTRA_TOKENS = 8
"""A class token, a distillation token and a few registers."""


def has_own_attention(place: Place) -> bool:
    """Whether the box is one attention, and not a part of one."""

    def is_attention(each: Place) -> bool:
        block = each.part.block
        return each.kind != "repeat" and bool(block and isinstance(block.anatomy, AttentionAnatomy))

    is_bare = place.node is not None and place.node.spec.meaning == "attention"
    return (is_bare or is_attention(place)) and not any(map(is_attention, place.ancestors()))


def the_attention_in(targets: Targets, target: Target) -> AttentionSite:
    sites = list(sites_in(targets.places(target)))
    if len(sites) == 1:
        return sites[0]
    named = f"{target!r:.80}"
    if not sites:
        raise ValueError(f"{named} holds no attention. Name an attention, or the layer around one.")
    nodes = (
        part if isinstance(part, Node) else part.producer for s in sites for part in s.parts[:1]
    )
    names = [
        ".".join(node.scope) or node.name or node.id for node in islice(filter(None, nodes), 2)
    ]
    raise ValueError(
        f"{named} holds {len(sites)} attentions. Name one, such as {' or '.join(map(repr, names))}."
    )


def sites_in(places: Sequence[Place]) -> Iterator[AttentionSite]:
    """Each attention that these boxes hold, whole or in part, once."""
    nodes: dict[GraphCall, set[Node]] = {}
    pending = list(places)
    for place in pending:
        nodes.setdefault(place.call, set()).update(place.part.nodes)
        for leaf in place.part.leaves:
            if leaf.node and leaf.node.bodies and leaf.node.spec.meaning != "attention":
                calls = place.call.place(leaf).inner_calls()
                pending += [c.place(part) for c in calls for part in c.outline.root.children]
    for call, own in nodes.items():
        yield from sites_at(call, own)


def sites_at(call: GraphCall, nodes: set[Node]) -> Iterator[AttentionSite]:
    types = call.types(False)
    claimed: set[Node] = set()
    pending = call.outline.blocks.items[::-1]
    while pending:
        block = pending.pop()
        if not isinstance(anatomy := block.anatomy, AttentionAnatomy):
            pending += block.members[::-1]
            continue
        cores = _cores(block, anatomy)
        claimed.update(core.mix for core in cores)
        if any(core.mix in nodes or core.softmax in nodes for core in cores):
            heads, operands = AttentionFacts.of(anatomy, types).heads, anatomy.operands
            parts = tuple(map(_part, cores))
            yield AttentionSite(call.path, parts, heads, operands["query"], operands["key"])
    for node in sorted(nodes - claimed, key=lambda node: call.outline.position.get(node, 0)):
        found = settings_of(node, types) if node.spec.meaning == "attention" else None
        if isinstance(found, Attention):
            query, key = node.input_at(found.query), node.input_at(found.key)
            if query and key:
                yield AttentionSite(call.path, (node,), found.heads, query, key)


def _cores(block: Block, anatomy: AttentionAnatomy) -> list[AttentionAnatomy]:
    """One for each head, where the author gave each its own module."""
    inner = (each.anatomy for each in block.walk()) if anatomy.copies > 1 else [anatomy]
    cores = {each.mix: each for each in inner if isinstance(each, AttentionAnatomy)}
    return list(cores.values())


def _part(anatomy: AttentionAnatomy) -> Node | Value:
    if anatomy.softmax is None:
        return anatomy.mix
    result = anatomy.softmax.outputs[0]
    # A sink takes part in the softmax as one more key, and is then cut off.
    has_sink = any(node.spec.meaning == "slice" for node in result.consumers)
    if anatomy.softmax.spec.meaning == "softmax" and not has_sink:
        return result
    return next(v for v in anatomy.mix.inputs if v and v is not anatomy.operands["value"])


def text_of(site: AttentionSite, operand: Value, size: int, texts: Sequence[Text]) -> Text | None:
    """The text that a side of this length runs over. A decoder's side depends on both texts."""
    fitting = [text for text in texts if text.size == size]
    if len(texts) < 2 or not fitting:
        return fitting[0] if fitting else None
    if site.path:
        return fitting[0] if len(fitting) == 1 else None
    sources = _upstream(operand)
    latest = next((text for text in texts[::-1] if text.value in sources), None)
    return latest if latest in fitting else None


@dataclass(frozen=True)
class Patches:
    """The positions of an attention as a grid over an input image."""

    image: Value
    rows: int
    columns: int
    first: int
    """How many tokens, such as a class token, come before the patches."""


def patches_of(site: AttentionSite, size: int, types: CallTypes) -> Patches | None:
    """From the nearest convolution that gave the keys about that many positions."""
    sources = _upstream(site.key) if not site.path else {}
    image = next((v for v in sources if v in v.graph.inputs and channel_axis(v, types)), None)
    for value in sources if image else ():
        if not (value.producer and value.producer.spec.category == "conv"):
            continue
        shape, axis = types.of(value).shape or (), channel_axis(value, types)
        sides = [n for at, n in enumerate(shape) if at not in (0, axis) and isinstance(n, int)]
        if image and axis and len(sides) == 2:
            extra = size - (count := sides[0] * sides[1])
            if not extra or (0 < extra <= _MOST_EXTRA_TOKENS and _ends_in(count, sources, types)):
                return Patches(image, sides[0], sides[1], extra)
    return None


def _ends_in(count: int, sources: dict[Value, None], types: CallTypes) -> bool:
    """Whether other tokens were joined to the front of the patches."""
    joins = (v.producer for v in sources if v.producer and v.producer.spec.meaning == "concat")
    lasts = (node.inputs[-1] for node in joins)
    return any(last and count in (types.of(last).shape or ())[1:-1] for last in lasts)


def _upstream(value: Value) -> dict[Value, None]:
    """What it is computed from, nearest first. Sizes do not count."""
    found, pending = {value: None}, [value]
    for each in pending:
        node = each.producer
        if node is None or node.spec.meaning == "shape":
            continue
        for source in node.inputs:
            if source and source not in found and not source.is_constant:
                found[source] = None
                pending.append(source)
    return found
