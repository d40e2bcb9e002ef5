"""The words and the category that a box shows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import get_args

from ..ir import COPIES, CallTypes, Category, Node, Value, element_count, settings_of
from ..ir.calls import arguments
from ..ir.settings import Binary, Contraction
from ..outline import Group, Leaf, Wire, is_lookup
from .places import Place
from .scene import Scene
from .stacks import members_of
from .tally import Tally
from .text import attribute_text, plural, preview
from .weights import parameter_count

_CATEGORIES: tuple[Category, ...] = get_args(Category)
_PREVIEW_CHARACTERS = 40
_NEARLY = 0.75
_FORMULA_CHARACTERS = 30
_WITH_SCALAR = {  # The constant second, then first.
    "add": ("+ {}", "+ {}"),
    "mul": ("by {}", "by {}"),
    "sub": ("− {}", "{} − x"),
    "div": ("by {}", "{} / x"),
    "pow": ("to the power {}", "{} to the power x"),
}


def label_of(scene: Scene, place: Place) -> str:
    part = place.part
    if isinstance(part, Group):
        return part.label
    if part in scene.idle.of:
        return scene.idle.of[part].label
    if place.role is not None:
        return place.role
    if part.node and (custom := scene.labels.get(part.node)) is not None:
        return str(custom)
    if part.node and (part.node.title or part.value is None):
        return part.node.title or part.node.op
    assert part.value is not None
    return (part.node and part.node.name) or part.value.name


def outputs_of(place: Place) -> list[Value]:
    part = place.part
    if isinstance(part, Group):
        return [wire.value for wire in part.writes if wire.value]
    if part.value is not None:
        return [part.value]
    return list(part.node.outputs) if part.node else []


class Captions:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._ranks: Tally[int] = Tally(_rank, lambda ranks: min(ranks, default=_OTHER))

    def category(self, place: Place) -> Category:
        """A group takes the category of the most telling operator in it."""
        part = place.part
        if isinstance(part, Group):
            block = next(members_of(place)).part.block if part.repeat > 1 else part.block
            return block.category if block else _CATEGORIES[self._ranks.of(place)]
        if place.node and place.bodies and place.node.spec.category not in ("other", "control"):
            return place.node.spec.category
        if place.kind in ("function", "fusion"):
            return _CATEGORIES[self._ranks.of(place)]
        if place.bodies:
            return "control"
        if part.kind == "op" and part.node:
            return part.block.category if part.block else _category(part.node)
        return "constant" if part.value and part.value.is_constant else "other"

    def detail(self, place: Place, types: CallTypes, weights: set[Value]) -> str:
        part = place.part
        if self._scene.is_ghost(place):
            return "removed"
        if isinstance(part, Group):
            return _projection(part.leaves, types) or self.contents(place, weights)
        if part.value is not None:
            role = part.value.role if part.kind == "tensor" and part.value.is_constant else ""
            return _joined(role, self._scene.symbols.type(types.of(part.value)))
        node = part.node
        assert node is not None
        if place.role is not None:
            return self.contents(place, weights)
        caption = "" if says_nothing(part.caption, node.op) else part.caption
        if replaced := self._scene.replacements.get(node):
            if len(replaced) > _FORMULA_CHARACTERS and node.parts:
                replaced = f"from {plural(len(node.parts.nodes), 'op')}"
            return _joined(caption, replaced)
        if node.is_stored_tensor:
            return self._scene.symbols.type(types.of(node.outputs[0]))
        if node.title and not node.bodies:
            count = parameter_count(weights)
            return _joined(node.op, plural(count, "parameter") if count else "")
        if sequel := _fused_sequel(node):
            size = self.contents(place, weights) if parameter_count(weights) else ""
            return _joined(caption, f"with {sequel}", size)
        if place.bodies:
            return _joined(caption, self.contents(place, weights))
        return _joined(caption, self._operands(place, part, node, types, weights))

    def shapes(self, place: Place, types: CallTypes) -> str:
        """The shapes of the main tensor into a box that opens, and of the main one out.

        A named layer gives the shapes of its results, as its framework's summary does, and a
        tensor its own attributes, such as its layout.
        """
        node = place.node
        if isinstance(place.part, Leaf) and place.kind == "tensor" and (value := place.part.value):
            text = _joined(*map(attribute_text, value.attrs.values()))
            return text if len(text) <= _PREVIEW_CHARACTERS else ""
        if not place.can_open:
            is_layer = node and node.title and place.kind == "op" and not node.is_stored_tensor
            named = node.outputs if node and is_layer else ()
            texts = (self._scene.symbols.shape(types.of(value).shape) for value in named)
            return ", ".join(filter(None, texts))
        entering = [wire for wire in place.part.reads if wire.value and not wire.value.is_constant]
        leaving = outputs_of(place)
        is_boundary = place.part.leaves[0].kind in ("input", "output")
        if place.role is not None or is_boundary or not entering or not leaving:
            return ""
        if isinstance(place.part, Group) and _projection(place.part.leaves, types):
            return ""
        stream, result = _main_path(place, entering, leaving, types)
        shapes = [types.of(value).shape for value in (stream, result) if value]
        if not any(dim is not None for shape in shapes for dim in shape or ()):
            return ""
        first, last = (self._scene.symbols.shape(shape) or "?" for shape in shapes)
        return f"{first} → {last}{', …' if len(leaving) > 1 else ''}"

    def contents(self, place: Place, weights: set[Value]) -> str:
        """How many parameters a box holds, or else how many operators."""
        count = parameter_count(weights)
        part = place.part
        if isinstance(part, Group) and all(
            leaf.kind in ("input", "output") for leaf in part.leaves
        ):
            return plural(len(part.leaves), part.leaves[0].kind)
        if not count:
            return plural(self._scene.ops.of(place), "op")
        if isinstance(part, Group) and part.repeat > 1:
            each = {parameter_count(self._scene.weights.of(member)) for member in members_of(place)}
            if each == {count}:
                return f"{plural(count, 'parameter')}, shared"
            if each == {count / part.repeat}:
                return f"{plural(count // part.repeat, 'parameter')} each"
        return plural(count, "parameter")

    def _operands(
        self, place: Place, leaf: Leaf, node: Node, types: CallTypes, weights: set[Value]
    ) -> str:
        symbols, hidden = self._scene.symbols, place.call.outline.hidden
        if not node.inputs and node.outputs:
            text = preview(node.outputs[0].data)
            fits = text and len(text) <= _PREVIEW_CHARACTERS
            return text if text and fits else symbols.type(types.of(node.outputs[0]))
        inside = [(at, v) for at, v in enumerate(node.inputs) if v is not None and v in hidden]
        wordings = _WITH_SCALAR.get(str(node.spec.meaning))
        if wordings and isinstance(found := settings_of(node, types), Binary):
            if len(inside) == 1 and (number := _scalar(place.call.origin(inside[0][1]))):
                return wordings[inside[0][0] == found.left.input].format(number)
            for wording, operand in zip(wordings, (found.right, found.left), strict=True):
                if operand.input is None and operand.number is not None:
                    return wording.format(f"{operand.number:.4g}")
        if node.spec.meaning in ("reshape", "broadcast") and node.outputs:
            shape = types.of(node.outputs[0]).shape
            return symbols.shape(shape) if shape and any(d is not None for d in shape) else ""
        if not weights:
            return ""
        largest = max(weights, key=lambda w: (element_count(w.declared.shape) or 0, w.id))
        return (
            _projection([leaf], types) or f"weight {symbols.shape(largest.declared.shape)}".strip()
        )


_OTHER = _CATEGORIES.index("other")


def _category(node: Node) -> Category:
    return "embedding" if is_lookup(node) else node.spec.category


def _rank(node: Node) -> int:
    category = _category(node)
    return _OTHER if category == "constant" else _CATEGORIES.index(category)


def _main_path(
    place: Place, entering: list[Wire], leaving: list[Value], types: CallTypes
) -> tuple[Value | None, Value]:
    """The tensors that enter and leave a box along its main path."""

    def rank(value: Value | None) -> int:
        return len(types.of(value).shape or ()) if value else 0

    # Scalars and vectors are mostly lengths, steps and statistics.
    results = [value for value in leaving if rank(value) > 1] or leaving
    tensors = [wire for wire in entering if rank(wire.value) > 1] or entering
    if not isinstance(place.part, Group):
        found = _main_argument(place) if len(entering) > 1 else None
        return found if any(w.value is found for w in tensors) else tensors[0].value, results[0]
    # A conditioning vector may pass through more operators than the image does.
    alike = [wire for wire in tensors if rank(wire.value) == rank(results[-1]) > 0]
    return _stream_of(place.part, alike or tensors).value, results[-1]


def _main_argument(call: Place) -> Value | None:
    """Follows a body back from its first result, past constants and whatever is broadcast."""
    if call.node is None or len(call.bodies) != 1:
        return None
    ((role, body),) = call.bodies.items()
    passed, value = arguments(call.node, role), next(iter(body.outputs), None)
    for _ in body.nodes:
        if value is None or value in passed or value.producer is None:
            break
        inputs = [each for each in value.producer.inputs if each and not each.is_constant]
        spread = {v for v in inputs if v.producer and v.producer.spec.meaning == "broadcast"}
        value = min(inputs, key=lambda each: (each in spread, each in passed), default=None)
    return passed.get(value) if value else None


def _stream_of(group: Group, entering: list[Wire]) -> Wire:
    """The input that passes through the most operators. Masks and caches join from aside."""
    if len(entering) == 1:
        return entering[0]
    ahead: dict[Wire, int] = {}
    for leaf in reversed(group.leaves):
        length = 1 + max([ahead.get(wire, 0) for wire in leaf.writes], default=0)
        for wire in leaf.reads:
            ahead[wire] = max(ahead.get(wire, 0), length)
    # Where weights are inputs too, as in HLO, the stream is the one that was computed.
    computed = [wire for wire in entering if wire.source and wire.source.kind != "input"]
    longest = max(entering, key=ahead.__getitem__)
    rival = max(computed or entering, key=ahead.__getitem__)
    return rival if ahead[rival] >= _NEARLY * ahead[longest] else longest


def _fused_sequel(node: Node) -> str | None:
    """The operator that follows, if a node's parts are itself and one more."""
    parts = node.parts.nodes if node.parts and not node.bodies else ()
    return parts[1].op if len(parts) == 2 and parts[0].op == node.op else None


