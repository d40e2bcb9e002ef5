"""The picture that JupyterLab shows when it cannot show the widget, and only then."""

import re

import nbformat
from playwright.sync_api import expect

from browser.jupyterlab import PANEL
from browser.test_widget import SETUP

PICTURE = ".jp-OutputArea img:visible"
BOXED = f"{SETUP}import ipywidgets\nipywidgets.VBox([ipywidgets.Label('A'), ipywidgets.HBox([v])])"

# Notes, at every frame, how tall the last cell's outputs are and whether a picture can be seen.
WATCH = """() => {
    window.heights = new Set();
    window.sawBoth = false;
    const look = () => {
        const area = [...document.querySelectorAll(".jp-OutputArea")].at(-1);
        if (area?.offsetHeight > 100) heights.add(area.offsetHeight);
        const seen = (selector) => area?.querySelector(selector)?.checkVisibility();
        sawBoth ||= Boolean(seen("img") && seen(".graphview"));
        requestAnimationFrame(look);
    };
    look();
}"""


def restart_and_reload(lab, notebook):
    lab.page.evaluate(f"{PANEL}.sessionContext.restartKernel()")
    notebook.reload()


def assert_picture_shows(lab):
    picture = lab.page.locator(PICTURE)
    expect(picture).to_have_count(1)
    expect(picture).to_be_in_viewport(ratio=0.99)
    assert picture.evaluate("image => image.decode().then(() => image.naturalHeight)") > 100
    # Firefox does not pass that error's text on, only the script that logged it.
    expected = r"widget model not found|^Error \(.*/jupyterlab-manager/"
    lab.errors[:] = [error for error in lab.errors if not re.search(expected, error)]


def assert_only_the_view_showed(lab, notebook):
    notebook.ready(lab.page.locator(".graphview"))
    expect(lab.page.locator(PICTURE)).to_have_count(0)
    assert not lab.page.evaluate("sawBoth")
    assert len(lab.page.evaluate("[...heights]")) == 1


def test_a_live_view_shows_once_and_never_moves_the_page(lab, notebook):
    lab.page.evaluate(WATCH)
    notebook.cell(f"{SETUP}v")
    assert_only_the_view_showed(lab, notebook)
    lab.page.evaluate(f"{PANEL}.context.save()")
    lab.page.reload()
    lab.page.evaluate(WATCH)
    notebook.open()
    assert_only_the_view_showed(lab, notebook)


def test_the_picture_shows_after_a_restart_and_in_an_untrusted_notebook(lab, notebook):
    notebook.show(f"{SETUP}v")
    restart_and_reload(lab, notebook)
    expect(lab.page.get_by_text("model not found")).to_be_visible()
    assert_picture_shows(lab)

    # A change that JupyterLab did not make voids the notebook's signature.
    path = lab.folder / notebook.name
    saved = nbformat.read(path, as_version=4)
    saved.cells[-1].source += " "
    nbformat.write(saved, path)
    lab.page.reload()
    notebook.open()
    assert not lab.page.evaluate(f"[...{PANEL}.model.cells].at(-1).trusted")
    assert_picture_shows(lab)


def test_a_view_in_a_box_leaves_a_picture(lab, notebook):
    notebook.show(BOXED)
    expect(lab.page.locator(PICTURE)).to_have_count(0)
    restart_and_reload(lab, notebook)
    expect(lab.page.get_by_text("model not found")).to_be_visible()
    assert_picture_shows(lab)
