"""Where the parameters lie, and how many of them one token uses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

from ..ir import Category, Node, Value, element_count
from ..outline import Outline
from ..outline.blocks import Block, MixtureAnatomy, Role
from ..outline.patterns.search import is_light
from ..scene.weights import parameter_count

REST = "The rest"
UNUSED = "Not used by this call"
ORDER = (
    "Embeddings", "Attention", "Feed-forward", "Experts", "Routers", "Convolutions",
    "Recurrent layers", "Other linear layers", "Norms", "Head", REST, UNUSED,
)  # fmt: skip
"""A weight that two of these share counts in the earlier one."""
_BY_ROLE: Mapping[Role | None, str] = {
    "token_embedding": "Embeddings",
    "patch_embedding": "Embeddings",
    "position_embedding": "Embeddings",
    "class_token": "Embeddings",
    "attention": "Attention",
    "position_bias": "Attention",
    "feed_forward": "Feed-forward",
    "experts": "Experts",
    "router": "Routers",
    "lstm_cell": "Recurrent layers",
    "gru_cell": "Recurrent layers",
    "output_head": "Head",
    "classifier": "Head",
}
_BY_CATEGORY: Mapping[Category, str] = {
    "embedding": "Embeddings",
    "attention": "Attention",
    "conv": "Convolutions",
    "recurrent": "Recurrent layers",
    "linear": "Other linear layers",
}
_LONGEST_ROUTING = 12
"""The most blocks between a router's projection and its choice."""


def weights_of(node: Node, outline: Outline) -> Iterator[Value]:
    """Those that an operator reads, directly or through the nodes that prepare them."""
    pending = [value for value in node.inputs if value and value in outline.hidden]
    seen = set(pending)
    for value in pending:
        if value.role == "weight":
            yield value
        elif value.producer and value.producer.spec.meaning != "shape":
            fresh = {v for v in value.producer.inputs if v and v not in seen}
            seen |= fresh
            pending += fresh


def shares_of(outline: Outline, total: int, read: int) -> dict[str, int]:
    """By kind of layer. They add up to `total`, of which the graph reads `read`."""
    kinds: dict[Value, str] = {}
    for block in outline.blocks.items:
        for node, kind in _kinds(block, REST):
            for weight in weights_of(node, outline):
                kinds[weight] = min(kind, kinds.get(weight, kind), key=ORDER.index)
    counts = Counter[str]()
    for weight, kind in kinds.items():
        counts[kind] += element_count(weight.declared.shape) or 0
    counts[REST] += read - counts.total()
    counts[UNUSED] = total - read
    return {} if min(counts.values()) < 0 else {k: counts[k] for k in ORDER if counts[k]}


def _kinds(block: Block, around: str) -> Iterator[tuple[Node, str]]:
    kind = around
    if block.category == "norm":
        kind = "Norms"
    elif around == REST and block.role in _BY_ROLE:
        kind = _BY_ROLE[block.role]
    elif around == REST and block.role in (None, "layer"):
        kind = _BY_CATEGORY.get(block.category, REST)
    if block.inside is None:
        yield block.node, kind
    for member in block.members:
        yield from _kinds(member, kind)


def idle_parameters(outline: Outline) -> int | None:
    """Those of the experts that a token is not sent to. None if any routing is not understood."""
    if _has_unread_routing(outline):
        return None
    blocks = (each for block in outline.blocks.items for each in block.walk())
    mixtures = {
        b.anatomy.weights: b.anatomy for b in blocks if isinstance(b.anatomy, MixtureAnatomy)
    }
    idle = 0
    for mixture in mixtures.values():
        size = parameter_count(mixture.weights)
        if size is None or mixture.active is None or not _are_alike(mixture):
            return None
        idle += size // mixture.count * (mixture.count - mixture.active)
    return idle


def _are_alike(mixture: MixtureAnatomy) -> bool:
    """Whether every expert has weights of the same shapes."""
    shapes = Counter(weight.declared.shape or () for weight in mixture.weights)
    return all(
        not times % mixture.count or shape[:1] == (mixture.count,)
        for shape, times in shapes.items()
    )


def _has_unread_routing(outline: Outline) -> bool:
    """Whether something outside the recognised mixtures may choose among weights."""
    dag = outline.blocks
    leads_to_weights = [False] * len(dag)
    for index in reversed(range(len(dag))):
        block = dag.items[index]
        is_weighted = block.is_projection or block.anatomy is not None or block.inside is not None
        is_weighted |= block.category in ("linear", "conv") or block.category == "control"
        leads_to_weights[index] = is_weighted or any(leads_to_weights[r] for r in dag.after[index])
    for index, block in enumerate(dag.items):
        for part in _outside_mixtures(block):
            if part.meaning in ("top_k", "argmax", "sort") and leads_to_weights[index]:
                if part is not block or _ranks_scores(outline, index):
                    return True
            elif part.category == "other" and part.inside is None:
                ranks = (len(w.declared.shape or ()) for w in weights_of(part.node, outline))
                if 3 in ranks:  # A matrix for each expert, in an operator that we do not know.
                    return True
    return False


def _outside_mixtures(block: Block) -> Iterator[Block]:
    if block.role != "mixture":
        yield block
        for member in block.members:
            yield from _outside_mixtures(member)


def _ranks_scores(outline: Outline, choice: int) -> bool:
    """Whether it chooses by what a projection computed."""
    dag, found = outline.blocks, [choice]
    for index in found:
        block = dag.items[index]
        if block.is_projection or block.meaning == "matmul":
            return True
        passes = index == choice or is_light(block) or block.category in ("activation", "reduce")
        if passes and len(found) < _LONGEST_ROUTING:
            found += [source for source in dag.before[index] if source >= 0]
    return False
