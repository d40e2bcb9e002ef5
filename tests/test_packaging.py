"""What users install works outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
STATIC = "graphview/static"


def run(*command, cwd, env=None):
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The contents of a wheel, built from an sdist, built from a copy that has no bundle yet."""
    folder = tmp_path_factory.mktemp("packaging")
    source = folder / "source"
    ignored = shutil.ignore_patterns(".*_cache", ".git", ".venv*", "dist", "node_modules", "static")
    shutil.copytree(ROOT, source, ignore=ignored)
    build = [sys.executable, "-m", "uv", "build", "--python", sys.executable, "--out-dir", folder]
    run(*build, "--sdist", cwd=source)

    (sdist,) = folder.glob("*.tar.gz")
    without_node = os.environ | {"PATH": str(Path(sys.executable).parent)}
    run(*build, "--wheel", sdist, cwd=folder, env=without_node)

    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_draws_a_model_with_its_own_bundle(installed):
    script = f"""
import pathlib, graphview
from browser.models import two_blocks
assert pathlib.Path(graphview.__file__).is_relative_to(pathlib.Path.cwd())
view = graphview.GraphView(two_blocks())
assert view.get_state()["_esm"] == pathlib.Path("{STATIC}/loader.js").read_text("utf-8")
assert view._front_end.source == pathlib.Path("{STATIC}/widget.js").read_text("utf-8")
assert ">Softmax<" in view._repr_mimebundle_()[0]["image/svg+xml"]
view.save("model.pdf")
assert b"Arimo" in pathlib.Path("model.pdf").read_bytes()
print(*(box.label for box in view.boxes()))
"""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    assert "Softmax" in run(sys.executable, "-c", script, cwd=installed, env=environment)
    assert (installed / "graphview/py.typed").exists()


@pytest.mark.parametrize("name", ["requirements-dev.txt", "js/package-lock.json"])
def test_lock_files_work_with_any_registry(name):
    text = (ROOT / name).read_text("utf-8")
    assert not [mark for mark in ('"resolved"', "index-url", "file:") if mark in text]
