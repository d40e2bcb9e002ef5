"""Which constants are weights, and the data of Constant nodes."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

import numpy as np
from onnx import AttributeProto, NodeProto

from ...ir import Tensor, ValueRole
from .attributes import decode_attributes
from .tensors import TensorReader

_LEARNABLE = ("float", "bfloat", "complex", "int2", "int4", "int8", "int16", "uint2", "uint4")
_LEARNABLE += ("uint8", "uint16")
_LITERALS = {"value_float": "float32", "value_int": "int64", "value_string": "string"}
_QUANTIZERS = ("QuantizeLinear", "DequantizeLinear", "QLinear", "QGemm", "QAttention", "MatMulN")


def constant_data(node: NodeProto, tensors: TensorReader) -> Tensor | None:
    """None if the value comes from the caller's attribute, or is absent."""
    for attribute in node.attribute:
        if attribute.ref_attr_name:
            return None
        if attribute.type == AttributeProto.TENSOR:
            return tensors.dense(attribute.t)
        for name, value in decode_attributes([attribute], tensors).items():
            if isinstance(value, Tensor):
                return value
            if dtype := _LITERALS.get(name.removesuffix("s")):
                shape = (len(value),) if isinstance(value, list) else ()
                read = partial(np.array, value, object if dtype == "string" else dtype)
                return Tensor(dtype, shape, read, in_memory=True)
    return None


def role_of(data: Tensor | None) -> ValueRole:
    learnable = data and data.shape and data.dtype and data.dtype.startswith(_LEARNABLE)
    return "weight" if learnable else "constant"
