"""The heading of any part: its role, else its class, else its name, else what it holds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import cast

from ...ir import CallTypes, Category, Graph
from ..blocks import Block
from ..fitting.items import RANK, telling_class
from ..fitting.labels import span_name
from ..patterns.search import moves
from ..tree import Group, Leaf, Part
from .heading import Heading, Topic, known, number, widths
from .operators import NAMES
from .roles import features, role_heading

_CONTENTS: Mapping[Category, tuple[str, str]] = {
    "linear": ("Linear layers", "product"),
    "conv": ("Convolution block", "convolution"),
    "attention": ("Attention block", "attention"),
    "recurrent": ("Recurrent block", "recurrent layer"),
    "embedding": ("Embeddings", "lookup"),
}
_HEADS = {"classifier": "Classifier", "output_head": "Output head"}
_MOST_NAMED_OPERATORS = 3
_LONGEST_TITLE = 34
_FIRST_EMBEDDINGS = ("token_embedding", "patch_embedding")
_MOST_EMBEDDING_PARTS = 20
_INDEXED = re.compile(r"\d.*|.*\.\d+(–\d+)?|_orig_mod.*")
_LATER_CALL = re.compile(r"@\d+")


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
    if all(leaf.node and leaf.node.is_stored_tensor for leaf in part.leaves) and part.children:
        names = [author_name(child) for child in (part.children[0], part.children[-1])]
        return Heading(part.name) if part.name else Heading("Tensors", (" … ".join(names),))
    if found := _by_main_child(part, graph, types):
        return found
    for text in (class_of(part, graph), part.name):
        if _is_telling(text):
            return Heading(text.lstrip("_"))
    return _by_contents(part, graph, types)


def _by_main_child(group: Group, graph: Graph, types: CallTypes) -> Heading | None:
    """The heading of a module that is one layer, the embedding of the input, or a head."""
    blocks = [child.block for child in group.children if child.block]
    if len(blocks) < len(group.children) or len(blocks) > _MOST_EMBEDDING_PARTS:
        return None
    return (
        _as_head(blocks, types)
        or _as_layer(group, blocks, graph, types)
        or _as_embedding(group, blocks, graph, types)
    )


def _as_head(blocks: list[Block], types: CallTypes) -> Heading | None:
    layers = [block for block in blocks if block.is_projection]
    if not layers or (role := layers[-1].role) not in _HEADS or not all(map(_is_dense, blocks)):
        return None
    sizes = [features(layer.node, types) for layer in layers]
    is_pooled = any(block.category == "pool" or block.role == "global_pool" for block in blocks)
    notes = known(
        widths(sizes[0][0], *(out for _, out in sizes)),
        is_pooled and "after pooling",
        NAMES.get(blocks[-1].meaning),
    )
    return Heading(_HEADS[role], notes, cast(Topic, role))


def _as_layer(group: Group, blocks: list[Block], graph: Graph, types: CallTypes) -> Heading | None:
    """A small model's operators are not gathered into layers, but its scopes may be just those."""
    first, *rest = blocks
    is_layer = first.is_plain and (first.meaning == "conv" or first.is_projection)
    if not is_layer or any(len(child.reads) != 1 for child in group.children):
        return None
    if not all(b.meaning == "add" or b.category in ("norm", "activation") for b in rest):
        return None
    own = heading_of(group.children[0], graph, types)
    return own and replace(own, notes=known(*own.notes, *(NAMES.get(b.meaning) for b in rest)))


def _as_embedding(
    group: Group, blocks: list[Block], graph: Graph, types: CallTypes
) -> Heading | None:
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
    kinds = ("norm", "activation", "layout", "other", "pool")
    return block.is_projection or block.category in kinds or block.role == "global_pool"


