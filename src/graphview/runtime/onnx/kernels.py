"""Has ONNX Runtime compute one operator at a time.

A session of the whole model would hold every observed tensor at once, and lose them all on a
failure. Operators that are alike share a session, so a model needs few.
"""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, TypeProto, helper, numpy_helper

from ...ir import Model, ModelError, Node
from ...readers.common.extras import require
from .sessions import open_session, session_options

Typed = tuple[Any, str]
"""Data as the runtime returns it, and its type as the runtime writes it: `seq(tensor(float))`."""

# Repeated blocks reuse a few dozen distinct operators, and each session holds memory.
_CACHED_SESSIONS = 64
# Only these categories do enough work to repay starting threads.
_THREADED = ("linear", "conv", "attention", "recurrent", "control")
_OUTSIDE_NUMPY = ("bfloat16", "float8", "float4", "int4", "int2")


def typed(array: Any) -> Typed:
    code = helper.np_dtype_to_tensor_dtype(array.dtype)
    return array, f"tensor({TensorProto.DataType.Name(code).lower()})"


class Kernels:
    """Runs single operators of one model, each as a small model in a session."""

    def __init__(self, model: Model, proto: ModelProto) -> None:
        self._model = model
        self._proto = proto
        self._shared_session = lru_cache(_CACHED_SESSIONS)(self._session)
        # Tries an empty model first, so that an unsupported version is blamed on no operator.
        probe = self._shell(proto.opset_import)
        probe.graph.initializer.append(numpy_helper.from_array(np.zeros(1), "zero"))
        probe.graph.output.append(helper.make_tensor_value_info("zero", TensorProto.DOUBLE, [1]))
        self._session(probe.SerializeToString(), False)

    def close(self) -> None:
        self._shared_session.cache_clear()

    def compute(
        self, node: Node, operator: NodeProto, opsets: Sequence[Any], given: Mapping[str, Typed]
    ) -> list[Typed]:
        """Returns a node's results. `given` has all that it reads. `operator` is changed."""
        single = self._shell(opsets)
        if node.bodies:
            single.functions.extend(self._proto.functions)
        else:
            names = {name: f"in{index}" for index, name in enumerate(given)}
            given = {names[name]: entry for name, entry in given.items()}
            operator.input[:] = [name and names[name] for name in operator.input]
            operator.output[:] = [name and f"out{i}" for i, name in enumerate(operator.output)]
        for field in ("name", "doc_string", "metadata_props"):
            operator.ClearField(field)
        single.graph.node.append(operator)
        feeds = {}
        for name, (data, type_) in given.items():
            if _is_outside_numpy(type_):
                single.graph.initializer.append(numpy_helper.from_array(data, name))
            else:
                single.graph.input.add(name=name, type=_parse_type(type_))
                feeds[name] = data
        for name in filter(None, operator.output):
            single.graph.output.add(name=name)
        # These sessions are not shared: a generator has state, and the others are large.
        is_own = node.spec.meaning == "random" or node.bodies or single.graph.initializer
        start = self._session if is_own else self._shared_session
        is_threaded = node.spec.category in _THREADED
        # Without shapes, more operators share a session, and a branch that is not taken cannot
        # be refused for them. But some operators, such as Scan, need them.
        try:
            return _results(start(single.SerializeToString(), is_threaded), feeds)
        except Exception as error:  # The runtime's errors share no other base class.
            _state_shapes(single, feeds)
            try:
                session = start(single.SerializeToString(), is_threaded)
            except ModelError:
                if isinstance(error, ModelError):
                    raise
                raise error from None  # An error of running says more than one of inference.
        return _results(session, feeds)

    def _shell(self, opsets: Sequence[Any]) -> ModelProto:
        # Before version 4, every initializer had to be an input too.
        shell = ModelProto(ir_version=max(self._proto.ir_version, 4), opset_import=opsets)
        shell.graph.name = "operator"
        return shell

    def _session(self, single: bytes, is_threaded: bool) -> Any:
        options = session_options("none")
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.intra_op_num_threads = 0 if is_threaded else 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return open_session(self._model, options, ModelProto.FromString(single))


def _state_shapes(single: ModelProto, feeds: Mapping[str, Any]) -> None:
    for declared in single.graph.input:
        if declared.type.HasField("tensor_type"):
            element, shape = declared.type.tensor_type.elem_type, feeds[declared.name].shape
            declared.type.CopyFrom(helper.make_tensor_type_proto(element, shape))


def _results(session: Any, feeds: Mapping[str, Any]) -> list[Typed]:
    types = [output.type for output in session.get_outputs()]
    if not any(map(_is_outside_numpy, types)):
        return list(zip(session.run(None, feeds), types, strict=True))
    wrap = require("onnxruntime", "run").OrtValue.ortvalue_from_numpy
    results = session.run_with_ort_values(None, {n: wrap(a) for n, a in feeds.items()})
    return list(zip(map(_unwrapped, results), types, strict=True))


def _is_outside_numpy(type_: str) -> bool:
    return type_.startswith("tensor(") and any(name in type_ for name in _OUTSIDE_NUMPY)


def _element_type(name: str) -> int:
    return int(TensorProto.DataType.Value(name.removeprefix("tensor(").rstrip(")").upper()))


def _parse_type(text: str) -> TypeProto:
    kind, _, inner = text.removesuffix(")").partition("(")
    if kind == "seq":
        return helper.make_sequence_type_proto(_parse_type(inner))
    if kind == "optional":
        return helper.make_optional_type_proto(_parse_type(inner))
    if kind == "map":
        keys, _, values = inner.partition(",")
        return helper.make_map_type_proto(_element_type(keys), _parse_type(values))
    return helper.make_tensor_type_proto(_element_type(text), None)


def _unwrapped(value: Any) -> Any:
    data = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    tensor = TensorProto(data_type=value.element_type(), dims=value.shape(), raw_data=data)
    return numpy_helper.to_array(tensor)
