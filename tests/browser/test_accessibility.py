"""Every panel and bar, in both themes and at both widths: axe-core, room and the Tab order."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.faulty_models import ramp, rooted
from support.front_end import connect
from support.networks import transformer

from browser.browsers import SYSTEM_THEMES
from graphview import GraphView
from graphview.view.hosts.front_end import FRONT_END

AXE = Path(__file__).parents[2] / "js" / "node_modules" / "axe-core" / "axe.min.js"
LOOKS = [(width, theme) for width in (600, 1400) for theme in SYSTEM_THEMES[::-1]]
HEIGHT = 560
PAGE = "<!doctype html><html lang=en><title>A notebook</title><body style='margin:0'><main></main>"
# The least that anywidget provides, with requests passed on to Python.
HOST = """async (code) => {
  const url = URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
  const { default: create } = await import(url);
  let stops = [];
  window.show = (json) => {
    for (const stop of stops) stop();
    const traits = JSON.parse(json), handlers = {}, widget = create();
    const model = {
      get: (name) => traits[name],
      set(name, value) { traits[name] = value; handlers[`change:${name}`]?.(); },
      on(event, handler) { handlers[event] = handler; },
      off(event) { delete handlers[event]; },
      save_changes() {},
      send: async ({ id, request }) => {
        const reply = JSON.parse(await window.ask(request));
        handlers["msg:custom"]?.({ ...reply, id });
      },
    };
    const el = document.querySelector("main");
    stops = [widget.initialize({ model }), widget.render({ model, el })].reverse();
  };
}"""
AUDIT = """async () => {
  const { violations } = await axe.run(".graphview", { resultTypes: ["violations"] });
  return violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 160)} ${failureSummary}`));
}"""
FOCUSED = """() => {
  const element = document.activeElement;
  // Firefox keeps the last element active when the focus goes on to its own toolbar.
  if (element === window.lastFocused) return null;
  window.lastFocused = element;
  return element.closest(".graphview") && (element.ariaLabel ?? element.textContent);
}"""


class Screen:
    """One page that shows one view after another."""

    def __init__(self, page):
        self.page, self.front = page, None
        page.set_content(PAGE)
        page.add_script_tag(path=AXE)
        page.expose_function("ask", lambda request: json.dumps(self.front.ask(**request)))
        page.evaluate(HOST, FRONT_END)

    def show(self, view):
        view.height = HEIGHT
        self.front = connect(view)
        self.look(*LOOKS[-1])
        self.page.evaluate("json => show(json)", json.dumps({**view.get_state(), "_esm": None}))
        self.settle()

    def look(self, width, theme):
        self.page.set_viewport_size({"width": width, "height": HEIGHT})
        self.page.emulate_media(color_scheme=theme, reduced_motion="reduce")

    def settle(self):
        self.page.evaluate(
            "new Promise(r => requestAnimationFrame(() => requestAnimationFrame(r)))"
        )
        self.page.wait_for_selector(".graphview[data-state=ready]")

    def press(self, name):
        self.page.get_by_role("button", name=name).click()


@pytest.fixture(scope="module")
def screen(lab):
    with lab.page.context.browser.new_context(offline=True) as context:
        yield Screen(context.new_page())


def inspector_and_search(screen):
    view = GraphView(transformer(2), depth=0)
    operator = view.model.find(op="MatMul")[0]
    view.select(operator)
    view.trace(operator, "downstream")
    view.note(operator, "Projects **each** token.")
    screen.show(view)
    screen.press("Show statistics")
    expect(screen.page.locator(".gvp-histogram")).to_be_visible()
    screen.page.get_by_label("Search the model").fill("softmax")
    # In each layer, the operator and the block whose title is its formula.
    expect(screen.page.get_by_role("option")).to_have_count(4)


def heaviest_blocks_and_menu(screen):
    view = GraphView(transformer(2), depth=1)
    view.color_by("flops", dims={"batch": 1, "tokens": 16})
    screen.show(view)
    screen.press("Heaviest")
    screen.press("More actions")


def legend_and_memory(screen):
    view = GraphView(transformer(2), depth=1)
    view.color_by("parameters")
    view.show_memory(dims={"batch": 1, "tokens": 16})
    screen.show(view)


def heat_map(screen):
    view = GraphView(rooted(), depth=0)
    view.run(ramp(negative_at=(1, 2, 0, 3)))
    screen.show(view)
    expect(screen.page.locator(".gvp-heat canvas")).to_be_visible()


def changes_and_colours(screen):
    view = GraphView({"narrow": transformer(2), "wide": transformer(2, widths={1: 32})})
    view.version = 1
    screen.show(view)
    screen.press("Colour")


def edit_mode(screen):
    view = GraphView(transformer(1), depth=0)
    view.select(view.model.find(op="Transpose")[0])
    view._editing = True
    screen.show(view)
    expect(screen.page.get_by_role("button", name="Mark as output")).to_be_attached()


def every_bar(screen):
    view = GraphView({"narrow": transformer(1), "wide": transformer(1, widths={0: 32})}, depth=0)
    view.version = 1
    view.run(dims={"batch": 1, "tokens": 4})
    view.show_memory(dims={"batch": 1, "tokens": 4})
    view.tour([(None, "The **whole** model."), ("head", "One score for each class.")])
    view.select("head")
    screen.show(view)


STATES = [
    inspector_and_search,
    heaviest_blocks_and_menu,
    legend_and_memory,
    heat_map,
    changes_and_colours,
    edit_mode,
    every_bar,
]


@pytest.mark.parametrize("arrange", STATES)
def test_axe_finds_nothing_and_the_picture_keeps_its_room(screen, arrange):
    arrange(screen)
    for width, theme in LOOKS:
        screen.look(width, theme)
        screen.settle()
        expect(screen.page.locator(".graphview")).to_have_attribute("data-theme", theme)
        assert screen.page.evaluate(AUDIT) == [], (width, theme)
        picture = screen.page.locator(".gvp-picture").bounding_box()
        assert picture["height"] > HEIGHT / 3, width
        assert picture["width"] > width / 2, width


def tab_stops(page):
    page.locator(".gvp-crumb").first.focus()
    stops = []
    while len(stops) < 100 and (name := page.evaluate(FOCUSED)) is not None:
        stops.append(name)
        page.keyboard.press("Tab")
    return stops


@pytest.mark.parametrize("width", [600, 1400])
def test_tab_goes_from_the_top_to_the_bottom(screen, width):
    every_bar(screen)
    screen.look(width, "light")
    screen.settle()
    expect(screen.page.locator(".gvp-heat canvas")).to_be_attached()
    expected = [
        *["main", "Linear 8 → 3 head", "Search the model"],
        *["Facts", "Colour: kind", "All ops", "Fit", "More actions"],
        *["Changes", "Previous change", "Next change", "Details"],
        *["Model graph", "Close the panel", "Contents", "Open", "Tensor", "Upstream", "Downstream"],
        *["Go to peak", "Hide", "Step. Enter selects its operator"],
        *["Version", "Play", "Previous version", "Next version"],
        *["Previous step", "Next step", "Close the tour", "Height of the view"],
    ]
    assert [name for name in tab_stops(screen.page) if name in expected] == expected
