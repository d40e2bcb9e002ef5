"""What each opcode is: its category, meaning and port names."""

from __future__ import annotations

from functools import cache

from ...ir import Category, Meaning, OpSpec
from ..common.arguments import by_operator, describer, same_names
from ..common.rules import POSITIONAL
from .describing import RULES
from .module import Computation, Instruction

_OPCODES: dict[Category, str] = {
    "linear": "dot ragged-dot scaled-dot triangular-solve cholesky",
    "conv": "convolution",
    "activation": "tanh logistic",
    "norm": "batch-norm-inference batch-norm-training batch-norm-grad",
    "pool": "reduce-window select-and-scatter",
    "reduce": "reduce all-reduce reduce-scatter sort topk scan",
    "math": """abs acos acosh add and asin asinh atan2 atanh cbrt ceil clamp compare complex cosine
        cosh count-leading-zeros divide erf exponential exponential-minus-one fft floor imag
        is-finite log log-plus-one map maximum minimum multiply negate not or popcnt power real
        remainder round-nearest-afz round-nearest-even rsqrt select shift-left
        shift-right-arithmetic shift-right-logical sign sine sinh sqrt subtract tan xor""",
    "layout": """all-gather all-to-all bitcast bitcast-convert broadcast collective-permute
        concatenate convert copy dynamic-reshape dynamic-slice dynamic-update-slice gather
        get-dimension-size get-tuple-element pad reshape reverse scatter set-dimension-size slice
        transpose tuple""",
    "quantize": "reduce-precision stochastic-convert",
    "control": "while conditional call after-all add-dependency opt-barrier",
    "constant": "constant iota",
}
_CATEGORIES = by_operator(_OPCODES)

_MEANING_GROUPS: dict[Meaning, str] = {
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "pow": "power",
    "mod": "remainder",
    "neg": "negate",
    "round": "round-nearest-afz round-nearest-even",
    "exp": "exponential",
    "sin": "sine",
    "cos": "cosine",
    "sigmoid": "logistic",
    "clip": "clamp",
    "batch_norm": "batch-norm-inference batch-norm-training",
    "matmul": "dot",
    "conv": "convolution",
    "concat": "concatenate",
    "slice": "slice dynamic-slice",
    "reshape": "reshape dynamic-reshape bitcast",
    "top_k": "topk",
    "range": "iota",
    "cast": "convert",
    "identity": "copy",
    "input": "parameter",
    "shape": "get-dimension-size",
    "random": "rng rng-bit-generator rng-get-and-update-state",
    "irregular": "fft map scan batch-norm-grad",
}
_NAMED_AS_THEIR_MEANING = """add minimum maximum and or xor not abs sign floor ceil sqrt rsqrt log
    erf tanh gather transpose broadcast pad select sort"""
_MEANINGS = same_names(_NAMED_AS_THEIR_MEANING) | by_operator(_MEANING_GROUPS)
# By the opcode that they apply, or by a comparison's direction.
_VARIANTS: dict[str, dict[str, Meaning]] = {
    "reduce": {
        "add": "sum",
        "multiply": "prod",
        "maximum": "max",
        "minimum": "min",
        "and": "all",
        "or": "any",
    },
    "reduce-window": {"add": "sum_pool", "maximum": "max_pool"},
    "compare": {
        "EQ": "equal",
        "NE": "not_equal",
        "LT": "less",
        "LE": "less_equal",
        "GT": "greater",
        "GE": "greater_equal",
    },
}
_COMMUTATIVE = {"add", "multiply", "maximum", "minimum", "and", "or", "xor"}
_PORTS = {
    **dict.fromkeys(("dot", "subtract", "divide", "power", "remainder", "compare"), "lhs rhs"),
    "convolution": "input kernel",
    "select": "pred on_true on_false",
    "clamp": "min operand max",
    "pad": "operand padding_value",
    "gather": "operand start_indices",
    "dynamic-slice": "operand start_indices",
    "dynamic-update-slice": "operand update start_indices",
    "select-and-scatter": "operand source init_value",
    "batch-norm-inference": "operand scale offset mean variance",
    "batch-norm-training": "operand scale offset",
    "conditional": "selector operand",
}
# With more operands than this, these work on several arrays at once.
_PORTS_FOR_ONE_ARRAY = {
    "reduce": "operand init_value",
    "reduce-window": "operand init_value",
    "scatter": "operand scatter_indices updates",
}


def spec_of(instruction: Instruction) -> OpSpec:
    opcode = instruction.opcode
    meaning = _MEANINGS.get(opcode)
    if opcode in _VARIANTS:
        variant = applied_operator(instruction) or str(instruction.attrs.get("direction"))
        meaning = _VARIANTS[opcode].get(variant)
    ports = _PORTS_FOR_ONE_ARRAY.get(opcode, "")
    if len(ports.split()) != len(instruction.operands):
        ports = ""
    return _spec(opcode, meaning, _PORTS.get(opcode, ports))


@cache
def _spec(opcode: str, meaning: Meaning | None, ports: str) -> OpSpec:
    category = _CATEGORIES.get(opcode, "other")
    return OpSpec(
        category,
        meaning,
        tuple(ports.split()),
        commutative=opcode in _COMMUTATIVE,
        describe=describer(RULES.get(opcode) or POSITIONAL.get(meaning)),
    )


def applied_operator(instruction: Instruction) -> str | None:
    """The opcode that a reduction applies to its two arguments, if it does nothing else."""
    applied: Computation | None = instruction.called.get("to_apply")
    if instruction.opcode == "call" or applied is None or len(applied.instructions) != 3:
        return None
    operands = set(applied.root.operands)
    is_plain = len(operands) == 2 and all(each.opcode == "parameter" for each in operands)
    return applied.root.opcode if is_plain else None
