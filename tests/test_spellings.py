"""The stages after the readers know no format's name for an operator, a port or an attribute."""

import ast
from pathlib import Path
from typing import get_args

import onnx.defs
import pytest

from graphview.ir import Category, Meaning
from graphview.readers.onnx.catalogue import CATEGORIES
from graphview.readers.tensorflow.ports import known_operators

PACKAGE = Path(__file__).parents[1] / "src/graphview"
FILES = [
    *(
        path
        for stage in ("analysis", "outline", "scene", "facts")
        for path in (PACKAGE / stage).rglob("*.py")
    ),
    *(PACKAGE / "runtime" / f"{name}.py" for name in ("blame", "origins", "flaws", "spreading")),
    *(PACKAGE / "runtime" / f"{name}.py" for name in ("drift", "counterparts", "dequantizing")),
]
SPELLED = {"op", "domain", "attrs", "defaults", "input_names", "output_names"}
LOOKING_UP = {"get", "pop", "index", "count", "startswith", "endswith", "removeprefix"}


def spellings():
    """Operators and attributes whose names are no plain words: `MatMul`, `kernel_shape`."""
    attributes = (name for schema in onnx.defs.get_all_schemas() for name in schema.attributes)
    names = {*CATEGORIES, *known_operators(), *attributes}
    odd = {name for name in names if "_" in name or name[1:] != name[1:].lower()}
    ours = {*get_args(Meaning), *get_args(Category), "floordiv"}  # The last is in size formulas.
    return (odd | {name.lower() for name in odd}) - ours


SPELLINGS = spellings()


def is_spelled(node):
    """Whether an expression is a node's operator name, its attributes or its port names."""
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "attr", None) in SPELLED or getattr(node, "id", None) == "attrs"


def is_literal(node):
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return any(map(is_literal, node.elts))
    if isinstance(node, ast.Name):
        return node.id.isupper()
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def is_offence(node):
    match node:
        case ast.Constant(str(text)):
            return text in SPELLINGS
        case ast.Compare(left, _, others):
            return any(map(is_spelled, (left, *others))) and any(map(is_literal, (left, *others)))
        case ast.Subscript(owner, key) | ast.Call(ast.Attribute(owner, "get"), [key, *_]):
            return (is_spelled(owner) and is_literal(key)) or (
                is_literal(owner) and is_spelled(key)
            )
        case ast.Call(ast.Attribute(ast.Name("re")), arguments):
            return any(map(is_spelled, arguments))
        case ast.Call(ast.Attribute(owner, method)):
            return is_spelled(owner) and method in (*LOOKING_UP, "lower", "upper")
        case ast.Match(subject):
            return is_spelled(subject)
    return False


def offences(source):
    return [ast.unparse(node) for node in ast.walk(ast.parse(source)) if is_offence(node)]


def test_no_later_stage_knows_a_spelling():
    found = {path.name: offences(path.read_text(encoding="utf-8")) for path in FILES}
    assert {name: lines for name, lines in found.items() if lines} == {}


@pytest.mark.parametrize(
    "code",
    [
        'node.op == "Conv"',
        "node.op in _SELECTING",
        "node.op.lower()",
        "_RULES[node.op]",
        're.search("pool", node.op)',
        'node.attrs.get("axis")',
        'types.attrs(node)["axis"]',
        '"scale" in value.attrs',
        'node.spec.input_names.index("weights")',
        'names = ("selectv2", "kernel_shape")',
    ],
)
def test_the_check_finds_each_way_of_knowing_one(code):
    assert offences(code)
