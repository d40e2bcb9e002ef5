"""Gives folded nodes their boxes back, within the groups that were found without them."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from ..ir import Node, Value
from ..ir.order import Dependencies
from .flow import flow_of
from .folding import Folding
from .scopes.splitting import part_acyclically
from .tree import Group, Leaf, Part, part_key

Path = tuple[Group, ...]


def unfold(
    parts: list[Part], dependencies: Dependencies, folding: Folding, unlinked: set[Value]
) -> list[Part]:
    """The parts with a leaf for every folded node.

    One that changes nothing stays beside its owner. The others go in the innermost group around
    all of their readers.
    """
    paths: dict[Node, Path] = {}
    leaves: dict[Node, Leaf] = {}
    order: list[Node] = []
    pending: list[tuple[Part, Path]] = [(part, ()) for part in parts]
    while pending:
        part, path = pending.pop()
        if isinstance(part, Group):
            inner = (*path, part)
            pending += [(child, inner) for child in part.children]
        elif part.node is not None:
            paths[part.node], leaves[part.node] = path, replace(part, folded=())
            leaves.update({n: Leaf(part_key("n", n.id), "op", n) for n in part.folded})
            paths |= {
                n: path for n in part.folded if not folding.aliases.keys().isdisjoint(n.outputs)
            }
    shown = set(paths)
    for reader in reversed(dependencies.order):
        if reader not in leaves:
            continue
        order.append(reader)
        paths.setdefault(reader, ())
        producers = (value.producer for value in dependencies.reads[reader])
        awaited = (n for n in reader.control_inputs if not any(v.consumers for v in n.outputs))
        for node in (*producers, *awaited):
            if node in leaves and node not in shown:
                paths[node] = _shared(paths.get(node, paths[reader]), paths[reader])
    order.reverse()
    flow = flow_of(order, dependencies, Folding(unlinked, {}, {}))
    seen: Counter[Group] = Counter()

    def level(members: list[int], depth: int) -> list[Part]:
        names: dict[int, Part] = {}
        for member in members:
            path = paths[order[member]]
            names[member] = path[depth] if len(path) > depth else leaves[order[member]]
        pieces = part_acyclically(flow, names)
        totals = Counter(name for name, _ in pieces)
        return [
            name if isinstance(name, Leaf) else rebuilt(name, nodes, depth, totals[name] > 1)
            for name, nodes in pieces
        ]

    def rebuilt(group: Group, members: list[int], depth: int, is_split: bool) -> Group:
        """The group with those members. A shape that is passed to and fro can split it."""
        seen[group] += 1
        key = group.key if seen[group] == 1 else f"u{seen[group]}{group.key}"
        label = f"{group.label} (part)" if is_split else group.label
        block, children = None if is_split else group.block, level(members, depth + 1)
        return replace(group, key=key, label=label, block=block, children=children)

    return level(list(range(len(order))), 0)


def _shared(one: Path, other: Path) -> Path:
    """The groups around both, short of a stack, which holds nothing but its members."""
    depth = 0
    while depth < min(len(one), len(other)) and one[depth] is other[depth]:
        depth += 1
    while depth and one[depth - 1].repeat > 1:
        depth -= 1
    return one[:depth]
