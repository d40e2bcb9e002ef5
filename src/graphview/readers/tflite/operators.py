"""What the file says about each operator, and which subgraphs it runs."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...ir import Binding, GraphKind, OpSpec
from ..common.source import Content
from .data import constant
from .options import builtin_options, enum_names, flexible_options
from .specs import builtin_spec
from .tables import Table, check_index
from .tensors import stored_span

_NEWER_BUILTINS = {209: "STABLEHLO_CASE"}
_MAX_OPTION_BYTES = 65536
# The options that name a subgraph, with its role.
_ROLES = {
    "cond_subgraph_index": "cond",
    "body_subgraph_index": "body",
    "then_subgraph_index": "then",
    "else_subgraph_index": "else",
    "init_subgraph_index": "init",
    "decomposition_subgraph_index": "decomposition",
    "comparator_subgraph_index": "comparator",
    "update_computation_subgraph_index": "update",
    "subgraph": "function",
}
_WHILES = ("WHILE", "STABLEHLO_WHILE")
_BRANCHES = ("IF", "STABLEHLO_CASE")
_CALLS = ("CALL", "CALL_ONCE", "STABLEHLO_COMPOSITE")


class OperatorType(NamedTuple):
    op: str
    domain: str
    version: int
    spec: OpSpec
    is_known: bool = True


def operator_type(table: Table) -> OperatorType:
    # The first field is one byte wide, and newer files have the code in the last.
    code = max(table.number(0, "b"), table.number(3, "<i"))
    version = table.number(2, "<i", 1)
    op = enum_names("BuiltinOperator").get(code) or _NEWER_BUILTINS.get(code)
    if op is None:
        return OperatorType(f"BUILTIN_{code}", "", version, OpSpec(), is_known=False)
    if op == "CUSTOM":
        name = table.text(1) or op
        spec = OpSpec("layout") if name.startswith("FlexTensorList") else OpSpec()
        return OperatorType(name, "custom", version, spec)
    return OperatorType(op, "", version, builtin_spec(op))


class Operator(NamedTuple):
    type: OperatorType
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    attrs: dict[str, Any]
    bodies: dict[str, int]
    """Subgraph indices by role."""

    @property
    def body_kind(self) -> GraphKind:
        """A reducer or a comparator runs over and over, like a loop's body."""
        op = self.type.op
        return "branch" if op in _BRANCHES else "function" if op in _CALLS else "loop"

    def bind(self, role: str, inputs: int, outputs: int) -> Binding:
        """`inputs` and `outputs` count the body's."""
        op = self.type.op
        written = [at for at, tensor in enumerate(self.outputs) if tensor >= 0]
        no_results = (None,) * len(written)
        if op not in (*_WHILES, *_BRANCHES, *_CALLS):
            return Binding((None,) * inputs, no_results)
        first = int(op in _BRANCHES)
        arguments = tuple(
            at if at < len(self.inputs) and self.inputs[at] >= 0 else None
            for at in range(first, first + inputs)
        )
        if role == "cond":
            return Binding(arguments, no_results)
        carried = range(min(inputs, outputs) if op in _WHILES else 0)
        results = tuple(at if at < outputs else None for at in written)
        return Binding(arguments, results, tuple((at, at) for at in carried))


def read_operator(
    table: Table, types: list[OperatorType], subgraphs: int, content: Content
) -> Operator:
    type_ = types[check_index(table.number(0, "<I"), len(types), "operator code")]
    attrs = builtin_options(table, type_.op)
    bodies = {role: attrs[option] for option, role in _ROLES.items() if option in attrs}
    for option, role in (("branch_subgraph_indices", "branch"), ("called_computations", "call")):
        bodies |= {f"{role} {at}": index for at, index in enumerate(attrs.get(option, ()))}
    for index in bodies.values():
        check_index(index, subgraphs, "subgraph")
    span = stored_span(table, 5, 9)
    if span.size > _MAX_OPTION_BYTES:  # Such as an accelerator's whole compiled program.
        name = "custom_options"
        attrs[name] = constant(table, content, span, name, "uint8", (span.size,), None)
    else:
        attrs |= flexible_options(table.file.copy(span), "custom_options")
    return Operator(type_, table.integers(1), table.integers(2), attrs, bodies)
