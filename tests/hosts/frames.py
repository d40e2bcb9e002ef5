"""A page that behaves as Colab is known to: each output is a sandboxed frame with its own model."""

import json
import time
from collections import deque
from pathlib import Path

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


def add_output(page, state, *, theme="light", workers=True):
    html = f'<!doctype html><html theme="{theme}">{"" if workers else NO_WORKERS}<body>'
    frame = page.evaluate_handle(ADD_FRAME, html).as_element().content_frame()
    frame.evaluate(
        f"(json) => {{ const mount = {MOUNT} return mount(JSON.parse(json)) }}", json.dumps(state)
    )
    expect(frame.locator(".graphview")).to_have_attribute("data-state", "ready")
    return frame


class Colab:
    """Carries messages between a real view and its outputs. As in ipywidgets 7, none is echoed."""

    def __init__(self, page, view):
        self.page, self.view = page, view
        self.frames = []
        self._sent = deque()
        view._send = lambda message, buffers=None: self._sent.append(json.dumps(message))

    def display(self, **options):
        """A new output. It has the current state, and none of the messages sent before."""
        self.exchange()
        self.frames.append(add_output(self.page, self.view.get_state(), **options))
        return self.frames[-1]

    def exchange(self):
        for frame in self.frames:
            for message in json.loads(frame.evaluate("JSON.stringify(outbox.splice(0))")):
                self.view._handle_msg({"content": {"data": message}, "buffers": []})
        while self._sent:
            message = self._sent.popleft()
            for frame in self.frames:
                frame.evaluate("(json) => hear(JSON.parse(json))", message)

    def until(self, holds):
        deadline = time.monotonic() + 30
        while not holds():
            assert time.monotonic() < deadline, "The condition never held."
            self.exchange()
            self.page.wait_for_timeout(30)
