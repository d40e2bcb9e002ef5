"""Draws a module's training call: in its present mode, and with the operators of its loss."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace

import torch
from torch import fx

from ....ir import Model, ModelBuilder, Node
from .capturing import capture_training
from .modules import ModuleTree, joined
from .origins import Origins
from .program import Call, TracedProgram, named_arguments, short_name
from .reader import draw_capture

_REGISTRIES = frozenset(vars(torch.nn.Module()))
_DEEPEST = 3
"""Enough for a list of stages, each a list of pairs of layers."""


def training_model(plain: Model, call: Call) -> Model:
    """`plain` is the model that is drawn without a loss. Its nodes lend their names."""
    program = capture_training(call)
    assert program.call
    _keep_names(program, plain)
    _name_held_tensors(program, call.tree)
    builder = ModelBuilder(plain.name, plain.description.partition(",")[0])
    draw_capture(program, builder)
    model = builder.finish(native=program)
    added = model.main.values.get(program.loss_name) if program.loss_name else None
    return replace(
        model,
        format=plain.format,
        registered_parameters=call.tree.parameter_count,
        trainable_parameters=call.tree.trainable_count,
        without_loss=plain,
        loss=added,
    )


def _keep_names(program: TracedProgram, plain: Model) -> None:
    """Numbering alone would not, because training adds operators such as batch norm's count."""
    seen: Counter[Hashable] = Counter()

    def numbered(*kind: Hashable) -> Hashable:
        seen[kind] += 1
        return kind, seen[kind]

    drawn: dict[Hashable, Node] = {
        numbered(node.op, node.scope, node.metadata.get("source")): node
        for node in plain.main.nodes
    }
    seen.clear()
    taken = {*plain.main.values, *(node.name for node in plain.main.nodes)}
    origins = Origins({})
    for node in program.graph.nodes:
        if node.op != "call_function":
            continue
        scope, facts = origins.of(node)
        is_count = any(_is_batch_count(program, read) for read in node.all_input_nodes)
        kind = short_name(node), scope, facts.get("source")
        if not (is_count or node in program.hidden) and (twin := drawn.get(numbered(*kind))):
            node.name = twin.name
        else:
            node.name = _free_name(node.name if node.name not in taken else short_name(node), taken)


def _is_batch_count(program: TracedProgram, node: fx.Node) -> bool:
    return program.names.get(node, "").endswith("num_batches_tracked")


def _free_name(stem: str, taken: set[str]) -> str:
    name, number = stem, 0
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    taken.add(name)
    return name


def _name_held_tensors(program: TracedProgram, tree: ModuleTree) -> None:
    """Names the loss's target after its argument, and hidden weights after where they are kept."""
    hidden = {id(tensor): name for name, tensor in unregistered_weights(tree)}
    registered = {id(tensor) for tensor in (*tree.weights.values(), *tree.buffers.values())}
    taken = set(program.names.values())
    for node, tensor in program.state.items():
        if id(tensor) in registered or not node.users:
            continue
        reader = next(iter(node.users))
        if id(tensor) in hidden:
            program.names[node] = hidden[id(tensor)]
            program.weights.add(id(tensor))
        elif reader.meta.get("is_in_loss"):
            ports = (port for port, given in named_arguments(reader).items() if given is node)
            port = next(ports, "target")
            program.names[node] = _free_name("weight" if port == "weight" else "target", taken)


def unregistered_weights(tree: ModuleTree) -> Iterator[tuple[str, torch.Tensor]]:
    """The tensors that could train, but that the module keeps in plain attributes."""
    known = {id(tensor) for tensor in tree.parameters.values()}
    for path, module in tree.modules.items():
        for name, item in vars(module).items():
            if name not in _REGISTRIES:
                for found, tensor in _weights_in(item, joined(path, name), _DEEPEST):
                    if id(tensor) not in known and tensor.requires_grad and tensor.is_leaf:
                        known.add(id(tensor))
                        yield found, tensor


def _weights_in(item: object, name: str, depth: int) -> Iterator[tuple[str, torch.Tensor]]:
    kind = type(item)  # `isinstance` would run the code of a proxy object.
    if issubclass(kind, torch.Tensor):
        yield name, item
    elif issubclass(kind, torch.nn.Module):
        yield from ((f"{name}.{own}", x) for own, x in ModuleTree(item).parameters.items())
    elif depth and kind in (list, tuple, dict):
        members = item.items() if isinstance(item, dict) else enumerate(item)  # type: ignore[arg-type]
        for at, member in members:
            yield from _weights_in(member, f"{name}[{at!r}]", depth - 1)
