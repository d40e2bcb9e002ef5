"""How the operators that hold graphs pass values in and out."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from torch import fx

from ....ir import Binding, GraphKind
from .program import attribute, short_name


@dataclass(frozen=True)
class BodyWiring:
    kind: GraphKind
    arguments: dict[str, Any]
    """By port name, in order."""
    bodies: dict[str, tuple[fx.Node, Binding]]


def wiring_of(node: fx.Node) -> BodyWiring | None:
    if getattr(node.target, "namespace", "") != "higher_order":
        return None
    args: Any = node.args
    name = short_name(node)
    if name == "cond":
        arguments = {"pred": args[0]} | _ports(operands=args[3])
        binding = Binding(tuple(range(1, len(arguments))), _results(args[1]))
        return BodyWiring(
            "branch", arguments, {"true": (args[1], binding), "false": (args[2], binding)}
        )
    if name == "while_loop":
        arguments = _ports(carried=args[2], additional=args[3])
        test = Binding(tuple(range(len(arguments))), (None,) * len(args[2]))
        step = _step(args[1], len(arguments), len(args[2]))
        return BodyWiring("loop", arguments, {"cond": (args[0], test), "body": step})
    if name == "scan":
        arguments = _ports(init=args[1], xs=args[2], additional=args[3])
        return BodyWiring("loop", arguments, {"body": _step(args[0], len(arguments), len(args[1]))})
    if name == "map_impl":
        arguments = _ports(xs=args[1], additional=args[2])
        return BodyWiring("loop", arguments, {"body": _step(args[0], len(arguments), 0)})
    return None


def without_unread(graph: fx.Graph, binding: Binding) -> tuple[list[fx.Node], Binding]:
    """Returns a body's inputs and binding without the inputs that it never reads.

    PyTorch hands each body the weights of all the others too.
    """
    inputs = graph.find_nodes(op="placeholder")
    kept = [i for i, node in enumerate(inputs) if node.users or i < len(binding.carried)]
    arguments = tuple(binding.arguments[index] for index in kept)
    return [inputs[index] for index in kept], replace(binding, arguments=arguments)


def _ports(**groups: Any) -> dict[str, Any]:
    return {f"{name}[{i}]": item for name, items in groups.items() for i, item in enumerate(items)}


def _results(holder: fx.Node) -> tuple[int, ...]:
    returned = attribute(holder).graph.output_node().args[0]
    return tuple(range(len(returned) if isinstance(returned, list | tuple) else 1))


def _step(holder: fx.Node, inputs: int, carried: int) -> tuple[fx.Node, Binding]:
    pairs = tuple((index, index) for index in range(carried))
    return holder, Binding(tuple(range(inputs)), _results(holder), pairs)
