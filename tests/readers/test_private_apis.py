"""What a framework may change without notice is used only in that framework's `internals.py`."""

import ast
import re
from pathlib import Path

import graphview

PACKAGE = Path(graphview.__file__).parent
TREES = {
    path: ast.parse(path.read_text(encoding="utf-8"))
    for folder in ("readers", "runtime")
    for path in (PACKAGE / folder).rglob("*.py")
}
PRIVATE_MODULE = re.compile(r"(keras\.src|tensorflow\.(python|core))\.|torch[\w.]*\._")
OF_THE_STANDARD_LIBRARY = {"_replace", "_asdict", "_getframe"}
# Core ML has one, in one file.
ALLOWED = {"_mil_program"}


def our_names():
    for node in (node for tree in TREES.values() for node in ast.walk(tree)):
        if isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self":
            yield node.attr


def private_uses(tree):
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(attr=name) | ast.Call(
                ast.Name("getattr" | "hasattr"), [_, ast.Constant(name), *_]
            ):
                if re.match("_[a-z]|__internal__", name):
                    yield name
            case ast.Constant(str(text)) if PRIVATE_MODULE.match(text):
                yield text
            case ast.ImportFrom(module=str(module), level=0, names=names):
                yield from filter(PRIVATE_MODULE.match, (f"{module}.{n.name}" for n in names))


def test_private_apis_are_used_only_in_files_named_internals():
    known = {*our_names(), *OF_THE_STANDARD_LIBRARY, *ALLOWED}
    users = {path for path, tree in TREES.items() if set(private_uses(tree)) - known}
    assert {path.relative_to(PACKAGE).as_posix() for path in users} == {
        f"readers/{framework}/internals.py"
        for framework in ("huggingface", "keras", "pytorch/live", "tensorflow", "tflite")
    }
