"""Which inputs of a box reach which outputs, so that the browser can trace across it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..analysis.tracing import Influence
from ..ir import Node
from ..ir.calls import arguments, carried
from ..ir.order import closes_loop
from ..outline import Leaf, Outline, Wire
from .places import Place
from .unseen import Need, Unseen, handed_back, port_of

OWN_PORT = ""
"""Stands for the box's own operators, without the folded ones, where a trace starts from it."""

_Masks = defaultdict[Need, int]
"""For each value or node, one bit for each of the box's outputs that it reaches."""


def partial_reach(
    place: Place, unseen: Unseen, influence: Influence
) -> list[tuple[str, list[str]]]:
    """Lists only the input ports that miss some output port."""
    part = place.part
    if place.role is not None:
        return _through_body(place, place.role, influence)
    if isinstance(part, Leaf) and not (part.folded or (part.node and part.node.bodies)):
        return []
    written = (wire for wire in part.writes if wire.readers or wire.is_returned)
    outputs = list(dict.fromkeys([*_needs(written), *unseen.leaving.get(part, ())]))
    masks: _Masks = defaultdict(int, {need: 1 << bit for bit, need in enumerate(outputs)})
    _pull_through(place, masks, influence)
    inputs = (*_needs(part.reads), *unseen.entering.get(part, ()))
    reached = {port_of(need): masks[need] for need in inputs}
    reached[OWN_PORT] = 0
    for leaf in part.leaves:
        if leaf.node:
            reached[OWN_PORT] |= _ahead(leaf.node, masks)
        elif leaf.value:
            reached[OWN_PORT] |= masks[leaf.value]
    return [
        (port, [port_of(need) for bit, need in enumerate(outputs) if mask >> bit & 1])
        for port, mask in reached.items()
        if mask != (1 << len(outputs)) - 1
    ]


def _needs(wires: Iterable[Wire]) -> Iterator[Need]:
    for wire in wires:
        if need := wire.value or (wire.source.node if wire.source else None):
            yield need


def _pull_through(place: Place, masks: _Masks, influence: Influence) -> None:
    """Passes what a part's results reach back to all that it reads."""
    call, outline = place.call, place.call.outline
    for leaf in place.part.leaves:
        if leaf.value and leaf.kind == "output":
            masks[outline.drawn(leaf.value)] |= masks[leaf.value]
    nodes = [node for node in place.part.nodes if node not in node.graph.ghosts]
    nodes.sort(key=outline.position.__getitem__, reverse=True)
    has_loop = any(map(closes_loop, nodes))
    while any([_pull(node, outline, masks, influence) for node in nodes]) and has_loop:  # noqa: C419
        pass
    variables = {leaf.value for leaf in place.part.leaves if leaf.kind == "input"}
    for output, input_ in carried(*call.path[-1]) if call.path else ():
        if input_ in variables:
            masks[output] |= masks[input_]


def _ahead(node: Node, masks: _Masks) -> int:
    mask = masks[node]
    for output in node.outputs:
        mask |= masks[output]
    return mask


def _pull(node: Node, outline: Outline, masks: _Masks, influence: Influence) -> bool:
    """Passes what a node's results reach back to what it needs. True if that is news."""
    ahead = _ahead(node, masks)
    pulled: list[tuple[Need, int]] = [(other, ahead) for other in node.control_inputs]
    for value in influence.captures.reads(node):
        mask = masks[node] if node.bodies else ahead
        for output, sources in influence.of_node(node).items() if node.bodies else ():
            mask |= masks[output] if value in sources else 0
        pulled += [(value, mask), (outline.drawn(value), mask)]
    is_news = False
    for need, mask in pulled:
        is_news |= bool(mask & ~masks[need])
        masks[need] |= mask
    return is_news


def _through_body(place: Place, role: str, influence: Influence) -> list[tuple[str, list[str]]]:
    """The same for the box of one body among several."""
    assert place.parent is not None and place.parent.node is not None
    node = place.parent.node
    sources: defaultdict[str, set[Need]] = defaultdict(set)
    for outer, inner in handed_back(node, role):
        sources[outer.id].update(influence.sources(node, role, [inner]))
    inputs = [*arguments(node, role).values(), *influence.captures.of_graph(place.bodies[role])]
    reached = {v.id: [port for port, needs in sources.items() if v in needs] for v in inputs}
    return [(port, outputs) for port, outputs in reached.items() if len(outputs) < len(sources)]
