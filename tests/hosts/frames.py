"""A page that behaves as Colab is known to: each output is a sandboxed frame with its own model."""

import json
import threading
import time
from collections import deque
from pathlib import Path

from ipywidgets.embed import dependency_state
from playwright.sync_api import expect

MOUNT = Path(__file__).with_name("output_frame.js").read_text("utf-8")
ADD_FRAME = """(srcdoc) => new Promise((resolve) => {
    const frame = document.createElement("iframe");
    Object.assign(frame, {srcdoc, width: 1100, height: 540});
    frame.sandbox = "allow-scripts";
    frame.onload = () => resolve(frame);
    document.body.append(frame);
})"""
NO_WORKERS = """<meta http-equiv="Content-Security-Policy" content="worker-src 'none'">"""


def box(within, label):
    return within.locator(f'[data-id][aria-label^="{label},"]')


def click(within, label, count=1):
    expect(box(within, label).first).to_be_visible()
    expect(within.locator("[data-moving], [data-state=busy]")).to_have_count(0)
    box(within, label).first.locator(".gv-label").first.click(click_count=count, force=True)


def add_output(
    page, view_id, states, *, has_kernel, theme="light", workers=True, late=False, body=""
):
    """Adds a frame that shows one widget. `states` holds the models that it can find, by id."""
    html = f'<!doctype html><html theme="{theme}">{"" if workers else NO_WORKERS}<body>{body}'
    frame = page.evaluate_handle(ADD_FRAME, html).as_element().content_frame()
    frame.evaluate("(late) => { window.startsLate = late }", late)
    frame.evaluate(
        f"(json) => {{ const mount = {MOUNT} return mount(JSON.parse(json)) }}",
        json.dumps({"id": view_id, "states": states, "hasKernel": has_kernel}),
    )
    return frame


class Colab:
    """Carries messages between a real view and its outputs. As in ipywidgets 7, none is echoed.

    The test's own thread stands for a running cell. What another thread sends is dropped, as
    Colab seems to drop it while no cell runs.
    """

    def __init__(self, page, view):
        self.page, self.view = page, view
        self.frames = []
        self.dropped = []
        self._sent = deque()
        self._cell_thread = threading.current_thread()
        models = dependency_state(view, drop_defaults=False)
        self.states = json.loads(json.dumps({id: model["state"] for id, model in models.items()}))
        view._send = self._send

    def display(self, **options):
        """Adds an output, which has the state heard so far and none of the messages."""
        self.exchange()
        frame = add_output(self.page, self.view.model_id, self.states, has_kernel=True, **options)
        self.frames.append(frame)
        self.until(frame.locator(".graphview[data-state=ready]").count)
        return frame

    def exchange(self):
        state = self.states[self.view.model_id]
        for frame in self.frames:
            for message in json.loads(frame.evaluate("JSON.stringify(outbox.splice(0))")):
                state.update(message.get("state", {}))
                self.view._handle_msg({"content": {"data": message}, "buffers": []})
        while self._sent:
            message = self._sent.popleft()
            state.update(json.loads(message).get("state", {}))
            for frame in self.frames:
                frame.evaluate("(json) => hear(JSON.parse(json))", message)

    def lose_messages(self):
        """Drops what the kernel has sent since the last exchange."""
        self._sent.clear()

    def until(self, holds):
        deadline = time.monotonic() + 60
        while not holds():
            assert time.monotonic() < deadline, "The condition never held."
            self.exchange()
            self.page.wait_for_timeout(30)

    def _send(self, message, buffers=None):
        is_in_cell = threading.current_thread() is self._cell_thread
        (self._sent if is_in_cell else self.dropped).append(json.dumps(message))
