"""Runs the patterns from the smallest to the largest, each over the blocks found before it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from ...ir import CallTypes, Node
from ...ir.describing import meaning_of
from ...ir.settings import Convolution, Pool
from ..blocks import Block, Scope
from ..dag import Dag
from ..folding import Folding, is_lookup
from . import activations, convolutional, formulas, layers
from .attention import find_attention
from .dense import find_dense_blocks
from .ends import find_ends
from .experts import find_mixture
from .feed_forward import find_feed_forward
from .heads import find_heads
from .masks import find_masks
from .recurrent import find_cell
from .reshapes import join_last_reshapes, join_reshapes, tidy
from .search import Match, Search, disjoint
from .transformer import find_layers

SMALL_MODEL = 12
"""A model of at most this many operators reads best with a box for each."""

Stage = Callable[[Search], Iterable[Match | None]]
Finder = Callable[[Search, int], Match | None]


def _anchored(finders: Mapping[str, Finder]) -> Stage:
    """A stage that tries each finder at the blocks that have its meaning."""

    def stage(search: Search) -> Iterable[Match | None]:
        return [
            finders[block.meaning](search, index)
            for index, block in enumerate(search.dag.items)
            if block.meaning in finders and block.meaning and not block.node.bodies
        ]

    return stage


_FORMULAS = _anchored(
    {
        **dict.fromkeys(activations.ANCHORS, activations.find_activation),
        **dict.fromkeys(("sqrt", "rsqrt", "deviation", "vector_norm"), formulas.find_norm),
        **dict.fromkeys(("neg", "sub"), formulas.find_rotary),
        "mul": formulas.find_batch_norm,
        "quantize": formulas.find_round_trip,
    }
)
_BIASES = _anchored({"matmul": layers.find_linear})
_LAYERS = _anchored(
    dict.fromkeys(("conv", "matmul"), layers.find_layer)
    | dict.fromkeys(("max_pool", "average_pool"), layers.find_pool)
)
_SEPARABLE = _anchored({"conv": convolutional.find_separable})
_STAGES: Sequence[Stage] = (
    _FORMULAS,
    _BIASES,
    _anchored({"add": layers.find_adapter}),
    _anchored({"softmax": find_attention, "attention": find_attention, "tanh": find_cell}),
    _anchored({"matmul": find_feed_forward, "concat": find_heads}),
    _anchored({"top_k": find_mixture, "argmax": find_mixture}),
    find_masks,
    find_layers,
    _LAYERS,
    _anchored(
        {
            "mul": convolutional.find_squeeze_excitation,
            "concat": convolutional.find_cell,
            "transpose": convolutional.find_shuffle,
        }
    ),
    _anchored({"conv": convolutional.find_inverted, "concat": convolutional.find_inception}),
    find_dense_blocks,
    _anchored({"add": convolutional.find_residual}),
    _SEPARABLE,
    find_ends,
    join_reshapes,
    join_last_reshapes,
)
_ONLY_IN_LARGER_MODELS = (_BIASES, _LAYERS, _SEPARABLE, join_reshapes, join_last_reshapes)


def recognise(
    flow: Dag[Node], scopes: Sequence[Scope], types: CallTypes, folding: Folding
) -> Dag[Block]:
    """The outermost blocks of a graph. `scopes` has an entry for each node of the flow."""
    outputs = flow.items[0].graph.outputs if flow.items else ()
    returned = {folding.aliases.get(value, value).producer for value in outputs}
    search = Search(Dag([], []), types, folding, {})
    blocks = [
        _operator(search, node, scope, node in returned)
        for node, scope in zip(flow.items, scopes, strict=True)
    ]
    search = search.over(Dag(blocks, flow.before))
    is_small = len(flow) <= SMALL_MODEL
    for stage in _STAGES:
        if is_small and stage in _ONLY_IN_LARGER_MODELS:
            continue
        if matches := list(disjoint(search, stage(search))):
            for _, block in () if is_small else matches:
                if block.meaning is None and block.role not in ("mask", "channel_shuffle"):
                    tidy(block, search)
            search = search.over(search.dag.contract(matches))
    return search.dag


def _operator(search: Search, node: Node, scope: Scope, is_returned: bool) -> Block:
    meaning, category = node.spec.meaning, node.spec.category
    factors = search.factors(node) if meaning == "matmul" else ()
    meaning = meaning if factors else meaning_of(node, search.types)
    category = "embedding" if meaning == "gather" and is_lookup(node) else category
    block = Block(node, category, meaning, scope, is_returned=is_returned)
    if factors:
        block.is_projection = not search.folding.hidden.isdisjoint(factors)
    elif category in ("conv", "pool"):
        window = search.settings(node, Convolution) or search.settings(node, Pool)
        block.resamples = window is not None and max(window.stride or (1,)) > 1
    block.resamples |= meaning == "resize"
    return block
