"""What nodes' names say: their scopes, and which nodes each one reads."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .entry import Proto

_OPERANDS = ("Const", "ReadVariableOp")


def node_name(reference: str) -> str:
    """Of `node`, `^node`, `node:index` or `node:output:index`."""
    return reference.removeprefix("^").partition(":")[0]


def scopes(nodes: Mapping[str, Proto]) -> dict[str, tuple[str, ...]]:
    """A node named like a scope joins it. Mere operands, such as `add/y`, make no scope."""
    paths = {name: tuple(filter(None, name.split("/"))) for name in nodes}
    owners = {
        name: owner
        for name, node in nodes.items()
        if node.op in _OPERANDS and (owner := name.rpartition("/")[0]) in nodes
    }
    holding = {path[:-1] for name, path in paths.items() if name not in owners}
    for path in list(holding):
        while (path := path[:-1]) and path not in holding:
            holding.add(path)
    found = {name: path if path in holding else path[:-1] for name, path in paths.items()}
    return found | {name: found[owner] for name, owner in owners.items()}


def with_ancestors(nodes: Mapping[str, Proto], starts: Iterable[str]) -> list[str]:
    """Each node comes after those that it reads, except around a loop."""
    order: list[str] = []
    seen: set[str] = set()
    pending = [(name, False) for name in starts][::-1]
    while pending:
        name, is_ready = pending.pop()
        if is_ready:
            order.append(name)
        elif name in nodes and name not in seen:
            seen.add(name)
            pending.append((name, True))
            read = [node_name(reference) for reference in nodes[name].input]
            back = [n for n in read if n in nodes and nodes[n].op.endswith("NextIteration")]
            # A loop's Merge comes before its body, so the back edge is followed last of all.
            if back:
                pending[:0] = [(source, False) for source in back]
            pending += [(source, False) for source in read if source not in back]
    return order
