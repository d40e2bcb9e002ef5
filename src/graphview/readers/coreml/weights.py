"""The weights within a NeuralNetwork layer, whose shapes follow from its settings."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...ir import Tensor, Type
from .tensors import checked


def weights_in(params: Any, kind: str) -> Iterator[tuple[str, Tensor]]:
    for name, stored in _stored(params):
        width, dtype, count = _layout(stored)
        shape = _shape(params, kind, name)
        # Packed numbers are padded to a whole byte.
        if not shape or not 0 <= (count - math.prod(shape)) * width < 8:
            shape = (count,)
        if count:
            yield name, _tensor(stored, dtype, shape)


def _stored(message: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for field, value in message.ListFields():
        held = field.message_type
        if held is None or held.name == "NeuralNetwork" or held.GetOptions().map_entry:
            continue
        items = [value] if hasattr(value, "ListFields") else list(value)
        for index, item in enumerate(items):
            name = prefix + field.name + (f".{index}" if len(items) > 1 else "")
            if held.name == "WeightParams":
                yield name, item
            else:
                yield from _stored(item, f"{name}.")


def _layout(stored: Any) -> tuple[int, str, int]:
    """The bits of an element, its type, and how many there are."""
    if stored.floatValue:
        return 32, "float32", len(stored.floatValue)
    if size := len(stored.float16Value):
        return 16, "float16", size // 2
    if size := len(stored.int8RawValue):
        return 8, "int8", size
    width = min(stored.quantization.numberOfBits, 8) or 8
    return width, f"uint{width}", len(stored.rawValue) * 8 // width


def _tensor(stored: Any, dtype: str, shape: tuple[int, ...]) -> Tensor:
    def read() -> NDArray[Any]:
        if dtype == "float32":
            return np.array(stored.floatValue, dtype)
        if dtype in ("float16", "int8"):
            return np.frombuffer(stored.float16Value or stored.int8RawValue, dtype)
        width = int(dtype.removeprefix("uint"))
        bits = np.unpackbits(np.frombuffer(stored.rawValue, np.uint8))
        rows = bits[: math.prod(shape) * width].reshape(-1, width)
        return np.packbits(rows, axis=1) >> (8 - width)

    return checked(Type(dtype, shape), read, in_memory=True)


def _shape(p: Any, kind: str, name: str) -> tuple[int, ...]:
    match kind, name:
        case "convolution", "weights" if p.isDeconvolution:
            return (p.kernelChannels, p.outputChannels // (p.nGroups or 1), *p.kernelSize)
        case "convolution", "weights":
            return (p.outputChannels, p.kernelChannels, *p.kernelSize)
        case "convolution3d", "weights" if not p.isDeconvolution:
            kernel = (p.kernelDepth, p.kernelHeight, p.kernelWidth)
            return (p.outputChannels, p.inputChannels // (p.nGroups or 1), *kernel)
        case "innerProduct", "weights":
            return (p.outputChannels, p.inputChannels)
        case "batchedMatmul", "weights":
            return (p.weightMatrixSecondDimension, p.weightMatrixFirstDimension)
        case "embedding", "weights":
            return (p.outputChannels, p.inputDim)
        case "embeddingND", "weights":
            return (p.embeddingSize, p.vocabSize)
        case "loadConstant" | "loadConstantND" | "bias", _:
            return tuple(p.shape)
        case "scale", _:
            return tuple(p.shapeScale if name == "scale" else p.shapeBias)
        case "layerNormalization", _:
            return tuple(p.normalizedShape)
        case "batchnorm", _:
            return (p.channels,)
        case "batchedMatmul", "bias":
            return (p.weightMatrixSecondDimension,)
        case "embeddingND", "bias":
            return (p.embeddingSize,)
        case _, "bias" if hasattr(p, "outputChannels"):
            return (p.outputChannels,)
    return ()
