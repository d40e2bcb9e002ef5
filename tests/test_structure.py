"""Imports run one way, and the public names are the documented ones."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from anywidget import AnyWidget

import graphview

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/graphview"
API = (ROOT / "docs/api.md").read_text(encoding="utf-8")

# Each may import only those before it.
PYTHON_LAYERS = [
    *("ir", "gc_pause", "readers", "analysis", "outline", "runtime", "scene"),
    *("facts", "export", "editing", "view", "tools", "widget", "__init__", "cli", "__main__"),
]
BLIND_TO_FORMATS = {"ir", "analysis", "outline", "scene", "facts", "export"}
BROWSER_LAYERS = [
    "wire",
    "format",
    "theme",
    "markdown",
    "notebook-keys",
    "store",
    "layout",
    "canvas",
    "headless",
    "panels",
    "app",
    "hosts",
]
FRAMEWORKS = {"onnx", "onnxruntime", "tensorflow", "keras", "torch", "coremltools", "tflite"}


def module_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_of(path): path for path in PACKAGE.rglob("*.py")}


def python_imports(path):
    """Our modules and the outside ones that a file imports anywhere, for annotations too."""
    parts = path.relative_to(PACKAGE).parts
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (f"/{alias.name}" for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield f"/{node.module}"
        elif isinstance(node, ast.ImportFrom):
            home = [*parts[: -node.level], *filter(None, [node.module])]
            for alias in node.names:
                inner = ".".join([*home, alias.name])
                yield inner if inner in MODULES else ".".join(home)


def test_python_imports_follow_the_flow_of_data():
    for module, path in MODULES.items():
        layer = module.partition(".")[0]
        forbidden = set(PYTHON_LAYERS[PYTHON_LAYERS.index(layer) + 1 :])
        if layer in BLIND_TO_FORMATS:
            forbidden |= {"readers", *(f"/{name}" for name in FRAMEWORKS)}
        assert forbidden.isdisjoint(name.partition(".")[0] for name in python_imports(path)), path


def test_the_modules_of_the_view_import_each_other_in_no_circle():
    view = {name: python_imports(path) for name, path in MODULES.items() if name.startswith("view")}
    assert "view.controller" in TopologicalSorter(view).static_order()


def test_the_controller_and_the_features_know_no_widget():
    for module, path in MODULES.items():
        if module.startswith(("view.features", "view.sync", "view.controller", "view.viewer")):
            assert {"/anywidget", "/ipywidgets", "view.live"}.isdisjoint(python_imports(path)), path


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
    inherited = dir(AnyWidget) if name == "GraphView" else ()
    public = {m for m in members if not m.startswith("_") and m not in inherited}
    assert [m for m in public if not is_documented(m)] == []
