"""Gradients and a watched loop in JupyterLab."""

from playwright.sync_api import expect

SETUP = """
import os, time, torch
from graphview import GraphView
from support.training import Between, batch
x, loss = batch()
"""
LOOP = """
optimizer = torch.optim.SGD(model.parameters(), 0.05)
with v.watch() as history:
    while not os.path.exists("enough"):
        optimizer.zero_grad()
        loss(model(x)).backward()
        optimizer.step()
        time.sleep(0.01)
"""


def test_a_loop_streams_while_its_cell_runs_and_a_cut_is_shown(lab, notebook):
    view = notebook.show(f"{SETUP}model = Between()\nv = GraphView(model, inputs=x)\nv")
    notebook.start_cell(LOOP)
    try:
        bar, slider = view.get_by_label("Training", exact=True), view.get_by_label("Training step")
        lab.page.wait_for_function("(slider) => slider.max > 20", arg=slider.element_handle())
        expect(view.get_by_role("img", name="Loss, from")).to_be_visible()
        # The kernel is busy, so the page colours the first step by itself.
        slider.fill("0")
        expect(bar).to_contain_text("Step 0 of")
        shown = view.locator("[data-id]", has_text="head").locator(".gv-amount").text_content()
    finally:
        (lab.folder / "enough").touch()
    assert float(shown) == notebook.value("float(f'{history.gradient_norm(\"head\")[0]:.2g}')")
    expect(view.get_by_label("Run", exact=True)).to_contain_text("Gradients stayed finite")

    notebook.run("model.function = torch.detach; v.run(x, loss=loss)")
    expect(bar).to_have_count(0)
    expect(view.locator("[data-id]", has_text="cuts the path")).to_contain_text("detach")
    view.locator("[data-id]", has_text="head").click()
    view.get_by_label("Tensor").select_option("gradient of head.weight")
    expect(view.get_by_label("Inspector")).to_contain_text("elements24")
