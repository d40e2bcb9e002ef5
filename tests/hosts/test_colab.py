"""A simulation of Colab's page, and of a page that has saved state but no kernel."""

import pytest
from browser.models import stacked_layers, two_blocks
from nbconvert import HTMLExporter
from onnx import TensorProto, helper
from playwright.sync_api import expect

from graphview import GraphView
from hosts.frames import Colab, add_output, box, click
from hosts.saving import STAGED_VIEW, run_headless, saved_states, saved_views, staged_model

PLACES = """(boxes) => Object.fromEntries(boxes.map((box) => {
    const {x, y} = box.getBoundingClientRect();
    return [box.dataset.id, [Math.round(x), Math.round(y)]];
}))"""


@pytest.fixture(autouse=True)
def no_page_errors(page):
    errors = []
    page.on("pageerror", errors.append)
    yield
    assert errors == []


def tangle():
    """Three nodes that each feed three others, so that links must cross."""
    firsts, seconds = ["Relu", "Tanh", "Elu"], ["Sum", "Max", "Mean"]
    nodes = [helper.make_node(op, ["x"], [op]) for op in firsts]
    nodes += [helper.make_node(op, firsts, [op]) for op in seconds]
    x, *ends = (helper.make_tensor_value_info(n, TensorProto.FLOAT, [4]) for n in ["x", *seconds])
    return helper.make_model(helper.make_graph(nodes, "tangle", [x], ends))


def test_outputs_of_one_widget_each_follow_the_kernel(page):
    view = GraphView(two_blocks(), depth=0, height=500)
    colab = Colab(page, view)
    light, dark = colab.display(), colab.display(theme="dark")
    expect(light.locator(".graphview")).to_have_attribute("data-theme", "light")
    expect(dark.locator(".graphview")).to_have_attribute("data-theme", "dark")
    light.evaluate("document.documentElement.setAttribute('theme', 'dark')")
    expect(light.locator(".graphview")).to_have_attribute("data-theme", "dark")

    click(dark, "Softmax")
    colab.until(lambda: [node.name for node in view.selected_nodes] == ["/Softmax"])
    view.select("/decoder/act")
    colab.exchange()
    for frame in (light, dark):
        expect(box(frame, "Relu")).to_have_attribute("aria-selected", "true")
    # Only the kernel knows an operator's description.
    described = [frame.get_by_text("rectified linear function") for frame in (light, dark)]
    colab.until(lambda: all(text.count() for text in described))
    view.close()


def test_a_late_output_catches_up_from_state_alone(page):
    view = GraphView(stacked_layers(80), depth=0, height=500)
    colab = Colab(page, view)
    early = colab.display()
    view._controller.finish()
    for activation in ("Selu", "Celu", "Elu"):
        view.update(two_blocks(activation))
    view.select("/decoder/act")
    late = colab.display()
    for frame in (early, late):
        expect(box(frame, "Elu")).to_have_attribute("aria-selected", "true")
        expect(box(frame, "Softmax")).to_have_count(1)
    view.close()


def test_dot_gives_the_same_picture_where_workers_are_blocked(page):
    view = GraphView(tangle(), depth=1, height=500)
    colab = Colab(page, view)
    free, blocked = colab.display(), colab.display(workers=False)
    assert [frame.evaluate("ranWebAssembly") for frame in (free, blocked)] == [False, True]
    places = [frame.locator("[data-id]").evaluate_all(PLACES) for frame in (free, blocked)]
    assert places[0] == places[1]
    assert set(places[0]) == {shown.id for shown in view.boxes()}
    view.close()


def test_final_shapes_arrive_although_the_workers_messages_are_dropped(page):
    view = GraphView(staged_model(), depth=0, height=500)
    colab = Colab(page, view)
    frame = colab.display()
    click(frame, "Softmax")
    colab.until(lambda: "inputf32[B,8]" in frame.locator(".graphview").text_content())
    colab.until(lambda: not frame.locator(".gvp-status [role=status]").text_content())
    assert any("_snapshot" in message for message in colab.dropped)
    view.close()


def test_a_frame_that_started_too_late_hears_the_kernel(page):
    view = GraphView(two_blocks(), depth=0, height=500)
    colab = Colab(page, view)
    colab.frames.append(
        frame := add_output(page, view.model_id, colab.states, has_kernel=True, late=True)
    )
    # The user acts before the kernel has answered, and no echo will confirm it.
    click(frame, "Softmax")
    view.height = 450
    colab.lose_messages()
    colab.until(lambda: frame.locator(".graphview").bounding_box()["height"] == 450)
    expect(box(frame, "Softmax")).to_have_attribute("aria-selected", "true")
    view.update(two_blocks("Elu"))
    view.select("/decoder/act")
    colab.until(box(frame, "Elu").and_(frame.locator("[aria-selected=true]")).count)
    view.close()


def test_a_frame_that_cannot_follow_the_reference_gets_the_whole_front_end(page):
    view = GraphView(two_blocks(), depth=0, height=500)
    colab = Colab(page, view)
    del colab.states[view._front_end.model_id]
    click(colab.display(), "Softmax")
    colab.until(lambda: [node.name for node in view.selected_nodes] == ["/Softmax"])

    stranded = add_output(page, view.model_id, colab.states, has_kernel=False)
    expect(stranded.get_by_role("alert")).to_contain_text("its code was not saved")
    view.close()


def test_saved_state_is_explorable_after_the_first_view_was_closed(page):
    notebook = run_headless(f"{STAGED_VIEW}view", f"view.close(){STAGED_VIEW}view")
    states = saved_states(notebook)
    first, second = (state["_widget_id"] for state in saved_views(notebook))
    del states[first]  # nbclient keeps a closed widget, and other hosts do not.
    frame = add_output(page, second, states, has_kernel=False)
    expect(frame.locator(".graphview")).to_have_attribute("data-state", "ready")
    expect(box(frame, "Tanh")).to_have_count(0)
    search = frame.locator("input[type=search]")
    search.fill("layer.57/Tanh")
    search.press("Enter")
    expect(box(frame, "Tanh").and_(frame.locator("[aria-selected=true]"))).to_be_visible()
    expect(frame.locator("aside")).to_contain_text("/layer.57/Tanh")
    expect(frame.locator("aside")).to_contain_text("The kernel that made this view is gone")


def test_a_converted_notebook_shows_the_model_once(page):
    notebook = run_headless(f"{STAGED_VIEW}view")
    (state,), states = saved_views(notebook), saved_states(notebook)
    with_state, _ = HTMLExporter().from_notebook_node(notebook)
    del notebook.metadata["widgets"]
    without_state, _ = HTMLExporter().from_notebook_node(notebook)
    # Offline, no widget manager loads, so both show the picture.
    for html in (without_state, with_state):
        page.set_content(html)
        expect(page.locator(".jp-OutputArea :is(img, svg):visible")).to_have_count(1)

    picture = page.locator(".jp-OutputArea").evaluate("area => area.outerHTML")
    page.goto("about:blank")
    frame = add_output(page, state["_widget_id"], states, has_kernel=False, body=picture)
    expect(frame.locator(".graphview")).to_have_attribute("data-state", "ready")
    expect(frame.locator("img")).to_have_count(1)
    expect(frame.locator("img")).to_be_hidden()
