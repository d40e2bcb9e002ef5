"""Element types and symbolic sizes, as the JSON spells them."""

from __future__ import annotations

import ast
from functools import lru_cache
from typing import Any, TypeVar

from ....ir import Dim, Type

Json = dict[str, Any]
_T = TypeVar("_T")

# By ScalarType in PyTorch's torch/_export/serde/schema.py.
_COMMON = """uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128
    bool bfloat16"""
_LATER = """uint16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu uint32
    uint64"""
DTYPES = dict(enumerate(_COMMON.split(), 1)) | dict(enumerate(_LATER.split(), 28))
_INFIX = {"Add": " + ", "Mul": "*", "FloorDiv": "//", "Mod": "%", "PythonMod": "%"}
# A longer size is shown as unknown: nobody would read it, and parsing it could recurse too deep.
_LONGEST_EXPRESSION = 1000


def expect(kind: type[_T], value: object) -> _T:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, found {type(value).__name__}")
    return value


def variant(union: Json) -> tuple[str, Any]:
    """Splits a union into its tag and content: `{"as_int": 3}` gives `int` and 3."""
    ((key, content),) = union.items()
    return key.removeprefix("as_"), content


def tensor_type(meta: Json) -> Type:
    return Type(DTYPES.get(meta["dtype"]), tuple(map(_dimension, meta["sizes"])))


def _dimension(size: Json) -> Dim:
    kind, content = variant(size)
    if kind == "int":
        return content if expect(int, content) >= 0 else None
    return _formula(expect(str, content["expr_str"]))


@lru_cache(maxsize=1024)
def _formula(expression: str) -> Dim:
    """SymPy's `Mul(Integer(2), Symbol('s0'))` as `2*s0`. It is parsed, and never evaluated."""
    if len(expression) > _LONGEST_EXPRESSION:
        return None
    try:
        text = _spell(ast.parse(expression, mode="eval").body)
    except (SyntaxError, ValueError):
        return None
    return int(text) if text.isdecimal() else text.replace("+ -", "- ")


def _spell(term: ast.expr, within: str = "") -> str:
    match term:
        case ast.Call(ast.Name("Symbol"), [ast.Constant(str(name))]):
            return name
        case ast.Call(ast.Name("Integer"), [number]):
            return ast.unparse(number)
        case ast.Call(ast.Name("Pow"), [base, ast.Call(ast.Name("Integer"), [ast.Constant(2)])]):
            return "({0}*{0})".format(_spell(base, "Pow"))
        case ast.Call(ast.Name(operator), operands) if operator in _INFIX:
            text = _INFIX[operator].join(_spell(operand, operator) for operand in operands)
            return text if within in ("", "Add") else f"({text})"
    raise ValueError("no short formula")
