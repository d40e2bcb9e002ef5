"""Notebook 7, Voila and marimo, each with its own server and kernel."""

import contextlib
import os
import socket
import subprocess
import sys
import time

import nbformat
from browser.jupyterlab import _is_listening
from playwright.sync_api import expect
from support.kernels import PYTHONPATH

from hosts.frames import box, click
from hosts.saving import STAGED_VIEW, notebook_of

JUPYTER_CELL = f"""{STAGED_VIEW}
import ipywidgets
label = ipywidgets.Label()
def report(_):
    label.value = f"Python has {{[node.name for node in view.selected_nodes]}}"
view.observe(report, "selection")
display(label, view)
"""

MARIMO_APP = f"""
import marimo
app = marimo.App(width="full")

@app.cell
def _():
    import marimo as mo{STAGED_VIEW.replace(chr(10), chr(10) + "    ")}
    shown = mo.ui.anywidget(view)
    shown
    return mo, shown, view

@app.cell
def _(mo, shown, view):
    shown.value
    mo.plain_text(f"Python has {{[node.name for node in view.selected_nodes]}}")
    return
"""


@contextlib.contextmanager
def serve(folder, *command):
    """Runs a module on loopback, apart from the user's own settings. Yields its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    homes = "JUPYTER_CONFIG_DIR JUPYTER_DATA_DIR IPYTHONDIR XDG_CONFIG_HOME XDG_STATE_HOME"
    environment = os.environ | {name: str(folder / f".{name}") for name in homes.split()}
    environment |= {"PYTHONPATH": PYTHONPATH, "MARIMO_SKIP_UPDATE_CHECK": "1"}
    log = folder / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, "-m", *command, f"--port={port}"],
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + 60
        while not _is_listening(port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait(60)


def explore(page):
    view = page.locator(".graphview")
    expect(view).to_have_attribute("data-state", "ready", timeout=90_000)
    assert view.bounding_box()["height"] == 500
    expect(page.locator("img[alt=stacked_layers]:visible")).to_have_count(0)
    expect(view.locator(".gv-label").first).not_to_have_css("fill", "rgb(0, 0, 0)")

    click(view, "Softmax")
    expect(page.get_by_text("Python has ['/Softmax']")).to_be_visible()
    # The final shapes, and the level that the search needs, come from the feed's thread.
    expect(view.locator("aside")).to_contain_text("inputf32[B,8]")
    expect(view).not_to_contain_text("Inferring shapes")

    search = view.locator("input[type=search]")
    search.fill("layer.57/Tanh")
    search.press("Enter")
    expect(box(view, "Tanh").and_(view.locator("[aria-selected=true]"))).to_be_visible()
    expect(page.get_by_text("Python has ['/layer.57/Tanh']")).to_be_visible()


def test_notebook_7(page, tmp_path):
    nbformat.write(notebook_of(JUPYTER_CELL), tmp_path / "view.ipynb")
    token = os.urandom(16).hex()
    flags = "--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"
    with serve(tmp_path, "notebook", *flags, f"--IdentityProvider.token={token}") as url:
        page.goto(f"{url}/notebooks/view.ipynb?token={token}")
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.session")
        page.evaluate(
            """async () => {
                await jupyterapp.restored;
                await jupyterapp.shell.currentWidget.sessionContext.session.kernel.info;
                await jupyterapp.commands.execute("notebook:run-all-cells");
            }"""
        )
        explore(page)


def test_voila(page, tmp_path):
    nbformat.write(notebook_of(JUPYTER_CELL), tmp_path / "view.ipynb")
    with serve(tmp_path, "voila", "view.ipynb", "--no-browser", "--Voila.ip=127.0.0.1") as url:
        page.goto(url)
        explore(page)


def test_marimo(page, tmp_path):
    (tmp_path / "app.py").write_text(MARIMO_APP)
    with serve(tmp_path, "marimo", "run", "app.py", "--headless", "--host=127.0.0.1") as url:
        page.goto(url)
        explore(page)
        assert page.locator(".graphview").evaluate("e => e.getRootNode() instanceof ShadowRoot")
