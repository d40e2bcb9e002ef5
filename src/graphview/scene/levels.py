"""Writes a scene's levels in their wire form."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import partial

from ..ir import CallTypes, Node, Value
from ..ir.operators import port_names
from ..outline import Group, Leaf, Outline
from .captions import Captions, label_of, outputs_of
from .changes import ChangeWriter
from .exhibits.boxes import MAPS_IN_A_STRIP, exhibit_of, shows_maps
from .headings import attention_ports, glyph_of, write_lines
from .places import GraphCall, Place
from .reach import partial_reach
from .scene import Scene
from .segments import Piece, body_values, pieces
from .side_paths import SideInputs, skips_among
from .slabs import slabs_of
from .stacks import Differences, variants_of
from .text import attribute_rows, preview, short_dtype
from .unseen import steers
from .weights import parameter_count
from .wire.levels import Level, Pin, Segment, Summary, ValueInfo, WireBox

STUB_READERS = 8
NAMED_ARGUMENTS = 16
LARGEST_EXACT_NUMBER = 2**53


class LevelWriter:
    """`final` chooses between the fast and the final pass of shape inference.

    A `brief` writer leaves out what takes a walk over all operators, and is only needed later.
    """

    def __init__(self, scene: Scene, *, final: bool, brief: bool = False) -> None:
        self._brief = brief
        self.scene = scene
        self.final = final
        self._captions = Captions(scene)
        self._differences = Differences(scene.symbols)
        self._side_inputs: dict[Outline, SideInputs] = {}
        changes = scene.model.changes
        self._changes = ChangeWriter(scene, changes, final=final) if changes else None

    def summary(self) -> Summary:
        scene, model = self.scene, self.scene.model
        summary: Summary = {
            "name": model.name,
            "description": model.description,
            "ops": sum(len(graph.nodes) for graph in model.graphs),
            "parameters": scene.parameters or 0,
            "symbols": [(short, name) for name, short in scene.symbols.short.items()],
            "warnings": list(model.noticed if self._brief else model.warnings),
        }
        if model.trainable_parameters is not None and not model.failure:
            summary["canTrain"] = True
        if model.failure:
            summary["failed"] = True
        if self._changes:
            summary["changes"] = self._changes.summary()
        return summary

    def level(self, level: Place) -> Level:
        call = level.inner or level.call
        used: dict[Value, None] = {}
        boxes = [self._box(child, used) for child in level.children]
        found = pieces(level)
        used.update((piece.value, None) for piece in found if piece.value)
        readers = Counter((piece.source, piece.port) for piece in found if piece.target)
        types = call.types(self.final)
        links = [_segment(piece, readers[piece.source, piece.port]) for piece in found]
        self._name_links(level, dict(zip(found, links, strict=True)), types)
        self._mark_refused(found, links)
        for at, slab in slabs_of(self.scene, level, types, partial(shows_maps, self.scene)):
            boxes[at]["slab"] = slab
            if shows_maps(self.scene, level.children[at]):
                slab["maps"] = min(slab["channels"], MAPS_IN_A_STRIP)
        for piece, link in zip(found, links, strict=True) if self.scene.ghosts else ():
            if any(end and self.scene.is_ghost(end) for end in (piece.source, piece.target)):
                link["ghost"] = True
        return {
            "id": level.id,
            "boxes": boxes,
            "links": links,
            "values": [self._value(call, value) for value in used],
        }

    def _mark_refused(self, found: Sequence[Piece], links: Sequence[Segment]) -> None:
        way = self.scene.way_to_failure
        for piece, link in zip(found, links, strict=True) if way else ():
            if piece.target in way and any(w.value is piece.value for w in way[-1].part.reads):
                link["refused"] = True

    def _name_links(self, level: Place, links: dict[Piece, Segment], types: CallTypes) -> None:
        """Says which links are Q, K and V, side inputs or skips."""
        outline = (level.inner or level.call).outline
        if outline not in self._side_inputs:
            self._side_inputs[outline] = SideInputs(outline, types)
        side_inputs = self._side_inputs[outline]
        letters = {child: attention_ports(child, types) for child in level.children}
        for piece, link in links.items():
            if piece.target and piece.value and letters[piece.target]:
                link.pop("argument", None)
                if letter := letters[piece.target].get(piece.value):
                    link["argument"] = letter
            if side := side_inputs.of(piece):
                link["side"] = side
        for piece in skips_among(level, list(links), types):
            links[piece]["skip"] = True

    def _box(self, place: Place, used: dict[Value, None]) -> WireBox:
        scene, part, node = self.scene, place.part, place.node
        if part in scene.idle.of:
            return scene.idle.wire_box(part)
        types = place.call.types(self.final)
        weights = scene.weights.of(place)
        inputs, outputs = _pins(place)
        used.update((value, None) for _, value in inputs + outputs if value)
        linked = {wire.value for wire in part.reads}
        box: WireBox = {
            "id": place.id,
            "kind": place.kind,
            "label": label_of(scene, place),
            "category": self._captions.category(place),
            "inputs": [_pin(name, value, value in linked) for name, value in inputs],
            "outputs": [_pin(name, value, True) for name, value in outputs],
        }
        write_lines(box, scene, self._captions, place, types, weights)
        if parameters := parameter_count(weights):
            box["parameters"] = parameters
        if (ops := scene.ops.of(place)) > 1:
            box["ops"] = min(ops, LARGEST_EXACT_NUMBER)
        if place.can_open:
            box["canOpen"] = True
        if not self._brief:
            self._add_details(box, place, types)
        if isinstance(part, Group):
            _describe_group(box, place, part)
            if part.repeat > 1 and not part.is_range:
                box["variants"] = variants_of(place, types)
        elif node is not None:
            _describe_node(box, place, part, node)
            if attrs := attribute_rows(types.attrs(node)):
                box["attrs"] = attrs
        elif part.value is not None:
            box["name"] = part.value.name
        if place in scene.way_to_failure:
            box["failed"] = "here" if place is scene.way_to_failure[-1] else "inside"
        if exhibit := exhibit_of(scene, place):
            box["exhibit"] = exhibit
        if self._changes:
            self._changes.describe(box, place, types)
        return box

    def _add_details(self, box: WireBox, place: Place, types: CallTypes) -> None:
        """What search, traces and the inspector need."""
        scene, part = self.scene, place.part
        if place.role is None and (modules := scene.modules(place.call.outline).paths.get(part)):
            box["modules"] = modules
        unseen = scene.unseen(place.call)
        if reach := partial_reach(place, unseen, scene.influence):
            box["reach"] = reach
        if segments := unseen.segments(place):
            box["unseen"] = segments
        if place.kind == "repeat" and (rows := self._differences.of(place, types)):
            box["differences"] = rows

    def _value(self, call: GraphCall, value: Value) -> ValueInfo:
        type_ = call.types(self.final).of(value)
        info: ValueInfo = {"id": value.id}
        origin = call.origin(value)
        if origin.name != value.id:
            info["name"] = origin.name
        if type_.dtype:
            info["dtype"] = short_dtype(type_.dtype)
        if type_.shape is not None:
            info["shape"] = self.scene.symbols.dims(type_.shape)
        if type_.container:
            info["container"] = type_.container
        if origin.role != "activation":
            info["constant"] = origin.role
            if (text := preview(origin.data)) is not None:
                info["preview"] = text
        if origin.attrs:
            info["attrs"] = attribute_rows(origin.attrs)
        return info


_Pins = list[tuple[str, Value | None]]


def _pins(place: Place) -> tuple[_Pins, _Pins]:
    part, node = place.part, place.node
    if place.role is not None:
        entering, leaving = body_values(place)
        return [("", value) for value in entering], [("", value) for value in leaving]
    read = [wire.value for wire in part.reads if wire.value]
    if node is None or place.kind == "input":
        if isinstance(part, Leaf) and part.kind == "output":
            return [("", part.value)], []
        return [("", value) for value in read], [("", value) for value in outputs_of(place)]
    inputs = _drawn_inputs(place, node)
    if node.bodies:
        inputs += [("captured", value) for value in read if value not in node.inputs]
    produced: list[Value | None] = list(node.outputs)
    for position in node.omitted_outputs:
        produced.insert(position, None)
    return inputs, _named(node.spec.output_names, produced)


def _drawn_inputs(place: Place, node: Node) -> _Pins:
    """A node's inputs, where a folded alias gives way to the value that its link carries."""
    drawn = place.call.outline.drawn
    return _named(node.spec.input_names, [value and drawn(value) for value in node.inputs])


