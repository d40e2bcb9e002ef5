"""Calls a module, and writes down the operators that ran as an FX graph."""

from __future__ import annotations

import operator
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, NoReturn

import torch
from torch import fx

from ....ir import ModelError
from .containers import named_tensors, tensors_within
from .crashes import crash_of
from .internals import (
    HigherOrderOperator,
    checkpoints_inlined,
    claiming_export,
    export_copies_in_dropout,
    intercepting,
    is_in_backward,
    is_transforming,
    name_in_fx,
    never_compiling,
    outside_transforms,
    stored_elements,
    untransformed,
)
from .operators import Traits, traits_of
from .packed import spelt_out
from .program import Call, Crash, TracedProgram, short_name
from .pruning import ancestors
from .restoring import save_memory, unchanged
from .scripts import ScriptCursor, inlined_graphs, is_scripted
from .sparing import Detour, NeedsValues, Sparing
from .stacks import Place, Places
from .stand_ins import FormattingAsNumbers, StandIns
from .tensors import mapped, tensors_in, type_of
from .tracking import Tracker

Watcher = Callable[[fx.Node, Any], Any]
_ATEN = torch.ops.aten
# `torch._check_tensor_all` reads the result of these, which an export turns into an assertion.
_VERDICTS = ("_is_all_true", "_is_any_true")


class NeedsExport(Detour):
    """The call has control flow or sizes that an export may keep symbolic."""


class Branches(Detour):
    """Python code decides by a tensor's value, which no export can follow."""


