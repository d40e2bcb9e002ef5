"""Drives a real JupyterLab, with real kernels, in Chromium.

with open_lab(folder) as lab, lab.notebook() as notebook:
    view = notebook.show("from graphview import GraphView; v = GraphView('a.onnx'); v")
    view.locator("[data-id]").first.click()
    notebook.wait_for("len(v.selection)", 1)
    view.screenshot(path="view.png")
"""

import contextlib
import itertools
import json
import os
import secrets
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
from playwright.sync_api import expect, sync_playwright
from support.kernels import PYTHONPATH

from browser import browsers

TIMEOUT = 60
DOWNLOADS = ".downloads"

SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
}

PANEL = "jupyterapp.shell.currentWidget"

EXECUTE = f"""async ([code, expressions]) => {{
    const kernel = {PANEL}.sessionContext.session.kernel;
    const request = {{code, user_expressions: expressions, store_history: false}};
    return (await kernel.requestExecute(request).done).content;
}}"""

START_CELL = f"""(source) => {{
    const notebook = {PANEL}.content;
    const index = notebook.widgets.length;
    notebook.model.sharedModel.insertCell(index, {{cell_type: "code", source}});
    notebook.activeCellIndex = index;
    window.runningCell = jupyterapp.commands.execute("notebook:run-cell");
    return index;
}}"""

CELL_ERRORS = f"""async (index) => {{
    await window.runningCell;
    const outputs = {PANEL}.content.model.cells.get(index).outputs.toJSON();
    return outputs.flatMap((output) => output.traceback ?? []);
}}"""


class Notebook:
    """An open notebook. Its kernel can import the helpers in tests/."""

    def __init__(self, page, name):
        self.page = page
        self.name = name

    def run(self, code):
        """Runs code in the kernel, without a cell."""
        self._execute(code, {})

    def value(self, expression):
        """The value of an expression in the kernel, by way of JSON."""
        as_hex = f"__import__('json').dumps({expression}).encode().hex()"
        result = self._execute("", {"value": as_hex})["user_expressions"]["value"]
        assert result["status"] == "ok", "\n".join(result["traceback"])
        return json.loads(bytes.fromhex(result["data"]["text/plain"].strip("'")))

    def wait_for(self, expression, expected):
        deadline = time.monotonic() + TIMEOUT / 4
        while (actual := self.value(expression)) != expected:
            assert time.monotonic() < deadline, f"{expression} is {actual!r}, not {expected!r}"
            self.page.wait_for_timeout(50)

    def start_cell(self, source):
        """Appends a cell and starts it. Returns its index."""
        return self.page.evaluate(START_CELL, source)

    def cell(self, source):
        """Runs a new cell to its end. Returns its element."""
        index = self.start_cell(source)
        errors = self.page.evaluate(CELL_ERRORS, index)
        assert not errors, "\n".join(errors)
        return self.page.locator(f'.jp-Cell[data-windowed-list-index="{index}"]')

    def show(self, source):
        """Runs a cell that displays a view. Returns the view's root, once it is drawn."""
        return self.ready(self.cell(source).locator(".graphview"))

    def ready(self, view):
        view.scroll_into_view_if_needed()
        self.page.evaluate(
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )
        expect(view).not_to_have_attribute("data-state", "busy", timeout=TIMEOUT * 1000)
        expect(view.locator("[data-moving]")).to_have_count(0)
        # A later stage from the kernel makes it busy again for a moment.
        expect(view).to_have_attribute("data-state", "ready")
        return view

    def reload(self):
        """Saves the notebook and reloads the page. The kernel lives on."""
        self.page.evaluate(f"{PANEL}.context.save()")
        self.page.reload()
        self.open()

    def open(self):
        self.page.wait_for_function("window.jupyterapp")
        self.page.evaluate(
            """async (path) => {
                await jupyterapp.restored;
                if (!jupyterapp.shell.leftCollapsed) jupyterapp.shell.collapseLeft();
                const panel = await jupyterapp.commands.execute("docmanager:open", {path});
                await panel.context.ready;
                await panel.sessionContext.ready;
                await panel.sessionContext.session.kernel.info;
            }""",
            self.name,
        )
        self.page.wait_for_function(f"(path) => {PANEL}?.context?.path === path", arg=self.name)
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def close(self):
        self.page.evaluate(
            f"""async () => {{
                const panel = {PANEL};
                await panel.sessionContext.shutdown();
                panel.dispose();
            }}"""
        )

    def _execute(self, code, expressions):
        reply = self.page.evaluate(EXECUTE, [code, expressions])
        assert reply["status"] == "ok", "\n".join(reply.get("traceback", [reply["status"]]))
        return reply


