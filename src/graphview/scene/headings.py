"""Lays a box's heading out in its three lines: the title, and its name and settings beneath."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..ir import CallTypes, Value
from ..outline import Group
from ..outline.attention_facts import AttentionFacts
from ..outline.blocks import AttentionAnatomy
from ..outline.titles import Glyph, Heading, author_name, class_of, heading_of
from .captions import Captions, label_of, says_nothing
from .places import Place
from .scene import Scene
from .wire.levels import WireBox

LINE_CHARACTERS = 32
"""With longer lines, an overview and two insets would not fit 1,000 pixels."""
_GLYPHS: Mapping[str | None, Glyph] = {"add": "sum", "mul": "product", "concat": "concat"}
_PARTS = ("attention_core", "router", "mask", "position_bias", "rotary_positions")
_LETTERS = {"query": "Q", "key": "K", "value": "V"}
_LARGEST_FUNCTION = 200
"""A larger function is not outlined just to see whether it is one block."""


def title_of(scene: Scene, place: Place, types: CallTypes) -> str:
    heading = _heading(scene, place, types)
    return heading.title if heading else label_of(scene, place)


def glyph_of(place: Place) -> Glyph | None:
    """The circle for an operator that only joins two paths, perhaps with a reshape after it."""
    part, block = place.part, place.part.block
    if block is None or block.role not in (None, "layer") or block.node.bodies or block.node.parts:
        return None
    if block.node is block.node.graph.failed:
        return None
    is_join = sum(wire.value is not None for wire in part.reads) > 1
    return _GLYPHS.get(block.meaning) if is_join else None


def attention_ports(place: Place, types: CallTypes) -> dict[Value, str]:
    """For the core of an attention, the letter of each value that enters it as Q, K or V."""
    block = place.part.block
    if not (block and isinstance(block.anatomy, AttentionAnatomy)):
        return {}
    if block.role == "attention" and block.anatomy.projections:
        return {}
    sides = AttentionFacts.of(block.anatomy, types).sides
    return {place.call.outline.drawn(value): _LETTERS[side] for value, side in sides.items()}


def write_lines(
    box: WireBox,
    scene: Scene,
    captions: Captions,
    place: Place,
    types: CallTypes,
    weights: set[Value],
) -> None:
    """Adds the title and the lines beneath it to a box that has its label."""
    heading = _heading(scene, place, types)
    part = place.part
    is_marked = scene.is_ghost(place) or place.node in scene.replacements
    if heading is None or is_marked:
        lines, shapes = [captions.detail(place, types, weights)], captions.shapes(place, types)
    else:
        is_layer = part.block is not None and (part.block.meaning is not None or not place.can_open)
        sizes = [] if is_layer or _is_part(place) else [_size(captions, place, types, weights)]
        lines = _packed(
            [*_names(place, heading), *heading.notes, *(s for s in sizes if s not in heading.title)]
        )
        if _stands_in_a_row(place, heading):
            lines = [*_packed(heading.notes), *_names(place, heading)][:2]
        has_room = len(lines) < 2 and not _is_part(place)
        is_plain = not part.block or (place.node is not None and bool(place.node.title))
        shapes = captions.shapes(place, types) if has_room and is_plain else ""
    if heading and heading.title != box["label"]:
        box["title"] = heading.title
    if heading and heading.topic:
        box["topic"] = heading.topic
    if heading and heading.evidence:
        box["evidence"] = heading.evidence
    if heading and heading.notes:
        box["settings"] = list(heading.notes)
    if lines and lines[0]:
        box["detail"] = lines[0]
    if len(lines) > 1:
        box["note"] = lines[1]
    if shapes:
        box["shapes"] = shapes
    if not is_marked and _custom_label(scene, place) is None and (glyph := glyph_of(place)):
        box["glyph"] = box["topic"] = glyph
    if _is_wrapper(scene, place):
        box["wrapper"] = True


def _custom_label(scene: Scene, place: Place) -> object:
    return scene.labels.get(place.node) if place.node else None


def _heading(scene: Scene, place: Place, types: CallTypes) -> Heading | None:
    if place.part in scene.idle.of:
        return Heading(scene.idle.of[place.part].title)
    if place.role is not None or _custom_label(scene, place) is not None:
        return None
    if _is_wrapper(scene, place):
        return Heading(scene.model.name or "Model")
    if place.kind == "fusion" and (label := label_of(scene, place)).endswith("…"):
        return Heading("Fused operators", (label,))
    return heading_of(place.part, place.call.outline.graph, types) or _of_body(place, types)


def _of_body(place: Place, types: CallTypes) -> Heading | None:
    """A call has the role of its body, where that is all one block."""
    bodies = list(place.bodies.values()) if place.kind == "function" and place.node else []
    if len(bodies) != 1 or len(bodies[0].nodes) > _LARGEST_FUNCTION or not (call := place.inner):
        return None
    parts = call.outline.root.children
    if len(parts) != 1 or not (block := parts[0].block) or block.role is None:
        return None
    return heading_of(parts[0], call.outline.graph, types.enter(*call.path[-1]))


def _is_wrapper(scene: Scene, place: Place) -> bool:
    """Whether it is one of several calls within each other that are all that the model does."""
    if place.kind != "function":
        return False
    chain = [scene.root]
    while len(chain) < 3 or place not in chain:
        if (call := _sole_call(chain[-1])) is None:
            return False
        chain.append(call)
    return True


def _sole_call(level: Place) -> Place | None:
    """The call of a function, if a level holds nothing else but inputs and outputs."""
    work = (c for c in level.children if any(leaf.kind == "op" for leaf in c.part.leaves))
    first, second = next(work, None), next(work, None)
    is_call = first and not second and first.kind == "function" and first.node and first.can_open
    return first if is_call else None


def _stands_in_a_row(place: Place, heading: Heading) -> bool:
    """Whether it has neighbours, and so stays narrow: its settings and name take a line each."""
    around = place.parent.part.block if place.parent else None
    is_branch = around is not None and around.role == "inception"
    return is_branch or heading.topic in ("query", "key", "value", "position_embedding")


def _is_part(place: Place) -> bool:
    """Whether it is a part of an attention or a mixture, whose notes say enough."""
    block = place.part.block
    return block is not None and block.role in _PARTS


def _names(place: Place, heading: Heading) -> list[str]:
    """The author's name and the class, where the title does not say them already."""
    part, name = place.part, author_name(place.part)
    names = [name]
    if isinstance(part, Group) and (part.repeat > 1 or not heading.notes):
        is_layer = part.block is not None and part.block.meaning is not None
        names.append("" if is_layer else class_of(part, place.call.outline.graph))
    elif place.node and not name and part.block and part.block.role is None:
        # Formats have many products and convolutions, and which one it is matters in debugging.
        names.append(place.node.op if part.block.category in ("linear", "conv") else "")
    title = heading.title.partition(" ×")[0].replace(" ", "")
    return [each for each in names if each and not says_nothing(each, title.replace("_", ""))]


def _packed(notes: Sequence[str]) -> list[str]:
    """At most two lines, filled in order. What fits on neither is left out."""
    lines: list[str] = []
    for note in notes:
        if lines and len(lines[-1]) + len(note) + 3 <= LINE_CHARACTERS:
            lines[-1] += f" · {note}"
        elif len(lines) < 2:
            lines.append(note)
    return lines


def _size(captions: Captions, place: Place, types: CallTypes, weights: set[Value]) -> str:
    if isinstance(place.part, Group) and not place.part.block:
        return captions.detail(place, types, weights)
    return captions.contents(place, weights)
