"""Imports run one way, and the public names are the documented ones."""

import ast
import re
from pathlib import Path

import pytest

import graphview

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/graphview"
API = (ROOT / "docs/api.md").read_text(encoding="utf-8")

# Each may import only those before it.
PYTHON_LAYERS = [
    *("ir", "gc_pause", "readers", "analysis", "outline", "runtime", "scene"),
    *("export", "editing", "view", "tools", "widget", "__init__", "cli", "__main__"),
]
BLIND_TO_FORMATS = {"ir", "analysis", "outline", "scene", "export"}
BROWSER_LAYERS = ["wire", "format", "theme", "store", "layout", "canvas", "panels", "app", "hosts"]
FRAMEWORKS = {"onnx", "onnxruntime", "tensorflow", "keras", "torch", "coremltools", "tflite"}


def python_imports(path):
    """The layers and outside packages that a module imports, other than for annotations."""
    parts = path.relative_to(PACKAGE).parts
    pending = [ast.parse(path.read_text(encoding="utf-8"))]
    for node in pending:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            continue
        pending += ast.iter_child_nodes(node)
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            home = parts[: -node.level] if node.level else ()
            yield [*home, *(node.module or node.names[0].name).split(".")][0]


def test_python_imports_follow_the_flow_of_data():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).with_suffix("").parts[0]
        forbidden = set(PYTHON_LAYERS[PYTHON_LAYERS.index(layer) + 1 :])
        if layer in BLIND_TO_FORMATS:
            forbidden |= {"readers", *FRAMEWORKS}
        assert forbidden.isdisjoint(python_imports(path)), path


def test_browser_imports_follow_the_flow_of_data():
    source = ROOT / "js/src"

    def rank(path):
        return BROWSER_LAYERS.index(path.relative_to(source).parts[0].partition(".")[0])

    for path in source.rglob("*.ts*"):
        for module in re.findall(r'from "(\.[^"]+)"', path.read_text(encoding="utf-8")):
            assert rank((path.parent / module).resolve()) <= rank(path), (path, module)


def is_documented(name):
    return re.search(rf"`(\w+\.)?{name}\b", API)


def test_the_package_exports_exactly_the_documented_names():
    (listed,) = re.findall(r"^The public names are (.*?)\.$", API, re.MULTILINE | re.DOTALL)
    assert sorted(re.findall(r"`(\w+)`", listed)) == sorted(graphview.__all__)


@pytest.mark.parametrize("name", ["GraphView", "Builder", "Box", "Link", "Step"])
def test_every_member_of_a_public_class_is_documented(name):
    own = [c for c in getattr(graphview, name).__mro__ if c.__module__.startswith("graphview")]
    members = {m for c in own for m in (*vars(c), *vars(c).get("__annotations__", ()))}
    assert [m for m in members if not m.startswith("_") and not is_documented(m)] == []
