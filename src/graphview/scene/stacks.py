"""What differs between the members of a stack."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from ..ir import CallTypes, Node
from ..outline import Group
from ..outline.titles.roles import attentions_of
from .places import Place
from .text import Symbols, attribute_text
from .wire.levels import StackVariant

MOST_ROWS = 8
MOST_VARIANTS = 5
_SHAPES = ("weights", "output")

_Facts = dict[tuple[str, int, str], str]
"""By an operator's type, its ordinal among those of that type, and the aspect described."""


def members_of(stack: Place) -> Iterator[Place]:
    """The members of a stack, through the ranges of a long one."""
    for child in stack.children:
        if isinstance(child.part, Group) and child.part.is_range:
            yield from members_of(child)
        else:
            yield child


def is_layer(place: Place) -> bool:
    """Whether it is one layer, such as a convolution with its norm and activation."""
    return place.part.block is not None and place.part.block.meaning is not None


def has_inset(member: Place) -> bool:
    """Whether a stack's inset shows this member alone. A stack of single layers is shown whole."""
    return member.can_open and not is_layer(member)


def variants_of(stack: Place, types: CallTypes) -> list[StackVariant]:
    """The members that an inset steps through, by structure and by their attention's window."""
    members = [(at, member) for at, member in enumerate(members_of(stack)) if has_inset(member)]
    kinds: defaultdict[tuple[int, bool], list[tuple[int, str]]] = defaultdict(list)
    for index, member in members:
        token = member.part.token if isinstance(member.part, Group) else 0
        kinds[token, _has_window(member, types)].append((index, member.id))
    return [
        {"members": own, "text": _which([at for at, _ in own], len(members), len(kinds), window)}
        for (_, window), own in kinds.items()
    ]


def _has_window(member: Place, types: CallTypes) -> bool:
    block = member.part.block
    attentions = attentions_of(block, types) if block and block.role == "transformer_layer" else []
    return any(facts.mask and facts.mask.window for facts in attentions)


def _which(own: list[int], count: int, kinds: int, has_window: bool) -> str:
    if kinds == 1:
        return ""
    if own in ([0], [count - 1]):
        text = f"the {'last' if own[0] else 'first'} of {count}"
    elif len(own) == count - 1:
        text = f"the other {len(own)}"
    elif own == list(range(own[0] % 2, count, 2)):
        text = "every other layer"
    else:
        text = f"member {own[0]} of {count}" if len(own) == 1 else f"one of {len(own)} alike"
    return f"{text}: sliding window" if has_window else text


class Differences:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._facts: dict[Place, tuple[Counter[str], _Facts]] = {}
        self._distinct: dict[frozenset[object], tuple[Counter[str], _Facts]] = {}

    def of(self, stack: Place, types: CallTypes) -> list[tuple[str, str]]:
        """Rows such as `Conv strides`, `[2, 2] in 0; [1, 1] in 1–5`."""
        members = [self._describe(member, types) for member in members_of(stack)]
        distinct = list({id(member): member for member in members}.values())
        if len(distinct) == 1:
            return []
        ops = dict.fromkeys(op for census, _ in distinct for op in census)
        uneven = {op: None for op in ops if len({census[op] for census, _ in distinct}) > 1}
        rows = {f"{op} count": [str(census[op]) for census, _ in members] for op in uneven}
        for key in dict.fromkeys(key for _, facts in distinct for key in facts):
            op, ordinal, aspect = key
            # An unknown shape is no difference, while a missing attribute is.
            texts = {facts.get(key, "" if aspect in _SHAPES else "unset") for _, facts in distinct}
            if op not in uneven and len(texts - {""}) > 1 and len(rows) <= MOST_ROWS:
                which = f" {ordinal + 1}" if distinct[0][0][op] > 1 else ""
                missing = "?" if aspect in _SHAPES else "unset"
                rows[f"{op}{which} {aspect}"] = [facts.get(key, missing) for _, facts in members]
        shown = [(name, _variants(texts)) for name, texts in list(rows.items())[:MOST_ROWS]]
        return [*shown, ("…", "and more")] if len(rows) > MOST_ROWS else shown

    def _describe(self, member: Place, types: CallTypes) -> tuple[Counter[str], _Facts]:
        if member not in self._facts:
            census: Counter[str] = Counter()
            facts: _Facts = {}
            for node in (leaf.node for leaf in member.part.leaves if leaf.node):
                for aspect, text in self._aspects(node, types):
                    facts[node.op, census[node.op], aspect] = text
                census[node.op] += 1
            key: frozenset[object] = frozenset([*census.items(), *facts.items()])
            self._facts[member] = self._distinct.setdefault(key, (census, facts))
        return self._facts[member]

    def _aspects(self, node: Node, types: CallTypes) -> Iterator[tuple[str, str]]:
        for name, value in types.attrs(node).items():
            yield name, attribute_text(value)
        weights = [value for value in node.inputs if value and value.role == "weight"]
        if weights:
            yield "weights", ", ".join(self._symbols.shape(w.declared.shape) for w in weights)
        if node.outputs and (shape := types.of(node.outputs[0]).shape) and None not in shape:
            yield "output", self._symbols.shape(shape)


def _variants(texts: list[str]) -> str:
    spans: defaultdict[str, list[list[int]]] = defaultdict(list)
    for index, text in enumerate(texts):
        if spans[text] and spans[text][-1][1] == index - 1:
            spans[text][-1][1] = index
        else:
            spans[text].append([index, index])
    phrases = [
        f"{text} in {_listed([f'{a}–{b}' if a < b else f'{a}' for a, b in own], ', ')}"
        for text, own in spans.items()
    ]
    return _listed(phrases, "; ")


def _listed(texts: list[str], joint: str) -> str:
    return joint.join(texts if len(texts) <= MOST_VARIANTS else [*texts[:MOST_VARIANTS], "…"])
