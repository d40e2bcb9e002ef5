"""The heading of any part: its role, else its class, else its name, else what it holds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...ir import CallTypes, Category, Graph
from ..blocks import Block
from ..fitting.items import RANK
from ..fitting.labels import span_name
from ..tree import Group, Leaf, Part
from .heading import Heading, known, number, widths
from .roles import features, role_heading

_CONTAINERS = re.compile(r"Sequential|Module(List|Dict)?|Functional|Model|Layer|OptimizedModule")
"""The classes that every framework has for holding layers. They say nothing about these."""
_CONTENTS: Mapping[Category, tuple[str, str]] = {
    "linear": ("Linear layers", "product"),
    "conv": ("Convolution block", "convolution"),
    "attention": ("Attention block", "attention"),
    "recurrent": ("Recurrent block", "recurrent layer"),
    "embedding": ("Embeddings", "lookup"),
    "activation": ("Activation", ""),
    "norm": ("Normalisation", ""),
    "pool": ("Pooling", ""),
    "reduce": ("Reduction", ""),
    "math": ("Arithmetic", ""),
    "layout": ("Rearranging", ""),
    "quantize": ("Quantisation", ""),
    "control": ("Control flow", ""),
}
_LONGEST_TITLE = 34
_FIRST_EMBEDDINGS = ("token_embedding", "patch_embedding")
_MOST_EMBEDDING_PARTS = 12
_INDEXED = re.compile(r"\d.*|.*\.\d+(–\d+)?|_orig_mod.*")
_LATER_CALL = re.compile(r"@\d+$")


def heading_of(part: Part, graph: Graph, types: CallTypes) -> Heading | None:
    """None for an operator whose own name is the best title."""
    if isinstance(part, Group) and part.repeat > 1:
        return _stack(part, graph, types)
    if part.block and (found := role_heading(part.block, _around(part), types)):
        return found
    if isinstance(part, Leaf):
        return None
    if part.block and (main := _main_part(part)):
        return heading_of(main, graph, types) or Heading(_own_name(main))
    if found := _by_main_child(part, graph, types):
        return found
    for text in (class_of(part, graph), part.name):
        if _is_telling(text):
            return Heading(text.lstrip("_"))
    return _by_contents(part, graph, types)


def _by_main_child(group: Group, graph: Graph, types: CallTypes) -> Heading | None:
    """The heading of a module that embeds the input, or that is the layers of a classifier."""
    blocks = [child.block for child in group.children if child.block]
    if len(blocks) < len(group.children) or len(blocks) > _MOST_EMBEDDING_PARTS:
        return None
    if blocks[-1].role == "classifier" and all(map(_is_dense, blocks)):
        sizes = [features(block.node, types) for block in blocks if block.is_projection]
        notes = known(widths(sizes[0][0], *(out for _, out in sizes)))
        return Heading("Classifier", notes, "classifier")
    starts = [c for c in group.children if c.block and c.block.role in _FIRST_EMBEDDINGS]
    others = (block for block in blocks if block.role not in _FIRST_EMBEDDINGS)
    if len(starts) != 1 or any(
        block.category in ("linear", "conv", "attention") for block in others
    ):
        return None
    first = heading_of(starts[0], graph, types)
    topics = {found.topic for c in group.children if (found := heading_of(c, graph, types))}
    if first and "position_embedding" in topics:
        return replace(first, title=first.title.replace(" embedding", " + position embedding"))
    is_alone = sum(block.category == "embedding" for block in blocks) == 1
    return first and (first if is_alone else replace(first, title="Embeddings", topic="embedding"))


def _is_dense(block: Block) -> bool:
    return block.is_projection or block.category in ("norm", "activation", "layout", "other")


def author_name(part: Part) -> str:
    """What the author calls it. A layer goes by the name of its main operator's module."""
    if isinstance(part, Leaf):
        return _LATER_CALL.sub("", part.caption) or (part.node and part.node.title) or ""
    if part.repeat > 1 and not part.name:
        members = list(members_of(part))
        ends = [author_name(member) for member in (members[0], members[-1])]
        return span_name(*ends) if all(ends) and not ends[0][0].isdigit() else ""
    if part.name or not part.block:
        return part.name
    if part.block.meaning and part.block.role != "attention_core" and (main := _main_part(part)):
        return author_name(main)
    is_deeper = part.parent is not None and len(part.scope) > len(part.parent.scope)
    return part.scope[-1] if is_deeper and part.block.role == "attention" else ""


