"""One graph of a comparison, with what matching needs to know about it."""

from __future__ import annotations

import zlib
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from ...ir import COPIES, CallTypes, Graph, ModelError, Node, Tensor, Type, Value
from ...ir.calls import Captures
from ..dataflow import Dataflow
from .live import samples_differ

_RELAYS = (*COPIES, "cast", "transpose", "reshape", "dequantize")


class Side(Dataflow):
    """The older or the newer graph of a comparison."""

    def __init__(self, graph: Graph, types: CallTypes, captures: Captures) -> None:
        super().__init__(graph, captures)
        self.types = types
        self.position = {node: index for index, node in enumerate(self.order)}

    def weights(self, node: Node) -> list[Value]:
        """The weights that it reads, directly or after light preparation."""
        found = []
        for value in self.reads[node]:
            while (maker := value.producer) in self.constant and maker and maker.inputs:
                if maker.spec.meaning not in _RELAYS or maker.inputs[0] is None:
                    break
                value = maker.inputs[0]
            if value.role == "weight":
                found.append(value)
        return found


def may_be_equal(one: Type, other: Type) -> bool:
    """False if what is known of two types contradicts."""
    if one.dtype and other.dtype and one.dtype != other.dtype:
        return False
    if one.shape is None or other.shape is None:
        return True
    return len(one.shape) == len(other.shape) and all(
        a == b or not (isinstance(a, int) and isinstance(b, int))
        for a, b in zip(one.shape, other.shape, strict=True)
    )


class Fingerprints:
    """Reads each tensor at most once. One whose file is missing has no fingerprints."""

    def __init__(self) -> None:
        self._digests: dict[Tensor, tuple[Hashable, Hashable] | None] = {}
        self._attrs: dict[Node, Hashable] = {}

    def exact(self, tensor: Tensor | None) -> Hashable:
        digests = self._of(tensor)
        return digests and digests[0]

    def rearranged(self, tensor: Tensor | None) -> Hashable:
        """The same after transposing, blocking and padding with zeros, as runtimes do."""
        digests = self._of(tensor)
        return digests and digests[1]

    def _of(self, tensor: Tensor | None) -> tuple[Hashable, Hashable] | None:
        if tensor is not None and tensor not in self._digests:
            try:
                self._digests[tensor] = _digests(np.ascontiguousarray(tensor.numpy()))
            except ModelError:
                self._digests[tensor] = None
        return self._digests[tensor] if tensor else None

    def differ(self, old: Value, new: Value) -> bool:
        """Whether two constants are known to differ."""
        if not may_be_equal(old.declared, new.declared):
            return True
        if samples_differ(old.data, new.data):
            return True
        digests = (self.exact(old.data), self.exact(new.data)) if old.data is not new.data else ()
        return None not in digests and len(set(digests)) > 1

    def has_same_attrs(self, old: Node, new: Node) -> bool:
        """Runtimes spell out defaults, which changes nothing."""
        for node in (old, new):
            if node not in self._attrs:
                self._attrs[node] = self.plain({**node.spec.defaults, **node.attrs})
        return self._attrs[old] == self._attrs[new]

    def plain(self, value: Any) -> Hashable:
        """An attribute in a form that `==` can compare. NaN equals itself."""
        if isinstance(value, Tensor):
            return value.dtype, value.shape, self.exact(value)
        if isinstance(value, np.ndarray):
            return _digests(np.ascontiguousarray(value))[0]
        if isinstance(value, Mapping):
            return frozenset((key, self.plain(item)) for key, item in value.items())
        if isinstance(value, list | tuple):
            return tuple(map(self.plain, value))
        return int(value) if isinstance(value, int) else repr(value)


def _digests(array: np.ndarray) -> tuple[Hashable, Hashable]:
    if array.dtype.kind in "OSU" or array.itemsize > 8:
        return repr(array.tolist()), None
    bits = array.reshape(-1).view(f"u{array.itemsize}")
    exact = (array.dtype.name, array.shape, zlib.crc32(bits.data))
    # Sums and exclusive ors ignore both order and zeros.
    total, mixed = int(bits.sum(dtype=np.uint64)), int(np.bitwise_xor.reduce(bits, initial=0))
    is_telling = np.count_nonzero(bits) > 2 and bits.max() != bits.min()
    return exact, (array.dtype.name, total, mixed, np.count_nonzero(bits)) if is_telling else None
