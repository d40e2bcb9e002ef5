"""What a user does with a view in JupyterLab."""

import pytest
from playwright.sync_api import expect

SETUP = """
from browser.models import two_blocks
from graphview import GraphView
v = GraphView(two_blocks(), depth=0, height=400)
"""
SELECTED = "[node.name for node in v.selected_nodes]"
OPEN = "[box.label for box in v.boxes() if box.is_open]"


@pytest.fixture
def view(notebook):
    return notebook.show(f"{SETUP}v")


def box(view, label):
    return view.locator(f'[data-id][aria-label^="{label},"]')


def title(view, label):
    return box(view, label).locator(".gv-label")


def click(view, label, count=1):
    title(view, label).click(click_count=count, force=True)


def drawn_ids(view):
    return sorted(view.locator("[data-id]").evaluate_all("all => all.map(e => e.dataset.id)"))


def place(view, label):
    """Where a box's label is within the view, and its size."""
    inner, outer = title(view, label).bounding_box(), view.bounding_box()
    return [inner["x"] - outer["x"], inner["y"] - outer["y"], inner["width"]]


def test_draws_what_python_lists_in_both_themes(lab, notebook, view):
    assert drawn_ids(view) == notebook.value("sorted(box.id for box in v.boxes())")
    expect(view).to_contain_text("×24")
    expect(view).to_have_attribute("data-theme", "light")
    lab.set_theme("dark")
    expect(view).to_have_attribute("data-theme", "dark")
    lab.set_theme("light")


def test_groups_open_from_both_sides(notebook, view):
    expect(box(view, "Tanh")).to_have_count(0)
    click(view, "encoder", 2)
    expect(box(view, "Tanh")).to_be_visible()
    notebook.wait_for(OPEN, ["encoder"])
    notebook.run("v.collapse('encoder'); v.expand('decoder')")
    expect(box(view, "encoder")).to_have_attribute("aria-expanded", "false")
    expect(box(view, "decoder")).to_have_attribute("aria-expanded", "true")


def test_selection_goes_both_ways(notebook, view):
    click(view, "Softmax")
    notebook.wait_for(SELECTED, ["/Softmax"])
    notebook.run("v.select('/encoder/act')")
    expect(box(view, "Tanh")).to_have_attribute("aria-selected", "true")
    expect(view.locator("[data-id][aria-selected=true]")).to_have_count(1)


def test_search_reveals_a_hit_and_the_inspector_asks_the_kernel(notebook, view):
    search = view.locator("input[type=search]")
    search.fill("relu")
    search.press("Enter")
    expect(box(view, "Relu")).to_have_attribute("aria-selected", "true")
    notebook.wait_for(SELECTED, ["/decoder/act"])
    expect(view.locator("aside")).to_contain_text("rectified linear function")


def test_update_keeps_camera_open_groups_and_selection(notebook, view):
    notebook.run("v.select('/decoder/MatMul')")
    expect(box(view, "MatMul")).to_have_attribute("aria-selected", "true")
    notebook.ready(view)
    fitted = place(view, "MatMul")
    view.get_by_role("tree").press("+")
    notebook.ready(view)
    zoomed = place(view, "MatMul")
    assert zoomed[2] > fitted[2]

    notebook.run("v.update(two_blocks('Elu'))")
    expect(box(view, "Elu")).to_have_count(1)
    notebook.ready(view)
    expect(box(view, "Relu")).to_have_count(0)
    expect(box(view, "MatMul")).to_have_attribute("aria-selected", "true")
    assert place(view, "MatMul") == pytest.approx(zoomed, abs=2)
    assert notebook.value(OPEN) == ["decoder"]


def test_reload_shows_the_latest_state(notebook, view):
    notebook.run("v.update(two_blocks('Elu')); v.update(two_blocks('Sigmoid'))")
    click(view, "decoder", 2)
    notebook.wait_for(OPEN, ["decoder"])
    notebook.reload()
    notebook.ready(view)
    click(view, "Sigmoid")
    notebook.wait_for(SELECTED, ["/decoder/act"])


def test_two_views_share_state_but_not_the_camera(notebook, view):
    second = notebook.show("v")
    click(second, "encoder", 2)
    expect(box(view, "encoder")).to_have_attribute("aria-expanded", "true")
    notebook.ready(view)
    before = place(view, "encoder")
    second.get_by_role("tree").press("+")
    notebook.ready(second)
    assert place(view, "encoder") == pytest.approx(before, abs=1)


def test_browsing_works_while_the_kernel_is_busy(lab, notebook, view):
    release = lab.folder / "release"
    notebook.start_cell(
        "import os, time\nprint('train' + 'ing', flush=True)\n"
        "while not os.path.exists('release'): time.sleep(0.02)"
    )
    try:
        expect(lab.page.get_by_text("training")).to_be_visible()
        notebook.ready(view)
        click(view, "encoder", 2)
        for label in ["MatMul", "Tanh"]:
            notebook.ready(view)
            click(view, label)
            expect(box(view, label)).to_have_attribute("aria-selected", "true")
        view.evaluate(
            """(root) => {
                window.jumps = 0;
                const attributeFilter = ["aria-selected", "aria-expanded"];
                new MutationObserver((changes) => {
                    window.jumps += changes.filter((change) => change.target.dataset.id).length;
                }).observe(root, {subtree: true, attributeFilter});
            }"""
        )
    finally:
        release.touch()
    notebook.wait_for(SELECTED, ["/encoder/act"])
    assert notebook.value(OPEN) == ["encoder"]
    notebook.ready(view)
    assert lab.page.evaluate("window.jumps") == 0


@pytest.mark.parametrize("afterwards", ["v.update(two_blocks('Sigmoid'))", ""])
def test_a_lost_message_is_made_up_for(notebook, view, afterwards):
    click(view, "decoder", 2)
    notebook.wait_for(OPEN, ["decoder"])
    notebook.run(
        "from unittest.mock import patch\n"
        "with patch.object(v.comm, 'send') as lost: v.update(two_blocks('Elu'))\n"
        f"assert lost.called\n{afterwards}"
    )
    expect(box(view, "Sigmoid" if afterwards else "Elu")).to_have_count(1)
    expect(box(view, "Relu")).to_have_count(0)


def test_close_frees_the_page_and_the_model(lab, notebook):
    with lab.page.expect_worker() as started:
        view = notebook.show(f"{SETUP}display(v)")
    with started.value.expect_event("close"):
        notebook.run("import gc, weakref; alive = weakref.ref(v.model); v.close()")
    expect(view).to_have_count(0)
    notebook.wait_for("(gc.collect(), alive() is None)[1]", True)


def test_unreadable_state_shows_a_message(notebook):
    cell = notebook.cell(f"{SETUP}v._snapshot = {{'rev': 99, 'data': 'AAAA'}}\nv")
    expect(cell.locator(".graphview[data-state=error]")).to_contain_text("could not be read")


def test_a_view_that_cannot_start_shows_a_message(lab, notebook):
    notebook.run(
        f"{SETUP}class Broken(GraphView):\n"
        "    def get_state(self, **options):\n"
        "        return super().get_state(**options) | {'_snapshot': None}"
    )
    cell = notebook.cell("Broken(two_blocks())")
    expect(cell.locator(".graphview[data-state=error]")).to_contain_text("could not start")
    assert len(lab.errors) == 1
    lab.errors.clear()
