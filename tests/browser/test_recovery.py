"""A view in JupyterLab when the page is slow, or the kernel is busy or gone."""

import contextlib

import pytest
from playwright.sync_api import expect

from browser.browsers import IS_FIREFOX
from browser.jupyterlab import PANEL
from browser.test_widget import SELECTED, SETUP, box, click

GONE = "The kernel that made this view is gone. Run the cell again."
TOO_LATE = "[anywidget] Failed to initialize model."

# Holds back the next module that anywidget imports, so that none of the loader runs in time.
STALL_NEXT_IMPORT = """() => {
    const {createObjectURL} = URL;
    URL.createObjectURL = (blob) => {
        URL.createObjectURL = createObjectURL;
        const wait = "await new Promise((go) => { globalThis.letLoaderRun = go });";
        return createObjectURL(new Blob([wait, blob], {type: blob.type}));
    };
}"""


@contextlib.contextmanager
def throttled(page, rate):
    devtools = page.context.new_cdp_session(page)
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": rate})
    try:
        yield
    finally:
        devtools.send("Emulation.setCPUThrottlingRate", {"rate": 1})
        devtools.detach()


def forgive_late_start(lab):
    """anywidget logs its own error, which a widget cannot prevent."""
    lab.errors[:] = [error for error in lab.errors if TOO_LATE not in error]


def assert_hears_python(notebook, view):
    notebook.run("v.note('/Softmax', 'Heard at last')")
    view.get_by_role("button", name="Fit").click()
    expect(view).to_contain_text("1 note")
    click(notebook.ready(view), "Softmax")
    notebook.wait_for(SELECTED, ["/Softmax"])
    expect(view.locator("aside")).to_contain_text("normalized exponential")


def export_svg(view):
    view.get_by_role("button", name="More").click()
    view.get_by_role("menuitem", name="Export as SVG").click()


@pytest.mark.skipif(IS_FIREFOX, reason="Only Chromium can be throttled.")
def test_a_throttled_page_hears_python(lab, notebook):
    notebook.run(SETUP.replace("v = ", "make = lambda: "))
    with throttled(lab.page, 20):
        view = notebook.cell("v = make(); v").locator(".graphview")
        view.wait_for()
    assert_hears_python(notebook, notebook.ready(view))
    forgive_late_start(lab)


def test_a_view_that_starts_after_the_limit_catches_up_and_hears_python(lab, notebook):
    lab.page.evaluate(STALL_NEXT_IMPORT)
    changes = "v.update(two_blocks('Elu')); v.select('/decoder/act')"
    # JupyterLab takes messages in order, so the cell ends after anywidget has dropped those.
    cell = notebook.cell(f"{SETUP}display(v); {changes}")
    lab.page.evaluate("letLoaderRun()")
    view = cell.locator(".graphview")
    expect(box(view, "Elu")).to_have_attribute("aria-selected", "true")
    assert_hears_python(notebook, view)
    forgive_late_start(lab)


def test_twelve_views_hear_python_after_a_reload(lab, notebook):
    notebook.run(f"{SETUP}views = [GraphView(two_blocks(), height=200) for _ in range(12)]")
    views = notebook.cell("display(*views)").locator(".graphview")
    notebook.reload()
    expect(views).to_have_count(12)
    notebook.run("for view in views: view.height = 210")
    for view in views.all():
        expect(view).to_have_css("height", "210px")
    forgive_late_start(lab)


@pytest.mark.parametrize(
    "ending",
    [
        f"{PANEL}.sessionContext.restartKernel()",
        f"{PANEL}.sessionContext.shutdown()",
        # As another page would: this one is not told.
        f"""fetch(
            `/api/kernels/${{{PANEL}.sessionContext.session.kernel.id}}/restart`,
            {{method: "POST", headers: {{
                Authorization: `token ${{jupyterapp.serviceManager.serverSettings.token}}`}}}}
        ).then(() => null)""",
    ],
    ids=["restart", "shutdown", "restart from elsewhere"],
)
def test_requests_say_that_the_kernel_is_gone(lab, notebook, ending):
    view = notebook.show(f"{SETUP}v")
    lab.page.evaluate(ending)
    export_svg(view)
    expect(view.get_by_role("alert")).to_contain_text(f"Could not export two_blocks.svg. {GONE}")
    click(view, "Softmax")
    expect(view.locator("aside")).to_contain_text(GONE)


def test_export_waits_for_a_busy_kernel_and_says_so(lab, notebook):
    view = notebook.show(f"{SETUP}v")
    notebook.start_cell("import os, time\nwhile not os.path.exists('idle'): time.sleep(0.02)")
    with lab.download():
        try:
            export_svg(notebook.ready(view))
            expect(view.get_by_role("alert")).to_contain_text("… The kernel is busy.")
        finally:
            (lab.folder / "idle").touch()
    expect(view.get_by_role("alert")).to_have_count(0)
