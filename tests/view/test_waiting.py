import gc
import signal
import threading
from types import SimpleNamespace

import pytest
from ipywidgets.widgets.widget import _instances
from support.front_end import connect
from support.networks import transformer

from graphview import GraphView, load
from graphview.readers.onnx.shapes import symbolic
from graphview.scene.levels import LevelWriter
from graphview.view.hosts import waiting
from graphview.view.sync import channel, feed


def interrupt_in(monkeypatch, owner, name):
    original = getattr(owner, name)

    def interrupted(*arguments, **options):
        signal.raise_signal(signal.SIGINT)
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, interrupted)


@pytest.fixture(autouse=True)
def keyboard():
    """A background job ignores the signal."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def shown(monkeypatch):
    lines, appeared = [], threading.Event()

    def publish(data, transient, update):
        lines.append((data["text/plain"], update))
        appeared.set()

    shell = SimpleNamespace(display_pub=SimpleNamespace(publish=publish))
    monkeypatch.setattr(waiting, "notebook_shell", lambda: shell)
    return lines, appeared


def test_long_work_names_its_stage_and_then_erases_it(monkeypatch, shown):
    lines, appeared = shown
    monkeypatch.setattr(waiting, "QUIET_SECONDS", 0)
    with waiting.Progress("Reading"):
        assert appeared.wait(30)
    assert lines[0][0].startswith("Reading…") and not lines[0][1]
    assert lines[-1] == ("", True)


def test_quick_work_shows_nothing(monkeypatch, shown):
    monkeypatch.setattr(waiting, "QUIET_SECONDS", 600)
    GraphView(transformer(1))
    assert shown[0] == []


@pytest.mark.parametrize("step", [(LevelWriter, "level"), (GraphView, "on_msg")])
def test_an_interrupted_constructor_leaves_no_widget(monkeypatch, step):
    before = set(_instances)
    interrupt_in(monkeypatch, *step)
    with pytest.raises(KeyboardInterrupt):
        GraphView(transformer(1))
    gc.collect()
    assert set(_instances) <= before
    assert gc.isenabled()


@pytest.mark.parametrize(
    "change",
    [lambda view: view.update(transformer(3)), lambda view: setattr(view, "plumbing", True)],
)
def test_an_interrupted_change_leaves_the_view_as_it_was(monkeypatch, change):
    view = GraphView(transformer(2))
    front = connect(view)
    before = (view.model, view.expanded, view.plumbing, front.scene)
    interrupt_in(monkeypatch, LevelWriter, "level")
    with pytest.raises(KeyboardInterrupt):
        change(view)
    assert (view.model, view.expanded, view.plumbing, front.scene) == before
    assert gc.isenabled()


def test_an_interrupt_while_sending_waits_for_the_whole_change(monkeypatch):
    view, newer = GraphView(transformer(2)), load(transformer(3))
    front = connect(view)
    interrupt_in(monkeypatch, channel, "diff")
    with pytest.raises(KeyboardInterrupt):
        view.update(newer)
    assert view.model is newer
    assert front.scene["summary"]["ops"] == len(newer.nodes())


def test_closing_stops_the_shape_pass_and_shapes_still_come_on_demand(monkeypatch):
    view = GraphView(transformer(2))
    model, steps = view.model, []
    with monkeypatch.context() as patch:
        patch.setattr(symbolic._Stretch, "step", lambda *_: (steps.append(1), view.close()))
        view._controller.finish()
    assert steps == [1]
    assert model.main.outputs[0].shape == ("batch", "tokens", 3)


def test_a_huge_model_gets_no_shape_pass_unasked(monkeypatch):
    steps = []
    monkeypatch.setattr(feed, "FINAL_SHAPES_NODES", 10)
    monkeypatch.setattr(symbolic._Stretch, "step", lambda *_: steps.append(1))
    front = connect(GraphView(transformer(2)))
    assert (steps, front.traits["_progress"]) == ([], "")