def _named(names: tuple[str, ...], values: Sequence[Value | None]) -> _Pins:
    return list(zip(port_names(names, len(values)), values, strict=True))


def _pin(name: str, value: Value | None, is_linked: bool) -> Pin:
    if value is None:
        return {"name": name}
    if is_linked:
        return {"name": name, "value": value.id}
    return {"name": name, "value": value.id, "inside": True}


def _describe_group(box: WireBox, place: Place, group: Group) -> None:
    if group.repeat > 1:
        box["repeat"] = group.repeat
    if group.is_inferred:
        box["inferred"] = True
    elif group.scope:
        box["name"] = "/".join(group.scope)
        if class_name := place.call.outline.graph.scope_classes.get(group.scope):
            box["facts"] = [("class", class_name)]


def _describe_node(box: WireBox, place: Place, leaf: Leaf, node: Node) -> None:
    box["op"] = node.op
    if node.domain:
        box["domain"] = node.domain
    if node.name:
        box["name"] = node.name
    facts = attribute_rows(node.metadata)
    if place.is_recursive:
        facts.append(("recursive", "It calls a function that it lies in, so it does not open."))
    if facts:
        box["facts"] = facts
    if leaf.folded:
        box["folded"] = [(folded.op, folded.name) for folded in leaf.folded]
    if names := _folded_values(place, leaf, node):
        box["foldedValues"] = names