def author_name(part: Part) -> str:
    """What the author calls it. A layer goes by the name of its main operator's module."""
    if isinstance(part, Leaf):
        node = part.node
        is_named = node and not any(body.kind == "fusion" for body in node.bodies.values())
        return _LATER_CALL.sub("", part.caption) or (node and is_named and node.title) or ""
    if part.repeat > 1 and not part.name:
        members = list(members_of(part))
        ends = [author_name(member) for member in (members[0], members[-1])]
        return span_name(*ends) if all(ends) and not ends[0][0].isdigit() else ""
    if part.name or not part.block:
        return _LATER_CALL.sub("", part.name)
    if part.block.meaning and part.block.role != "attention_core" and (main := _main_part(part)):
        return author_name(main)
    is_deeper = part.parent is not None and len(part.scope) > len(part.parent.scope)
    return part.scope[-1] if is_deeper and part.block.role == "attention" else ""


def class_of(group: Group, graph: Graph) -> str:
    """The class of the module behind a scope, or behind each member of a stack."""
    if group.repeat > 1:
        members = members_of(group) if graph.scope_classes else ()
        classes = {class_of(m, graph) if isinstance(m, Group) else "" for m in members}
        return classes.pop() if len(classes) == 1 else ""
    return "" if group.is_inferred else telling_class(graph, group.scope)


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
    name = (part.node.title or part.node.op) if part.node else ""
    return part.node.op if part.node and name.endswith("…") else name


def _stack(stack: Group, graph: Graph, types: CallTypes) -> Heading:
    members = list(members_of(stack))
    # Reading every member would be slow, and they were stacked for being alike.
    read = dict.fromkeys(members[at] for at in (0, len(members) // 2, -1))
    headings = [heading_of(member, graph, types) or Heading(_own_name(member)) for member in read]
    first, kinds = headings[0], {each.kind or each.title for each in headings}
    is_inferred = any(isinstance(m, Group) and m.is_inferred and not m.block for m in read)
    is_nested = any(isinstance(member, Group) and member.repeat > 1 for member in read)
    if len(kinds) == 1 and not is_nested and not (is_inferred and _is_telling(stack.name)):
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
        return Heading("Key-value cache" if group.is_cache else group.label)
    categories = Counter(
        leaf.block.category if leaf.block else leaf.node.spec.category
        for leaf in group.leaves
        if leaf.node
    )
    layers = [child for child in group.children if not _is_minor(child)]
    names = [name for child in layers if (name := author_name(child))[:1].isalpha()]
    kinds = [category for category in categories if category in _CONTENTS]
    if 0 < len(layers) <= 2 and (kinds or all(child.block for child in layers)):
        headings = [heading_of(child, graph, types) for child in layers]
        titles = [
            (found.kind or found.title) if found else _own_name(child)
            for child, found in zip(layers, headings, strict=True)
        ]
        if len(text := ", ".join(titles)) <= _LONGEST_TITLE:
            rest = len(group.leaves) - sum(len(layer.leaves) for layer in layers)
            return Heading(text, known(rest and f"with {rest} more op{'s' * (rest > 1)}"))
    span = " … ".join(dict.fromkeys(names[:1] + names[-1:]))
    if not kinds:
        return Heading(_main_operators(group), known(span))
    best = max(kinds, key=categories.__getitem__)
    if best == "linear" and "recurrent" in kinds:
        best = "recurrent"
    title, noun = _CONTENTS[best]
    return Heading(title, known(span, f"{categories[best]} {noun}{'s' * (categories[best] > 1)}"))


def _main_operators(group: Group) -> str:
    """`Exp, Mul, Ceil`: the most telling operators of a calculation, in their order."""
    ranks = {
        _own_name(leaf): RANK[leaf.block.category]
        for leaf in group.leaves
        if leaf.block and not moves(leaf.block)
    }
    best = sorted(ranks, key=ranks.__getitem__)[:_MOST_NAMED_OPERATORS]
    while len(best) > 1 and len(", ".join(best)) > _LONGEST_TITLE:
        best.pop()
    named = [name for name in ranks if name in best]
    return ", ".join([*named, *"…" * (len(best) < len(ranks))]) or "Rearranging"


def _is_minor(part: Part) -> bool:
    """Whether it is one operator of arithmetic or bookkeeping."""
    block = part.block
    if block is None:
        return isinstance(part, Leaf)
    is_single = block.role in (None, "layer") and not block.node.bodies
    return is_single and RANK[block.category] > RANK["pool"]
