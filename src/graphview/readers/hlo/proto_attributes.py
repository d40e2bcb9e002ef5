"""An instruction proto's attributes, named and spelt as HLO text prints them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from .module import backend_config

# Text prints these even when they are zero or empty, which a proto leaves out.
_ALWAYS = {
    "parameter": ("parameter_number",),
    "get-tuple-element": ("index",),
    "broadcast": ("dimensions",),
    "transpose": ("dimensions",),
    "reduce": ("dimensions",),
    "reverse": ("dimensions",),
    "topk": ("k", "largest"),
    "fft": ("fft_type",),
    "rng-bit-generator": ("algorithm",),
    "reduce-precision": ("exponent_bits", "mantissa_bits"),
    "batch-norm-inference": ("feature_index",),
    "batch-norm-training": ("feature_index",),
    "batch-norm-grad": ("feature_index",),
}
_SCALARS = {
    *("parameter_number", "index", "exponent_bits", "mantissa_bits", "feature_index", "k"),
    *("channel_id", "custom_call_target", "custom_call_has_side_effect", "is_stable", "largest"),
    *("kind", "direction", "indices_are_sorted", "unique_indices"),
}
_LISTS = {"dimensions", "dynamic_slice_sizes", "fft_length", "slice_sizes"}
_ENUMS = {
    "fft_type": ("FFT", "IFFT", "RFFT", "IRFFT"),
    "distribution": ("rng_invalid", "rng_uniform", "rng_normal"),
    "algorithm": ("rng_default", "rng_three_fry", "rng_philox"),
    "precision": ("default", "high", "highest"),
}
_SINGLE_DIMENSION = {
    "iota": "iota_dimension",
    "reshape": "inferred_dimension",
}


def attributes(proto: Any) -> dict[str, Any]:
    present = {field.name: value for field, value in proto.ListFields()}
    present.update({name: getattr(proto, name) for name in _ALWAYS.get(proto.opcode, ())})
    attrs: dict[str, Any] = {}
    for name, value in present.items():
        if name in _SCALARS:
            attrs[name] = value
        elif name in _LISTS:
            attrs[name] = list(value)
        elif name in _SPELLINGS:
            attrs.update(_SPELLINGS[name](value))
        elif name in _ENUMS:
            attrs[name] = _enum(name, value)
        elif name.endswith("_group_count") and value != 1:
            attrs[name] = value
    if proto.opcode in _SINGLE_DIMENSION and "dimensions" in attrs:
        attrs[_SINGLE_DIMENSION[proto.opcode]] = attrs.pop("dimensions")[0]
    return attrs


def _enum(name: str, number: int) -> str:
    return _ENUMS[name][number] if 0 <= number < len(_ENUMS[name]) else str(number)


def _braced(words: Iterable[str], separator: str = ",") -> str:
    return f"{{{separator.join(words)}}}"


def _window(window: Any) -> dict[str, Any]:
    parts = []
    for name, spell, default in (
        ("size", lambda dim: str(dim.size), ""),
        ("stride", lambda dim: str(dim.stride), "1"),
        ("pad", lambda dim: f"{dim.low}_{dim.high}", "0_0"),
        ("lhs_dilate", lambda dim: str(dim.lhs_dilate), "1"),
        ("rhs_dilate", lambda dim: str(dim.rhs_dilate), "1"),
        ("rhs_reversal", lambda dim: str(int(dim.rhs_reversal)), "0"),
    ):
        words = list(map(spell, window.dims))
        if any(word != default for word in words):
            parts.append(f"{name}={'x'.join(words)}")
    return {"window": _braced(parts, " ")} if parts else {}


def _dim_labels(numbers: Any) -> dict[str, Any]:
    def labels(spatial: Iterable[int], **letters: int) -> str:
        axes = [(axis, letter) for letter, axis in letters.items()]
        axes += [(axis, str(index)) for index, axis in enumerate(spatial)]
        return "".join(label for _, label in sorted(axes))

    lhs = labels(numbers.input_spatial, b=numbers.input_batch, f=numbers.input_feature)
    rhs = labels(numbers.kernel_spatial, i=numbers.kernel_in, o=numbers.kernel_out)
    out = labels(numbers.output_spatial, b=numbers.output_batch, f=numbers.output_feature)
    return {"dim_labels": f"{lhs}_{rhs}->{out}"}


def _slice(dims: Any) -> dict[str, Any]:
    is_strided = any(dim.stride != 1 for dim in dims)
    spans = (f"[{d.start}:{d.limit}{f':{d.stride}' if is_strided else ''}]" for d in dims)
    return {"slice": _braced(spans, ", ")}


def _padding(padding: Any) -> dict[str, Any]:
    has_interior = any(dim.interior for dim in padding.dims)
    words = (f"{d.low}_{d.high}{f'_{d.interior}' if has_interior else ''}" for d in padding.dims)
    return {"padding": "x".join(words)}


def _dimension_numbers(numbers: Any) -> dict[str, Any]:
    values = {field.name: getattr(numbers, field.name) for field in numbers.DESCRIPTOR.fields}
    return {
        name: value if isinstance(value, int) else list(value)
        for name, value in values.items()
        if value or "batch" not in name
    }


def _precision(precision: Any) -> dict[str, Any]:
    names = (_enum("precision", number) for number in precision.operands)
    return {"operand_precision": _braced(names)} if any(precision.operands) else {}


def _replication(replication: Any) -> dict[str, Any]:
    words = [str(leaf).lower() for leaf in replication.leaves]
    return {"parameter_replication": _braced(words)} if words else {}


def _frontend(attributes: Any) -> dict[str, Any]:
    pairs = dict(sorted((pair.key, pair.value) for pair in attributes.pairs))
    return {"frontend_attributes": pairs} if pairs else {}


_SPELLINGS: dict[str, Callable[[Any], dict[str, Any]]] = {
    "window": _window,
    "convolution": _dim_labels,
    "slice": _slice,
    "padding": _padding,
    "dot": _dimension_numbers,
    "gather": _dimension_numbers,
    "scatter": _dimension_numbers,
    "precision": _precision,
    "replication": _replication,
    "frontend_attributes": _frontend,
    "backend_config": lambda data: {
        "backend_config": backend_config(data.decode(errors="replace"))
    },
    "epsilon": lambda number: {"epsilon": float(f"{number:g}")},
    "comparison_type": lambda name: {"type": name} if name == "TOTALORDER" else {},
}
