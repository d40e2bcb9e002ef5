"""Chooses the NaN or infinity to blame in a run, and says what became of it.

The first origin that spoils an output is blamed, or else the first that was not a way of masking.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..ir import Graph
from .contract import Key, key
from .flaws import Flaws, Origin
from .observations import Fault, Observed, input_shapes, title
from .origins import OriginSearch


def first_non_finite(
    main: Graph, observed: Mapping[Key, Observed], *, is_complete: bool
) -> Fault | None:
    if all(seen.held.is_finite for seen in observed.values()):
        return None
    search = OriginSearch(main, observed)
    outputs = [key((), value) for value in main.outputs if not value.is_constant]
    reaching = {origin for at in outputs for origin in search.flaws.get(at, Flaws()).origins}
    harmful = [o for o in search.found if o in reaching and not o.may_be_output]
    harmless = [o for o in search.found if not o.is_excused or o.becomes_nan]
    blamed = harmful or [o for o in harmless if o.becomes_integers] or harmless
    if not blamed:
        return None
    first = blamed[0]
    node, path = first.node, first.path
    is_hidden = bool(node.bodies) and not first.is_given and not search.entered_roles(path, node)
    sentences = [_beginning(first, is_hidden), *_details(first, is_harmful=bool(harmful))]
    if is_complete and not harmful:
        sentences.append(_ending(first, [observed.get(at) for at in outputs]))
    text, shapes = " ".join(filter(None, sentences)), input_shapes(observed, path, node)
    return Fault(
        "non-finite", node, path, text, is_hidden, shapes, first.value, first.is_nan, bool(harmful)
    )


def _beginning(origin: Origin, is_hidden: bool) -> str:
    node, value = origin.node, origin.value
    if origin.is_given:
        kind = value.role if value.is_constant else "input"
        what = "NaN" if origin.is_nan else "an infinity"
        return f"The {kind} {value.name!r} holds {what}, which enters at {title(node)}."
    what = "NaN" if origin.is_nan else "An infinity"
    text = f"{what} first arises {'inside' if is_hidden else 'at'} {title(node)}"
    if origin.path:  # Every call of a block has operators of the same names.
        text += f" in {'/'.join(caller.name or caller.op for caller, _ in origin.path)!r}"
    return text + (", whose body cannot be observed." if is_hidden else ".")


def _details(origin: Origin, *, is_harmful: bool) -> Iterator[str]:
    if origin.uses_mask and origin.node.spec.meaning in ("softmax", "log_softmax"):
        yield "A row of its input is masked entirely."
    elif origin.uses_mask:
        yield "It computes with the infinity of a mask."
    if origin.has_unseen_inputs:
        yield "Not all of its inputs could be observed, so it may arise earlier."
    if origin.becomes_nan:
        yield f"It turns into NaN at {title(origin.becomes_nan)}."
    if origin.rival and is_harmful:
        rival, mixer = origin.rival
        yield (
            f"Its elements could not be followed through {title(mixer)}, "
            f"so the cause may instead be at {title(rival.node)}."
        )


def _ending(origin: Origin, outputs: list[Observed | None]) -> str:
    """What a run that finished can say of an origin that spoils no output."""
    if not outputs or None in outputs:
        return ""
    if origin.becomes_integers:
        return (
            f"It does not reach the outputs as such, but {title(origin.becomes_integers)} "
            "makes integers of it, which may be wrong."
        )
    is_finite = all(seen.held.is_finite for seen in outputs if seen)
    return f"It does not reach the outputs{', which are finite' if is_finite else ''}."
