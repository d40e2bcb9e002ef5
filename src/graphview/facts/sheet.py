"""Puts the findings into words: the rows of the sheet, and a few phrases for the status line."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod

from ..outline.titles.heading import by, known, number
from ..outline.titles.operators import NAMES, capitalised
from ..scene.text import count_text
from .findings import Findings
from .layers import LayerFacts, agreed
from .stacks import Stack
from .stages import Stages

_MOST_LISTED = 8
"""A longer list of sizes is given by its ends."""
_LEAST_STEP = 1.5
"""Sides that differ by less come from convolutions without padding, not from resampling."""
_NEARLY_ALL = 0.95
_NORMS = {"layer": "layer norm", "rms": "RMS norm", None: ""}
Rows = dict[str, str]
Chain = Sequence[Stack]
"""Stacks that follow each other as the stages of one encoder."""


@dataclass(frozen=True)
class Sheet:
    name: str
    model: Rows
    towers: Mapping[str, Rows]
    others: Mapping[str, Rows]
    shares: Mapping[str, int]
    phrases: Sequence[str]


def sheet_of(found: Findings) -> Sheet:
    chains = _chains(found.stacks)
    others = {
        "Convolutions": _stage_rows(found.stages) if found.stages else {},
        "Other layers": _filled(
            {
                "Attention blocks": found.lone_attentions and number(found.lone_attentions),
                "Recurrent": ", ".join(_recurrent(found)),
            }
        ),
    }
    return Sheet(
        found.name,
        _model_rows(found),
        dict(zip(_titles(chains), map(_tower_rows, chains), strict=True)),
        {title: rows for title, rows in others.items() if rows},
        found.shares,
        _phrases(found, chains),
    )


def _filled(rows: Mapping[str, object]) -> Rows:
    return {label: text for label, text in rows.items() if text and isinstance(text, str)}


def _counted(count: int, noun: str) -> str:
    return f"{number(count)} {noun}{'s' * (count != 1)}"


def _exactly(count: int | None) -> str:
    if count is None:
        return "unknown"
    return f"{count_text(count)} ({count:,})" if count >= 1000 else str(count)


def _trainable(found: Findings) -> str:
    """`1.1 M (9.1%)`. Empty where the format does not say."""
    if found.trainable_parameters is None or not found.parameters:
        return ""
    share = 100 * found.trainable_parameters / found.parameters
    return f"{count_text(found.trainable_parameters)} ({float(f'{share:.3g}'):g}%)"


def _model_rows(found: Findings) -> Rows:
    unread = found.failure or (found.is_too_large and "The model has too many calls")
    is_sparse = found.active_parameters != found.parameters and not unread
    return _filled(
        {
            "Parameters": _exactly(found.parameters),
            "Active for each token": is_sparse and _exactly(found.active_parameters),
            "Trainable": _trainable(found),
            "Vocabulary": found.vocabulary and number(found.vocabulary),
            "FLOPs for one call": found.flops and count_text(found.flops).replace("B", "G"),
            "Layers": unread and f"not read, because {unread[0].lower()}{unread[1:]}",
        }
    )


def _layers(chain: Iterable[Stack]) -> list[LayerFacts]:
    return [layer for stack in chain for layer in stack.layers]


def _kind(stack: Stack) -> str:
    causal = agreed(layer.causal for layer in stack.layers)
    if causal or any(layer.cross_attention for layer in stack.layers):
        return "Decoder"
    return "Transformer" if causal is None else "Encoder"


def _chains(stacks: Sequence[Stack]) -> list[Chain]:
    chains: list[list[Stack]] = []
    for stack in stacks:
        if chains and stack.follows is chains[-1][-1] and _kind(stack) == _kind(stack.follows):
            chains[-1].append(stack)
        else:
            chains.append([stack])
    return list(chains)


def _titles(chains: Sequence[Chain]) -> Iterator[str]:
    kinds = [_kind(chain[0]) for chain in chains]
    for index, kind in enumerate(kinds):
        yield f"{kind} {kinds[: index + 1].count(kind)}" if kinds.count(kind) > 1 else kind


def _varying(chain: Chain, text_of: Callable[[LayerFacts], object]) -> str:
    """What the layers have: one text, one for each stage, or each with its number of layers."""

    def text(layer: LayerFacts) -> str:
        value = text_of(layer)
        return "" if not value else number(value) if isinstance(value, int) else str(value)

    counts = Counter(map(text, _layers(chain)))
    if len(counts) == 1:
        return next(iter(counts))
    stages = [agreed(map(text, stack.layers)) for stack in chain]
    if all(stages):
        return ", ".join(filter(None, stages))
    texts = [f"{each} in {_counted(count, 'layer')}" for each, count in counts.items() if each]
    return "; ".join(texts) if len(texts) <= _MOST_LISTED else "differs from layer to layer"


def _tower_rows(chain: Chain) -> Rows:
    layers = _layers(chain)
    return _filled(
        {
            "Layers": _depth(chain),
            "Width": _varying(chain, lambda layer: layer.width),
            "Attention": _varying(chain, _attention),
            "Heads": _varying(chain, lambda layer: layer.heads),
            "Key-value heads": _varying(chain, lambda layer: layer.kv_heads),
            "Head size": _varying(chain, lambda layer: layer.head_size),
            "Sliding window": _varying(chain, lambda layer: layer.window),
            "Positions": _positions(chain),
            "Feed-forward width": _varying(
                chain, lambda x: x.feed_forward and x.feed_forward.hidden
            ),
            "Activation": _varying(chain, _activation),
            "Experts": _varying(chain, lambda layer: layer.mixture and layer.mixture.count),
            "Active experts": _varying(chain, lambda layer: layer.mixture and layer.mixture.active),
            "Norm": _varying(chain, lambda layer: _NORMS[layer.norm]),
            "Cache for each token": all(layer.causal for layer in layers) and _cache(chain),
        }
    )


def _depth(chain: Chain) -> str:
    text = " + ".join(str(len(stack.layers)) for stack in chain)
    layers = _layers(chain)
    sets = {layer.weights for layer in layers}
    if all(sets) and len(sets) < len(layers):
        text += f", sharing {_counted(len(sets), 'set')} of weights"
    return text + ", among layers of other kinds" * any(stack.is_mixed for stack in chain)


def _attention(layer: LayerFacts) -> str:
    own = {True: "causal", False: "not causal", None: ""}[layer.causal]
    return ", ".join(known(own, layer.cross_attention and "with cross-attention"))


def _positions(chain: Chain) -> str:
    table = chain[0].has_position_table and "embedded at the input"
    return ", ".join(known(table, _varying(chain, _positions_in_attention)))


def _positions_in_attention(layer: LayerFacts) -> str:
    found = known(layer.is_rotary and "rotary", layer.has_position_bias and "relative bias")
    return ", ".join(found)


def _activation(layer: LayerFacts) -> str:
    if not (part := layer.feed_forward):
        return ""
    return ", ".join(known(NAMES.get(part.activation), part.is_gated and "gated"))


def _cache(chain: Chain) -> str:
    """The keys and values of self-attention, over all layers."""
    layers = _layers(chain)
    sizes = [layer.cache_bytes for layer in layers]
    if None in sizes or any(stack.is_mixed for stack in chain):
        return "unknown"
    dtype = agreed(layer.cache_dtype for layer in layers)
    return f"{sum(filter(None, sizes)):,} bytes" + (f" in {dtype}" if dtype else "")


def _stage_rows(found: Stages) -> Rows:
    sizes = [by(size) for size in found.resolutions]
    if len(sizes) > _MOST_LISTED:
        sizes = [f"from {sizes[0]} to {sizes[-1]}"]
    at_least = "at least " * (not found.is_complete)
    return _filled(
        {
            "Convolutions": number(found.convolutions),
            **{capitalised(f"{noun}s"): f"{at_least}{n}" for noun, n in found.blocks.items()},
            "Blocks in each stage": len(found.stages) > 1 and ", ".join(map(str, found.stages)),
            "Resolutions": ", ".join(sizes),
        }
    )


def _recurrent(found: Findings) -> list[str]:
    return [
        _counted(count, f"{kind} layer") + (f" of {number(width)}" if width else "")
        for (kind, width), count in found.recurrent.items()
    ]


def _phrases(found: Findings, chains: Sequence[Chain]) -> tuple[str, ...]:
    active = found.active_parameters
    own = _tower_phrases(chains) if chains else _stage_phrases(found.stages)
    trainable = found.trainable_parameters
    # Keras counts the statistics of its batch norms among the parameters.
    is_partial = trainable is not None and trainable < _NEARLY_ALL * (found.parameters or 0)
    return known(
        is_partial and f"{_trainable(found)} train",
        active and active != found.parameters and f"{count_text(active)} active",
        *own,
        not chains and found.lone_attentions and _counted(found.lone_attentions, "attention block"),
        *_recurrent(found),
        found.vocabulary and f"vocabulary {number(found.vocabulary)}",
        own and found.flops and f"{count_text(found.flops).replace('B', 'G')}FLOP",
    )


def _span(sizes: Iterable[int | None]) -> str:
    """`512`, or `96 to 768`. Empty unless all are known."""
    found = set(sizes)
    ordered = sorted(filter(None, found))
    return "" if None in found else " to ".join(map(number, sorted({ordered[0], ordered[-1]})))


def _tower_phrases(chains: Sequence[Chain]) -> tuple[str, ...]:
    stacks = [stack for chain in chains for stack in chain]
    layers = _layers(stacks)
    depths = [len(stack.layers) for stack in stacks]
    depth = " + ".join(map(str, depths)) if len(depths) <= _MOST_LISTED // 2 else str(sum(depths))
    at_least = "at least " * any(stack.is_mixed for stack in stacks)
    width, heads = _span(x.width for x in layers), _span(x.heads for x in layers)
    shared = _span(layer.kv_heads for layer in layers)
    shared = f", {shared} for keys and values" if shared not in ("", heads) else ""
    experts = agreed((x.mixture.active, x.mixture.count) for x in layers if x.mixture)
    return known(
        f"{at_least}{depth} layer{'s' * (depth != '1')}",
        width and f"width {width}",
        heads and f"{heads} head{'s' * (heads != '1')}{shared}",
        experts and f"{experts[0]} of " * bool(experts[0]) + f"{experts[1]} experts",
    )


def _stage_phrases(found: Stages | None) -> tuple[str, ...]:
    if found is None or found.convolutions == 1:
        return ()
    if found.blocks and found.is_complete:
        blocks = " and ".join(_counted(count, noun) for noun, count in found.blocks.items())
        stages = f" in {len(found.stages)} stages" if len(found.stages) > 1 else ""
        return (blocks + stages,)
    sides = [prod(size) ** (1 / len(size)) for size in found.resolutions]
    is_resampled = len(sides) > 1 and all(a >= _LEAST_STEP * b for a, b in pairwise(sides))
    return known(
        _counted(found.convolutions, "convolution"), is_resampled and f"{len(sides)} resolutions"
    )