class Lab:
    """A page of JupyterLab, which records console errors and requests to other hosts."""

    def __init__(self, page, url, folder):
        self.page = page
        self.folder = folder
        self.errors = []
        self.outside_requests = []
        self._origin = urlsplit(url).netloc
        self._numbers = itertools.count()
        page.set_default_timeout(TIMEOUT * 1000)
        page.on("pageerror", lambda error: self._note_error(error.stack or str(error)))
        page.on("console", self._note_message)
        page.context.on("request", self._note_request)
        page.goto(url)

    @contextlib.contextmanager
    def notebook(self):
        """A new notebook with a kernel of its own."""
        name = f"notebook-{next(self._numbers)}.ipynb"
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        nbformat.write(
            nbformat.v4.new_notebook(metadata={"kernelspec": kernel}), self.folder / name
        )
        notebook = Notebook(self.page, name)
        notebook.open()
        try:
            yield notebook
        finally:
            notebook.close()

    def set_theme(self, theme):
        """Switches JupyterLab to "light" or "dark"."""
        name = f"JupyterLab {theme.title()}"
        self.page.evaluate(
            "(theme) => jupyterapp.commands.execute('apputils:change-theme', {theme})", name
        )
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", name)
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def download(self, page=None):
        return browsers.download(page or self.page, self.folder / DOWNLOADS)

    def _note_message(self, message):
        if message.type == "error":
            self._note_error(f"{message.text} ({message.location['url']})")

    def _note_error(self, text):
        if browsers.ABORTED_BY_RELOAD not in text:
            self.errors.append(text)

    def _note_request(self, request):
        url = urlsplit(request.url)
        if url.scheme not in ("blob", "data") and url.netloc != self._origin:
            self.outside_requests.append(request.url)


@contextlib.contextmanager
def open_lab(folder, *, width=1280, height=1000, scale=1):
    """Starts a server on `folder`, and a browser on it."""
    folder = Path(folder)
    expect.set_options(timeout=TIMEOUT / 4 * 1000)
    with _serve(folder) as url, sync_playwright() as playwright:
        browser = browsers.launch(playwright, folder / DOWNLOADS)
        with contextlib.closing(browser):
            viewport = {"width": width, "height": height}
            page = browsers.new_page(browser, viewport=viewport, device_scale_factor=scale)
            yield Lab(page, url, folder)


@contextlib.contextmanager
def _serve(folder):
    """Runs JupyterLab on loopback, apart from the user's own settings. Yields its address."""
    home = folder / ".jupyter"
    for plugin, settings in SETTINGS.items():
        path = home / f"config/lab/user-settings/@jupyterlab/{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    token = secrets.token_hex()
    environment = os.environ | {
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "JUPYTER_TOKEN": token,
        "IPYTHONDIR": str(home / "ipython"),
        "PYTHONPATH": PYTHONPATH,
    }
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
        *("--ip=127.0.0.1", f"--port={port}", "--port-retries=0"),
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    log = home / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + TIMEOUT
        while not _is_listening(port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/lab?token={token}"
    finally:
        server.terminate()
        server.wait(TIMEOUT)


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
