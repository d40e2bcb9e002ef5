"""Runs a module for real, and writes down the operators that ran."""

from __future__ import annotations

import operator
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import fx
from torch.utils.weak import WeakIdKeyDictionary

from .calling import ModuleArguments, put_back, state_of, unchanged
from .internals import TorchDispatchMode, pytree, schema_of
from .origins import TORCH_FOLDER
from .program import TracedProgram
from .tensors import named_tensors

_NOT_AUTHORED = (TORCH_FOLDER, str(Path(__file__).parent))
Watcher = Callable[[fx.Node, Any], None]


class PathRecorder(TorchDispatchMode):  # type: ignore[misc]
    """Builds an FX graph from the operators that one call of a module dispatches.

    `watch` sees each operator's node and result. After a failure, `running` is the one that failed.
    """

    supports_higher_order_operators = True

    def __init__(
        self, module: torch.nn.Module, call: ModuleArguments, watch: Watcher | None = None
    ) -> None:
        super().__init__()
        self.program = TracedProgram(fx.Graph(), recorded=(module, call))
        self.running: fx.Node | None = None
        self._module, self._call, self._watch = module, call, watch
        self._makers = WeakIdKeyDictionary()
        self._stack: list[tuple[str, tuple[str, str]]] = []
        self._calls: Counter[str] = Counter()
        self._weights = {_storage(p): p for p in module.parameters()}
        self._undo = ExitStack()

    def record(self, tensors: Sequence[torch.Tensor]) -> TracedProgram:
        module = self._module
        args, kwargs = self._call.arguments(tensors)
        for name, tensor in zip(self._call.names.values(), tensors, strict=True):
            self._placeholder(name, tensor)
        for name, tensor in state_of(module).items():
            self.program.state[self._placeholder(name, tensor)] = tensor
        with unchanged(module), self._undo:
            for path, child in module.named_modules():
                if not isinstance(child, torch.jit.ScriptModule):
                    child.register_forward_pre_hook(partial(self._enter, path), prepend=True)
                    child.register_forward_hook(self._leave, always_call=True)
            # The fast path would run a whole transformer layer as one operator.
            attention = torch.backends.mha
            self._undo.callback(attention.set_fastpath_enabled, attention.get_fastpath_enabled())
            attention.set_fastpath_enabled(False)
            # Without autograd, `linear` and its like arrive whole, as they do in an export.
            with torch.inference_mode(), self:
                outputs = named_tensors(module(*args, **kwargs))
        self.program.graph.output(tuple(map(self._maker, outputs.values())))
        self.program.output_names = list(outputs)
        return self.program

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch.ops.higher_order.cond:
            branch = args[1] if args[0] else args[2]
            with self:
                return branch(*args[3])
        self._protect_weights(func, args, kwargs)
        inputs = pytree.tree_map_only(torch.Tensor, self._maker, (args, kwargs))
        node = self.running = self.program.graph.call_function(func, *inputs)
        node.meta["nn_module_stack"] = dict(self._stack)
        node.meta["stack_trace"] = _authored_line()
        result = func(*args, **kwargs)
        self.running = None
        node.meta["val"] = pytree.tree_map_only(torch.Tensor, _without_data, result)
        if self._watch:
            self._watch(node, result)
        if isinstance(result, torch.Tensor):
            self._makers[result] = node
        elif isinstance(result, list | tuple):
            for index, item in enumerate(result):
                if isinstance(item, torch.Tensor):
                    part = self.program.graph.call_function(operator.getitem, (node, index))
                    self._makers[item] = part
        return result

    def _enter(self, path: str, child: torch.nn.Module, _: object) -> None:
        """Notes a submodule's call. A repeated call gets a key like export's, `relu@1`."""
        key = f"{path}@{self._calls[path]}" if self._calls[path] else path
        self._calls[path] += 1
        self._stack.append((key, (path, f"{type(child).__module__}.{type(child).__name__}")))

    def _leave(self, *_: object) -> None:
        self._stack.pop()

    def _placeholder(self, name: str, tensor: torch.Tensor) -> fx.Node:
        node = self._makers[tensor] = self.program.graph.placeholder("given")
        node.meta["val"] = _without_data(tensor)
        self.program.names[node] = name
        return node

    def _maker(self, tensor: torch.Tensor) -> Any:
        if tensor not in self._makers:
            self.program.state[self._placeholder("constant", tensor)] = tensor
        return self._makers[tensor]

    def _protect_weights(self, func: Any, args: Any, kwargs: Any) -> None:
        """Saves each parameter that the operator may write to, to be put back after the call."""
        schema = schema_of(func)
        for index, argument in enumerate(schema.arguments if schema and schema.is_mutable else ()):
            given = args[index] if index < len(args) else kwargs.get(argument.name)
            for tensor in named_tensors(given).values():
                if (weight := self._weights.pop(_storage(tensor), None)) is not None:
                    self._undo.callback(put_back, weight, weight.detach().clone())


def _storage(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr() if tensor.layout == torch.strided else id(tensor)


def _without_data(tensor: torch.Tensor) -> torch.Tensor | None:
    """A tensor of the same type without data, so that the graph keeps no activation alive."""
    if tensor.is_nested or tensor.is_quantized:
        return None
    return torch.empty(tensor.shape, dtype=tensor.dtype, device="meta")


def _authored_line() -> str:
    """The innermost frame of the model's own code, formatted as in a traceback."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        code = frame.f_code
        if code is PathRecorder.record.__code__:
            break
        if not code.co_filename.startswith(_NOT_AUTHORED):
            return "".join(traceback.format_list([(code.co_filename, line, code.co_name, None)]))
    return ""
