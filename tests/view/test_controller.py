"""The controller and its worker, with real threads and, where it can be, without a widget."""

import threading
from contextlib import contextmanager

import pytest
from support.front_end import FrontEnd, comparable, connect, scene_from
from support.networks import transformer
from support.sample_models import scoped_chain, two_blocks

from graphview import GraphView
from graphview.scene.levels import LevelWriter
from graphview.scene.scene import Options
from graphview.view import controller
from graphview.view.sync.worker import Worker
from graphview.view.viewer import Viewer

PATIENCE = 60


class PlainSink:
    """Traits in a dict. `idle` is set whenever a change leaves no work pending."""

    def __init__(self):
        blank = GraphView(two_blocks())
        self.traits = {**blank.get_state(), "_log": [], "_batch": None}
        self.idle = threading.Event()
        blank.close()

    @contextmanager
    def together(self):
        yield
        (self.idle.clear if self.traits["_progress"] else self.idle.set)()

    def resend(self, *names):
        pass


@pytest.fixture(autouse=True)
def no_head_start(monkeypatch):
    monkeypatch.setattr(controller, "HEAD_START_SECONDS", 0)


def test_a_job_that_arrives_as_the_thread_ends_still_runs():
    threads, done = [], threading.Semaphore(0)

    def start(work):
        threads.append(threading.Thread(target=work))
        threads[-1].start()

    worker = Worker(start)
    for _ in range(500):
        worker.schedule(done.release)
        assert done.acquire(timeout=PATIENCE)
    for thread in threads:
        thread.join(PATIENCE)
        assert not thread.is_alive()


def test_the_worker_sends_the_final_shapes_of_whatever_was_shown_last():
    sink = PlainSink()
    viewer = Viewer(sink, scoped_chain(30, 20), Options())
    viewer.controller.start()
    for layers in (1, 3, 2):
        viewer.versioning.update(transformer(layers))
    assert sink.idle.wait(PATIENCE)
    with viewer.controller.exclusively():
        assert comparable(scene_from(sink.traits)) == comparable(
            connect(GraphView(transformer(2))).scene
        )
    viewer.controller.close()


@pytest.mark.parametrize(
    "change",
    [
        lambda view: view.select("/head/Div"),
        lambda view: view.reveal("/head/Div"),
        lambda view: view.trace("/head/Div", "upstream"),
        lambda view: setattr(view, "direction", "up"),
    ],
)
def test_a_change_made_while_another_thread_sends_arrives_whole(change):
    view = GraphView(two_blocks(), depth=0)
    front, before = FrontEnd(view), view.get_state()
    hear, sending, changed = view._send, threading.Event(), threading.Event()

    def hear_slowly(message, buffers=None):
        if not sending.is_set():
            sending.set()
            changed.wait(0.2)  # Without the lock, the change would be made here, and forgotten.
        hear(message, buffers)

    view._send = hear_slowly
    other = threading.Thread(target=view.highlight, args=["head"])
    other.start()
    assert sending.wait(PATIENCE)
    change(view)
    changed.set()
    other.join()
    assert view.get_state() != before
    assert front.traits == FrontEnd(view).traits


def test_an_observer_can_export_while_the_worker_is_busy():
    view = GraphView(scoped_chain(60, 20))
    view._controller.start()
    sources = []
    view.observe(lambda _: sources.append(view.to_dot().source), "selection")
    FrontEnd(view).write(selection=[view.boxes()[1].id])
    assert len(sources) == 1
    assert view._progress == ""
    view.close()


def test_a_stage_that_fails_leaves_the_picture_and_ends_the_wait(monkeypatch, caplog):
    view = GraphView(scoped_chain(60, 20))
    front = FrontEnd(view)
    before = front.scene
    monkeypatch.setattr(LevelWriter, "level", lambda *_: 1 / 0)
    view._controller.finish()
    assert (front.scene, front.traits["_progress"]) == (before, "")
    assert "Could not send the rest" in caplog.text
