"""Finds blocks in the prefixes of layer names, such as `conv2_block1` in `conv2_block1_1_conv`."""

from __future__ import annotations

import re
from collections import defaultdict

from .network import LayerCall, LayerNetwork, snake_case

_MIN_LAYERS = 3
_MAX_WORDS = 8
# A bare number belongs to the word before it, as in `block_1`, unless that has its own.
_WORD = re.compile(r"[^\W\d_]+_\d+(?![^\W_])|[^\W_]+")


def scopes_of(network: LayerNetwork) -> dict[LayerCall, tuple[str, ...]]:
    """A prefix is a scope if its layers are connected, and no path leaves them and returns."""
    calls = network.calls
    position = {flow: index for index, call in enumerate(calls) for flow in call.outputs}
    reads = [[position[flow] for flow in call.flows() if flow in position] for call in calls]
    unnamed = {index for index, call in enumerate(calls) if _has_automatic_name(call)}
    sharing: defaultdict[str, list[int]] = defaultdict(list)
    for index, call in enumerate(calls):
        words = [] if index in unnamed else list(_WORD.finditer(call.layer.name))
        for word in words[:_MAX_WORDS]:
            if word.group().isdigit():
                break
            sharing[call.layer.name[: word.end()]].append(index)
    scopes: dict[LayerCall, tuple[str, ...]] = dict.fromkeys(calls, ())
    used: defaultdict[int, int] = defaultdict(int)
    for prefix in sorted(sharing, key=len):
        members = sharing[prefix]
        several = len({calls[index].layer for index in members}) >= _MIN_LAYERS
        if several and len(members) < len(calls) and _is_block(members, reads, unnamed):
            for index in members:
                scopes[calls[index]] += (prefix[used[index] :].lstrip("_/.- "),)
                used[index] = len(prefix)
    return scopes


def _has_automatic_name(call: LayerCall) -> bool:
    stem = re.sub(r"_\d+$", "", call.layer.name)
    return call.layer.is_operation or stem == snake_case(call.layer.op)


def _is_block(members: list[int], reads: list[list[int]], unnamed: set[int]) -> bool:
    """Layers without a name of their own may lie between the members."""
    inside, outside = set(members), set[int]()
    joined: dict[int, int] = {}

    def root(index: int) -> int:
        while joined[index] != index:
            joined[index] = joined[joined[index]]
            index = joined[index]
        return index

    for index in range(members[0], members[-1] + 1):
        sources = [source for source in reads[index] if source in joined]
        returns = not outside.isdisjoint(reads[index])
        if index in inside and returns:
            return False
        if index in inside or (index in unnamed and sources and not returns):
            joined[index] = index
            for source in sources:
                joined[root(source)] = index
        elif sources or returns:
            outside.add(index)
    return len({root(index) for index in members}) == 1
