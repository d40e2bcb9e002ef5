"""What each operator type is: its category, meaning, ports and documentation."""

from __future__ import annotations

import inspect
from functools import lru_cache, partial
from itertools import pairwise

from onnx import defs

from ...ir import OpSpec
from ...ir.operators import ScalePorts
from ..common.arguments import describer
from .attributes import scalar_value
from .catalogue import CATEGORIES, COMMUTATIVE, CONTRIB_PORTS, MEANINGS
from .describing import rule_of

_KNOWN_DOMAINS = ("", "ai.onnx.ml", "com.microsoft", "com.microsoft.nchwc", "com.ms.internal.nhwc")


@lru_cache(maxsize=4096)
def find_schema(op: str, domain: str, version: int) -> defs.OpSchema | None:
    try:
        return defs.get_schema(op, min(max(version, 1), 2**31 - 1), domain)
    except defs.SchemaError:
        return None


@lru_cache(maxsize=4096)
def operator_spec(op: str, domain: str, version: int) -> OpSpec:
    schema = find_schema(op, domain, version)
    if schema is None and domain not in _KNOWN_DOMAINS:
        return OpSpec()
    if schema:
        inputs = tuple(port.name for port in schema.inputs)
        outputs = tuple(port.name for port in schema.outputs)
    else:
        inputs, outputs = CONTRIB_PORTS.get(op, ((), ()))
    doc = partial(_documentation, schema) if schema else None
    category = CATEGORIES.get(op, "other")
    defaults = _defaults(schema) if schema else {}
    describe = describer(rule_of(op, version, is_standard=not domain))
    meaning, is_commutative = MEANINGS.get(op), op in COMMUTATIVE
    scales = _scale_ports(inputs, outputs)
    return OpSpec(
        category, meaning, inputs, outputs, is_commutative, doc, defaults, describe, scales=scales
    )


def _scale_ports(inputs: tuple[str, ...], outputs: tuple[str, ...]) -> ScalePorts:
    """The scale of a port `x` is called `x_scale`."""
    names = [name.lower() for name in inputs]
    wanted = f"{outputs[0].lower()}_scale" if outputs else ""
    scaled = (at for at, (name, after) in enumerate(pairwise(names)) if after == f"{name}_scale")
    return ScalePorts(names.index(wanted) if wanted in names else None, tuple(scaled), "axis")


def _defaults(schema: defs.OpSchema) -> dict[str, object]:
    protos = (attribute.default_value for attribute in schema.attributes.values())
    return {proto.name: value for proto in protos if (value := scalar_value(proto)) is not None}


@lru_cache(maxsize=4096)
def input_range(op: str, domain: str, version: int) -> tuple[int, int, tuple[int, ...]] | None:
    """The least and most inputs that an operator takes, and which of them it can omit."""
    schema = find_schema(op, domain, version)
    if schema is None:
        return None
    optional = defs.OpSchema.FormalParameterOption.Optional
    omittable = tuple(i for i, port in enumerate(schema.inputs) if port.option == optional)
    return schema.min_input, schema.max_input, omittable


def _documentation(schema: defs.OpSchema) -> str:
    sections = [inspect.cleandoc(schema.doc or "")]
    for title, members in (
        ("Inputs", schema.inputs),
        ("Outputs", schema.outputs),
        ("Attributes", list(schema.attributes.values())),
    ):
        lines = [f"- `{m.name}`: {' '.join(m.description.split())}" for m in members]
        if lines:
            sections += [f"**{title}**", "\n".join(lines)]
    return "\n\n".join(filter(None, sections))
