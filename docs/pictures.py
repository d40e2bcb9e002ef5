"""Draws the pictures of the manual into docs/images. `make pictures` runs it."""

import shutil
import tempfile
from pathlib import Path

from pictured_views import gallery, pages, views
from playwright.sync_api import Browser, sync_playwright

from graphview import GraphView
from graphview.export.painting import svg_to_png

IMAGES = Path(__file__).with_name("images")
SCALE = 1.5
"""Sharp enough on a dense screen, and small enough for a repository."""
FOCUS = {"block": "layers.0.self_attn"}
BUTTONS = {"facts": "Facts", "drift": "Details"}
VALUES = {"nan": "sqrt"}
HEIGHTS = {"memory": 760, "nan": 600, "page": 560, "tour": 600}


def figure(name: str, view: GraphView, folder: Path) -> bytes:
    view.save(path := folder / "figure.svg", focus=FOCUS.get(name))
    return bytes(svg_to_png(path.read_text(encoding="utf-8"), SCALE))


def screenshot(name: str, view: GraphView, folder: Path, browser: Browser) -> bytes:
    view.save(path := folder / "page.html", values=VALUES.get(name))
    size = {"width": 1200, "height": HEIGHTS.get(name, 680)}
    page = browser.new_page(viewport=size, device_scale_factor=SCALE, reduced_motion="reduce")
    page.goto(path.as_uri())
    page.locator(".graphview[data-state=ready]").wait_for()
    if name in BUTTONS:
        page.get_by_role("button", name=BUTTONS[name], exact=True).click()
    page.wait_for_timeout(1000)  # The camera and the panels settle.
    return page.screenshot()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        drawn = {
            name: figure(name, view, Path(folder)) for name, view in (views() | gallery()).items()
        }
        shown = pages()
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            drawn |= {
                name: screenshot(name, view, Path(folder), browser) for name, view in shown.items()
            }
    for name, picture in drawn.items():
        (IMAGES / f"{name}.png").write_bytes(picture)


if __name__ == "__main__":
    main()