def _folded_values(place: Place, leaf: Leaf, node: Node) -> list[str]:
    call = place.call
    read = (value for folded in leaf.folded for value in folded.inputs if value)
    stored = [value for value in read if value.producer is None and value in call.outline.hidden]
    made = [value for folded in leaf.folded for value in folded.outputs]
    pinned = {call.outline.drawn(value) for value in node.inputs if value}
    names = (call.origin(value).name for value in (*stored, *made) if value not in pinned)
    return list(dict.fromkeys(names))


def _segment(piece: Piece, readers: int) -> Segment:
    source, target = piece.source, piece.target
    # Keys are unique within a level and free of ">", so they make a short unique id.
    ends = (place.id.rpartition(">")[2] if place else "" for place in (source, target))
    renamed = "" if piece.target_port == piece.port else f">{piece.target_port}"
    segment: Segment = {
        "id": f"{'>'.join(ends)}>{piece.port}{renamed}",
        "source": source.id if source else "",
        "target": target.id if target else "",
        "port": piece.port,
    }
    if piece.source_port != piece.port:
        segment["sourcePort"] = piece.source_port
    if renamed:
        segment["targetPort"] = piece.target_port
    if piece.value is None:
        segment["control"] = True
        if target and target.node and target.node.bodies:
            segment["steers"] = True
    if piece.is_back:
        segment["back"] = True
    elif target and (readers > STUB_READERS or _is_cache(source)):
        segment["stub"] = True
    if target and piece.value and (node := target.node):
        if steers(node, piece.value):
            segment["steers"] = True
        if "steers" in segment or _order_matters(target, node):
            names = (name for name, value in _drawn_inputs(target, node) if value is piece.value)
            # Of a variadic argument, the position says enough.
            segment["argument"] = ", ".join(n.rpartition("[")[2].rstrip("]") for n in names)
    return segment


def _is_cache(place: Place | None) -> bool:
    return place is not None and isinstance(place.part, Group) and place.part.is_cache


def _order_matters(place: Place, node: Node) -> bool:
    if node.spec.commutative or node.bodies or place.kind == "input" or glyph_of(place):
        return False
    return 1 < sum(wire.value is not None for wire in place.part.reads) <= NAMED_ARGUMENTS