class Recorder:
    """Records one call, and leaves the module as it was. An exception becomes `program.crash`.

    With `call.as_exported`, the model takes the path that it takes in `torch.export`, and a
    `Detour` is raised where a recording would differ from that. `is_sparing` skips large
    computations. `watch` sees each operator's node and result, and `on_read` sees each tensor that
    is read or returned, with the node that made it.
    """

    def __init__(
        self,
        call: Call,
        *,
        is_sparing: bool = False,
        watch: Watcher | None = None,
        on_read: Watcher | None = None,
    ) -> None:
        self.program = TracedProgram(fx.Graph(), call=call, is_recorded=True)
        self.outputs: dict[str, torch.Tensor] = {}
        self.ends: dict[str, torch.Tensor] = {}
        """The outputs that a backward pass starts from."""
        self.seconds = 0.0
        """How long the last operator took to return."""
        self.overwritten: list[torch.Tensor] = []
        """What the call wrote to in place, of all that was there before it."""
        self._call, self._tree = call, call.tree
        self._watch, self._on_read = watch, on_read
        self._is_drawing = watch is None and not call.trains
        self._tracker = Tracker()
        self._stand_ins = StandIns(has_strays=self._tree.has_strays)
        self._executor: Sparing | StandIns | None = None
        if is_sparing:
            self._executor = Sparing(self._tracker)
        elif self._tree.is_on_meta:
            self._executor = self._stand_ins
        self._undoing = ExitStack()
        self._scripts = inlined_graphs(self._tree)
        self._script: ScriptCursor | None = None
        self._detour: Detour | None = None
        self._failed: Crash | None = None

    @property
    def seeds(self) -> list[torch.Tensor | None]:
        """The gradient that arrives at each of `ends`. None stands for the 1 of a loss."""
        return [(self._call.seeds or {}).get(name) for name in self.ends]

    def record(
        self, tensors: Sequence[torch.Tensor], then: Callable[[Recorder], None] | None = None
    ) -> TracedProgram:
        """`then` runs after a call that worked, before the module is put back as it was."""
        program, tree = self.program, self._tree
        if self._call.tracks_inputs:
            tensors = list(map(_tracked, tensors))
        if tree.is_on_meta:
            tensors = list(map(self._stand_ins.on_meta, tensors))
        args, kwargs = self._call.arguments.arguments(tensors)
        program.weights = {id(weight) for weight in tree.weights.values()}
        for name, tensor in (tree.weights | tree.buffers).items():
            self._hold(tensor, name)
        program.inputs = [self._placeholder(tensor, index) for index, tensor in enumerate(tensors)]
        self._places = Places(tree, sys._getframe())
        self._place = Place({}, "", (tree.root,))
        has_returned = False
        try:
            with unchanged(tree, (args, kwargs)), self._undoing as undoing:
                self._prepare(undoing)
                with intercepting(self._intercept):
                    result = tree.root(*args, **kwargs)
                    loss = self._loss_of(result) if self._call.loss else None
                has_returned = True
                self._note_outputs(result, loss)
                if self._call.as_exported and self._is_drawing and tree.has_replaced_buffers:
                    raise NeedsExport  # It ends its graph with writes to them.
                if then and not self._detour:
                    then(self)
        except Exception as error:
            if has_returned:
                raise
            program.crash = crash_of(error, self._failed, program, self._places, self._tracker)
        finally:
            program.entered = self._places.entered
            self._place = Place({}, "", (tree.root,))  # Frames hold the call's tensors.
            del self._places
        if self._detour:  # TorchScript and a bare `except` do not let it pass.
            raise self._detour
        program.graph.output(tuple(map(self._maker, self.outputs.values())))
        program.output_names = list(self.outputs)
        return program

    def _loss_of(self, result: object) -> object:
        assert self._call.loss
        self._places.enter_loss(sys._getframe())
        return self._call.loss(result)

    def _note_outputs(self, result: object, loss: object) -> None:
        self.outputs = named_tensors(result)
        if self._call.seeds is not None:
            self.ends = {n: x for n, x in self.outputs.items() if n in self._call.seeds}
        elif self._call.loss:
            tensor = _checked_loss(loss)
            name = next((name for name, x in self.outputs.items() if x is tensor), None)
            if name is None:
                name = self.program.loss_name = "total_loss" if "loss" in self.outputs else "loss"
            self.outputs[name] = self.ends[name] = tensor
        for tensor in self.outputs.values() if self._on_read else ():
            self._read(tensor)

    def _read(self, tensor: torch.Tensor) -> fx.Node:
        maker = self._maker(tensor)
        if self._on_read:
            self._on_read(maker, tensor)
        return maker

    def _prepare(self, undoing: ExitStack) -> None:
        undoing.enter_context(warnings.catch_warnings(action="ignore"))
        undoing.enter_context(never_compiling())
        if self._call.trains:
            undoing.enter_context(torch.inference_mode(False))
            undoing.enter_context(checkpoints_inlined())
        undoing.enter_context(torch.set_grad_enabled(self._call.has_gradients))
        undoing.enter_context(torch.nn.modules.module.register_module_forward_hook(self._returned))
        # The fast path would run a whole transformer layer as one operator.
        attention = torch.backends.mha
        undoing.callback(attention.set_fastpath_enabled, attention.get_fastpath_enabled())
        attention.set_fastpath_enabled(False)
        if self._executor is self._stand_ins and not self._call.as_exported:
            undoing.enter_context(FormattingAsNumbers())
        if self._call.as_exported:
            undoing.enter_context(claiming_export(is_drawing=self._is_drawing))
        if self._call.as_exported and not self._call.trains:
            # No activation is kept for a backward pass, since an export has none.
            dropping = torch.autograd.graph.saved_tensors_hooks(lambda _: None, self._no_backward)
            undoing.enter_context(dropping)
        for module in self._tree.modules.values():
            if isinstance(module, torch.nn.DataParallel):  # Its other threads would go unseen.
                module.device_ids = module.device_ids[:1]
        self._call.set_modes()

    def _no_backward(self, _: None) -> NoReturn:
        self._abandon(Branches())

    def _abandon(self, detour: Detour) -> NoReturn:
        self._detour = self._detour or detour
        raise detour

    def _intercept(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        traits, given = traits_of(op), tensors_in(*args, *kwargs.values())
        place = self._places.at(sys._getframe(2))
        if place is None or place.is_printing:
            if any(self._tracker.memory(untransformed(t)).is_hollow for t in given):
                self._abandon(NeedsValues())
            return op(*args, **kwargs)
        if is_transforming():
            self.program.is_transformed = True
            if self._call.as_exported:
                self._abandon(Detour())
        if isinstance(op, HigherOrderOperator):
            if self._call.as_exported:
                self._abandon(NeedsExport())
            if op is torch.ops.higher_order.cond:
                return (args[1] if args[0] else args[2])(*args[3])
            if op is torch.ops.higher_order.while_loop:
                return _loop(*args)
        self._place = place
        node = self._add(op, traits, args, kwargs, place)
        self._note_reading(node, traits, args)
        written = [args[at] if at < len(args) else kwargs.get(name) for at, name in traits.written]
        for tensor in map(untransformed, tensors_in(*written)):
            if (memory := self._tracker.memory(tensor)).is_foreign:
                memory.is_foreign = False
                save_memory(tensor, self._undoing)
                self.overwritten.append(tensor)
        try:
            start = time.perf_counter()
            result = self._execute(op, traits, args, kwargs, given)
            self.seconds = time.perf_counter() - start
        except Exception as error:
            self.program.hidden.add(node)  # The model may catch the error, and go on.
            self._failed = Crash(error, node, {self._maker(t): untransformed(t) for t in given})
            raise
        except Detour as detour:
            self._abandon(detour)
        plain = mapped(untransformed, result)
        self._note_result(node, traits, given, plain)
        other = self._watched(node, plain)
        return result if other is None else self._substituted(plain, other, bool(written))

    def _watched(self, node: fx.Node, result: Any) -> Any:
        if self._watch is None:
            return None
        try:
            with outside_transforms():
                return self._watch(node, result)
        except Detour as detour:
            self._abandon(detour)

    def _substituted(self, result: Any, other: Any, is_in_place: bool) -> Any:
        """A new tensor leaves alone what shares the result's memory, as a forward hook does."""
        for old, new in zip(tensors_in(result), tensors_in(other), strict=True):
            if is_in_place:
                old.data.copy_(new)
            elif maker := self._tracker.maker(old):
                self._tracker.note(new, maker)
        return result if is_in_place else other

    def _execute(self, op: Any, traits: Traits, args: Any, kwargs: Any, given: list[Any]) -> Any:
        if self._call.as_exported and traits.name == "item" and args[0].is_meta:
            return True  # Only a check gets here.
        if self._executor:
            result = self._executor.run(op, traits, args, kwargs, given)
        else:
            result = op(*args, **kwargs)
        is_passed_on = op is _ATEN.dropout.default and result is args[0]
        if is_passed_on and self._call.as_exported and export_copies_in_dropout():
            return _ATEN.alias.default(result)
        return result

    def _add(self, op: Any, traits: Traits, args: Any, kwargs: Any, place: Place) -> fx.Node:
        graph, name = self.program.graph, traits.name
        if op is _ATEN.lift_fresh.default and self._call.as_exported:
            op, name = _ATEN.lift_fresh_copy.default, "lift_fresh_copy"
        if self._tree.packed:
            args, kwargs = spelt_out(op, args, kwargs, self._tree.packed)
        inputs = mapped(self._read, args)
        named = {key: mapped(self._read, item) for key, item in kwargs.items()}
        node = graph.create_node("call_function", op, inputs, named, name_in_fx(name))
        node.meta["nn_module_stack"] = self._stack_of(node, place)
        node.meta["stack_trace"] = place.stack_trace
        for flag in ("is_in_distribution", "is_in_loss", "is_in_function"):
            if getattr(place, flag):
                node.meta[flag] = True
        return node

    def _stack_of(self, node: fx.Node, place: Place) -> dict[str, tuple[str, str]]:
        if not is_scripted(place):
            return place.stack
        if self._script is None or self._script.outer is not place.stack:
            self._script = ScriptCursor(place, self._scripts.get(id(place.modules[-1])))
        names = self.program.names
        return self._script.stack_of(node.target, [names.get(n, "") for n in node.all_input_nodes])

    def _note_reading(self, node: fx.Node, traits: Traits, args: Any) -> None:
        reading = traits.reading_of(args) if traits.reading else None
        if reading is None:
            return
        source = node.all_input_nodes[0]
        is_check = short_name(source) in _VERDICTS
        if self._call.as_exported:
            if is_check and reading == "number":
                self.program.hidden.add(node)
                return
            is_branch = reading == "decision" and not _is_fixed(node)
            self._abandon(Branches() if is_branch else NeedsExport())
        if self._tree.packed and source in self.program.state:
            self.program.hidden.add(node)  # A quantised layer reads its scale as a number.
        elif not (is_check and node.meta.get("is_in_distribution")):
            self.program.reads_values = True

    def _note_result(self, node: fx.Node, traits: Traits, given: list[Any], result: Any) -> None:
        if isinstance(result, list | tuple):
            node.meta["val"] = list(map(type_of, result))
            for index, item in enumerate(result):
                if isinstance(item, torch.Tensor):
                    part = self.program.graph.call_function(operator.getitem, (node, index))
                    self._tracker.note(item, part)
        elif isinstance(result, torch.Tensor):
            _describe(node, result)
            first = untransformed(given[0]) if given else None
            memory = self._tracker.note(result, node)
            if traits.may_view and first is not None and memory is not self._tracker.memory(first):
                node.meta["is_copy"] = True
        else:
            node.meta["val"] = type_of(result)

    def _returned(self, module: torch.nn.Module, _: object, result: object) -> None:
        """Notes the first tensor that a submodule returns."""
        is_ours = id(module) in self._tree.paths
        place = self._places.at(sys._getframe(1)) if is_ours else None
        first = next(tensors_within(result), None) if place else None
        if place and first and place.modules[-1] is module:
            maker = self._tracker.maker(untransformed(first[1]))
            self.program.returned.setdefault(place.path, []).extend([maker] if maker else [])

    def _maker(self, tensor: torch.Tensor) -> fx.Node:
        tensor = untransformed(tensor)
        if known := self._tracker.maker(tensor):
            return known
        twin = self._tracker.maker_of_twin(tensor)
        if twin is None:
            return self._hold(tensor)
        if self._call.as_exported:
            self._abandon(NeedsExport())
        if is_in_backward():
            return twin
        # It came from `.data`, which is no operator but does what `detach` does.
        traits = traits_of(_ATEN.detach.default)
        self._tracker.note(tensor, twin)
        node = self._add(_ATEN.detach.default, traits, (tensor,), {}, self._place)
        self._note_result(node, traits, [tensor], tensor)
        if (other := self._watched(node, tensor)) is not None:
            tensor.data = other
        return node

    def _hold(self, tensor: torch.Tensor, name: str = "") -> fx.Node:
        name = name or self._tree.attribute_names.get(id(tensor), "")
        node = self._placeholder(tensor, name)
        self.program.state[node] = tensor
        if name:
            self.program.names[node] = name
        return node

    def _placeholder(self, tensor: torch.Tensor, origin: int | str) -> fx.Node:
        """`origin` is the position of an input, or the name of what the module holds."""
        node = self.program.graph.create_node("placeholder", "given", name="given")
        _describe(node, tensor)
        node.meta["origin"] = origin
        self._tracker.note(tensor, node, is_foreign=isinstance(origin, str))
        return node


def _tracked(tensor: torch.Tensor) -> torch.Tensor:
    """A copy that gets a gradient. It is no leaf, so that the module may write to it."""
    with torch.inference_mode(False), torch.enable_grad():
        return tensor.detach().clone().requires_grad_(tensor.is_floating_point()).clone()


def _checked_loss(loss: object) -> torch.Tensor:
    if not isinstance(loss, torch.Tensor):
        raise ModelError(
            f"loss= must return a tensor, not {type(loss).__name__}. "
            "Return the loss itself, without .item()."
        )
    if loss.numel() != 1:
        raise ModelError(
            f"loss= must return one number, and its result has the shape {list(loss.shape)}. "
            "Reduce it with .mean() or .sum()."
        )
    return loss


def _is_fixed(node: fx.Node) -> bool:
    """Whether it follows from `torch.tensor(...)` alone, whose value an export knows."""
    sources = (each for each in ancestors(node) if not each.all_input_nodes)
    return all(next(iter(each.users)).target is _ATEN.lift_fresh_copy.default for each in sources)


def _describe(node: fx.Node, tensor: torch.Tensor) -> None:
    node.meta["val"] = type_of(tensor)
    if tensor.layout is not torch.strided:
        node.meta["stored"] = stored_elements(tensor)


def _loop(condition: Any, body: Any, carried: Any, additional: Any) -> Any:
    while condition(*carried, *additional):
        carried = body(*carried, *additional)
    return tuple(carried)
