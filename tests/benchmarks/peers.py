"""Times Netron and Model Explorer from their Python call to a drawn graph."""

import contextlib
import json
import shutil
import socket
import subprocess
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

PATIENCE_SECONDS = 180
FLAGS = {
    "netron": [],
    "explorer": ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
}
IS_DRAWN = {
    "netron": "document.body?.matches('.default') && !!document.querySelector('.graph-node')",
    "explorer": "window.me_test?.renderers?.[0]?.nodesToRender.length > 0",
}
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
NO_WELCOME = "localStorage.model_explorer_settings = JSON.stringify({show_welcome_card: false})"
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def seconds_to_draw(viewer, model, python):
    """The browser is running, and the viewer imported, before the clock starts."""
    flags = ["--disable-gpu", "--no-proxy-server", LOOPBACK_ONLY, *FLAGS[viewer]]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        page.context.add_cookies([{"name": "consent", "value": "1", "url": "http://127.0.0.1"}])
        page.add_init_script(NO_WELCOME)
        # Netron disables eval, on which Playwright's own evaluation depends.
        console = page.context.new_cdp_session(page)

        def evaluate(code):
            reply = console.send("Runtime.evaluate", {"expression": code, "awaitPromise": True})
            return reply["result"].get("value")

        with contextlib.closing(browser), _serve(viewer, model, python) as (url, called):
            page.goto(url, wait_until="commit")
            while not evaluate(IS_DRAWN[viewer]):
                assert time.time() < called + PATIENCE_SECONDS, f"{viewer} never drew {model}"
                time.sleep(0.025)
            evaluate(PAINTED)
            return time.time() - called


@contextlib.contextmanager
def _serve(viewer, model, python):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    script = Path(__file__).with_name("peer_server.py")
    command = [python, "-P", script, viewer, model, str(address[1])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            announcement = next((line for line in server.stdout if line.startswith(b'["')), None)
            assert announcement, f"{viewer} did not start. Try: {' '.join(map(str, command))}"
            while not _accepts(address):
                assert server.poll() is None, f"{viewer} ended before serving"
                time.sleep(0.01)
            yield json.loads(announcement)
        finally:
            server.kill()


def _accepts(address):
    with socket.socket() as client:
        return client.connect_ex(address) == 0