def _joined(*texts: str) -> str:
    return " · ".join(filter(None, texts))


def says_nothing(caption: str, op: str) -> bool:
    return caption.isdigit() or caption.replace("_", "").lower() == op.lower()


def _scalar(value: Value) -> str | None:
    if element_count(value.declared.shape) != 1 or not (text := preview(value.data)):
        return None
    text = text.strip("[]")
    try:
        return text if text.lstrip("-").isdigit() else f"{float(text):.4g}"
    except ValueError:
        return None


def _projection(leaves: Iterable[Leaf], types: CallTypes) -> str:
    """`384 → 1536` for one product with a weight, with at most a bias and reshapes around it."""
    products = []
    for leaf in leaves:
        meaning = leaf.node.spec.meaning if leaf.node else "identity"
        if meaning == "matmul":
            products.append(leaf)
        elif meaning not in ("add", "reshape", "cast", *COPIES):
            return ""
    node = products[0].node if len(products) == 1 else None
    found = settings_of(node, types) if node else None
    if not (node and isinstance(found, Contraction) and found.in_features and found.out_features):
        return ""
    linked = [wire.value for wire in products[0].reads if wire.value]
    is_applied_to_data = linked == [node.input_at(found.left.input)]
    return f"{found.in_features} → {found.out_features}" if is_applied_to_data else ""
