"""Starts Chromium, or Firefox with stand-ins for what Playwright cannot do there."""

import contextlib
import os
import shutil
import time

IS_FIREFOX = os.environ.get("GRAPHVIEW_BROWSER") == "firefox"
SYSTEM_THEMES = ("light",) if IS_FIREFOX else ("light", "dark")
"""Those that a page can be told the system prefers. JupyterLab's own themes work in both."""
DOWNLOAD_SECONDS = 60
ABORTED_BY_RELOAD = "NetworkError when attempting to fetch resource"
"""What Firefox alone logs for a request of JupyterLab's that a reload cuts short."""

# Playwright sends Firefox a double click as two single ones.
DOUBLE_CLICKS = """{
    let last;
    addEventListener("click", (event) => {
        const { x, y, timeStamp } = event;
        const isSecond = last?.x === x && last.y === y && timeStamp - last.timeStamp < 200;
        const double = new MouseEvent("dblclick", event);
        if (isSecond) document.elementFromPoint(x, y).dispatchEvent(double);
        last = isSecond ? undefined : event;
    });
}"""


def launch(playwright, downloads):
    if not IS_FIREFOX:
        return playwright.chromium.launch(executable_path=shutil.which("chromium"))
    # This channel drives an ordinary Firefox, through WebDriver BiDi.
    program = shutil.which("firefox") or shutil.which("firefox-esr")
    return playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=program,
        downloads_path=downloads,
        # A downloaded PDF would open in a tab of its own, and the page behind it would stop.
        firefox_user_prefs={"pdfjs.disabled": True},
    )


def new_page(browser, **options):
    page = browser.new_page(**options)
    if IS_FIREFOX:
        page.add_init_script(DOUBLE_CLICKS)
    return page


@contextlib.contextmanager
def download(page, downloads):
    """Yields a list, which afterwards holds the path of the file that the block downloaded."""
    downloads.mkdir(exist_ok=True)
    found, before = [], set(downloads.iterdir())
    if not IS_FIREFOX:
        with page.expect_download() as started:
            yield found
        found.append(downloads / started.value.suggested_filename)
        started.value.save_as(found[0])
        return
    yield found
    # Playwright hears only of the downloads that a navigation starts.
    deadline = time.monotonic() + DOWNLOAD_SECONDS
    while not found:
        assert time.monotonic() < deadline, "Nothing was downloaded."
        page.wait_for_timeout(100)
        new = set(downloads.iterdir()) - before
        found += [path for path in new if len(new) == 1 and path.stat().st_size]