def class_of(group: Group, graph: Graph) -> str:
    """The class of the module behind a scope, or behind each member of a stack."""
    while group.repeat > 1 and isinstance(member := group.children[0], Group):
        group = member
    is_scope = not group.is_inferred and group.repeat == 1
    found = graph.scope_classes.get(group.scope, "") if is_scope else ""
    return "" if _CONTAINERS.fullmatch(found) else found


def members_of(stack: Group) -> Iterator[Part]:
    """The members of a stack, through the ranges of a long one."""
    for child in stack.children:
        yield from members_of(child) if isinstance(child, Group) and child.is_range else [child]


def _is_telling(text: str) -> bool:
    """Whether a name says more than a position, as `features.2` does not."""
    return bool(text) and not _INDEXED.fullmatch(text)


def _around(part: Part) -> Block | None:
    parent = part.parent
    while parent and not (parent.block and parent.block.anatomy):
        parent = parent.parent
    return parent.block if parent else None


def _main_part(group: Group) -> Part | None:
    node = group.block.node if group.block else None
    return next((c for c in group.children if c.block and c.block.node is node), None)


def _own_name(part: Part) -> str:
    if isinstance(part, Group):
        return part.label
    return (part.node.title or part.node.op) if part.node else ""


def _stack(stack: Group, graph: Graph, types: CallTypes) -> Heading:
    members = list(members_of(stack))
    # Reading every member would be slow, and they were stacked for being alike.
    read = dict.fromkeys(members[at] for at in (0, len(members) // 2, -1))
    headings = [heading_of(member, graph, types) or Heading(_own_name(member)) for member in read]
    first, kinds = headings[0], {each.kind or each.title for each in headings}
    if len(kinds) == 1:
        title = kinds.pop()
    elif all(member.block and member.block.role == "transformer_layer" for member in read):
        title, first = "Transformer layer", replace(first, topic="transformer_layer", evidence="")
    else:
        title, first = stack.name if _is_telling(stack.name) else "Block", Heading("")
    notes: tuple[str, ...] = ()
    if first.kind and (block := members[0].block) and len({h.title for h in headings}) == 1:
        width = features(block.node, types)[1]
        notes = known(width and f"{number(width)} channels", *first.notes)
    count = (
        f"{stack.first}–{stack.first + stack.repeat - 1}" if stack.is_range else f"×{stack.repeat}"
    )
    return replace(first, title=f"{title} {count}", notes=notes, kind="")


def _by_contents(group: Group, graph: Graph, types: CallTypes) -> Heading:
    """Names a few members in full, and more by the most telling kind of operator among them."""
    if all(leaf.kind != "op" for leaf in group.leaves):
        return Heading(group.label)
    layers = [child for child in group.children if not _is_minor(child)]
    names = [name for child in layers if (name := author_name(child))[:1].isalpha()]
    if 0 < len(layers) <= 2:
        headings = [heading_of(child, graph, types) for child in layers]
        titles = [
            (found.kind or found.title) if found else _own_name(child)
            for child, found in zip(layers, headings, strict=True)
        ]
        if len(text := ", ".join(titles)) <= _LONGEST_TITLE:
            rest = len(group.children) - len(layers)
            return Heading(text, known(rest and f"with {rest} more op{'s' * (rest > 1)}"))
    categories = Counter(
        leaf.block.category if leaf.block else leaf.node.spec.category
        for leaf in group.leaves
        if leaf.node
    )
    best = min(categories, key=lambda category: (not _is_layer(category), RANK[category]))
    if _is_layer(best):
        best = max((c for c in categories if _is_layer(c)), key=categories.__getitem__)
    title, noun = _CONTENTS.get(best, ("Operators", ""))
    counted = noun and f"{categories[best]} {noun}{'s' * (categories[best] > 1)}"
    span = " … ".join(dict.fromkeys(names[:1] + names[-1:]))
    return Heading(title, known(span, counted))


def _is_layer(category: Category) -> bool:
    return RANK[category] <= RANK["embedding"]


def _is_minor(part: Part) -> bool:
    """Whether it is one operator of arithmetic or bookkeeping."""
    if isinstance(part, Group) or (part.node and part.node.bodies):
        return False
    return not part.block or RANK[part.block.category] > RANK["pool"]
