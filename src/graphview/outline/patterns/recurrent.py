"""Recognises one step of an LSTM or a GRU that is spelled out."""

from __future__ import annotations

from collections import Counter

from ..blocks import Block
from .search import Match, Search, carries, is_light

_LARGEST_CELL = 48


def find_cell(search: Search, tanh: int) -> Match | None:
    """The cell around a tanh: that of an LSTM's memory, or that of a GRU's candidate."""
    dag = search.dag
    if len(dag.before[tanh]) != 1 or (total := search.origin(dag.before[tanh][0])) < 0:
        return None
    if search[total].meaning != "add":
        return None
    gated = [source for source in dag.before[total] if _is_gated(search, source)]
    is_lstm = len(gated) == 2
    last = _output_gate(search, tanh) if is_lstm else _blend(search, tanh) if gated else None
    if last is None:
        return None
    region = _cell(search, last, total if is_lstm else None)
    counts = Counter(search[at].meaning for at in region)
    if (counts["sigmoid"], counts["tanh"]) != ((3, 2) if is_lstm else (2, 1)):
        return None
    return search.group(region, "lstm_cell" if is_lstm else "gru_cell", last, "recurrent")


def _is_gated(search: Search, index: int) -> bool:
    """Whether it is a product with a sigmoid."""
    if index < 0 or search[index].meaning != "mul":
        return False
    origins = [search.origin(source, _is_cut) for source in search.dag.before[index]]
    return any(at >= 0 and search[at].meaning == "sigmoid" for at in origins)


def _is_cut(block: Block) -> bool:
    return carries(block) or block.meaning in ("slice", "split", "sub")


def _output_gate(search: Search, tanh: int) -> int | None:
    product = search.sole_reader(tanh)
    return product if product is not None and _is_gated(search, product) else None


def _blend(search: Search, candidate: int) -> int | None:
    """The sum that mixes the candidate with the earlier state, by the update gate."""
    after = search.dag.after
    total = search.nearest(candidate, after, lambda block: block.meaning == "add", is_light, 6)
    is_blend = total is not None and any(_is_gated(search, s) for s in search.dag.before[total])
    return total if is_blend else None


def _cell(search: Search, last: int, memory: int | None) -> set[int]:
    """All that only this step needs, back to its projections. The next step reads `memory` too."""
    region, pending = {last}, sorted(search.dag.before[last])
    while pending and len(region) < _LARGEST_CELL:
        index = pending.pop()
        if index < 0 or index in region:
            continue
        block = search[index]
        is_own = index == memory or region.issuperset(search.dag.after[index])
        is_earlier_step = (
            block.meaning in ("add", "mul") and index != memory and _ends(search, index)
        )
        in_cell = is_light(block) or block.is_projection or block.meaning in ("sigmoid", "tanh")
        if is_own and in_cell and not is_earlier_step:
            region.add(index)
            if not block.is_projection:
                pending = sorted([*pending, *search.dag.before[index]])
    return region


def _ends(search: Search, index: int) -> bool:
    """Whether a projection reads it, as one reads the state that an earlier step left."""
    return any(search[reader].is_projection for reader in search.dag.after[index])
