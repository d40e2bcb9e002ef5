"""What a user waits for in JupyterLab: the first picture, opening a group, and panning."""

import contextlib
import tempfile
from collections import defaultdict
from itertools import pairwise
from statistics import median, quantiles

from browser.jupyterlab import open_lab

from .peers import seconds_to_draw
from .report import Row, at_most

GROUPS_OPENED = 25

WATCH_FOR_PICTURE = """(count) => {
    window.drawnAt = new Promise((done) => {
        const observer = new MutationObserver(() => {
            const view = document.querySelectorAll(".graphview")[count];
            if (view?.dataset.state !== "ready" || !view.querySelector("[data-id]")) return;
            observer.disconnect();
            requestAnimationFrame(() => requestAnimationFrame(() => done(Date.now() / 1000)));
        });
        observer.observe(document.body, {subtree: true, childList: true, attributes: true});
    });
}"""

OPEN_A_GROUP = """async (view, turn) => {
    const closed = view.querySelectorAll("[data-id][aria-expanded=false]");
    if (!closed.length) return null;
    const box = closed[(turn * 7) % closed.length];
    const opened = `[data-id="${CSS.escape(box.dataset.id)}"][aria-expanded=true]`;
    const frame = () => new Promise(requestAnimationFrame);
    const start = performance.now();
    box.dispatchEvent(new MouseEvent("dblclick", {bubbles: true}));
    while (!view.querySelector(opened)) {
        if (performance.now() - start > 10000) throw new Error(`${box.dataset.id} did not open`);
        await frame();
    }
    await frame();
    return performance.now() - start;
}"""

RECORD_FRAMES = """() => {
    const times = (window.frameTimes = []);
    const note = (time) => window.frameTimes === times && times.push(time)
        && requestAnimationFrame(note);
    requestAnimationFrame(note);
}"""


@contextlib.contextmanager
def _lab():
    with tempfile.TemporaryDirectory() as folder, open_lab(folder) as lab:
        yield lab


@contextlib.contextmanager
def _shown(lab, path):
    """Yields a notebook, its view of the model, and the seconds that the view took to appear.

    The kernel and the page are both new, so neither has loaded anything for an earlier view.
    """
    with lab.notebook() as notebook:
        notebook.reload()
        notebook.cell("import time; from graphview import GraphView")
        yield notebook, *_show(notebook, path)


def _show(notebook, path):
    """Displays the model as `v` in a new cell. Returns the view and the seconds that took."""
    page = notebook.page
    page.wait_for_timeout(500)
    page.evaluate(WATCH_FOR_PICTURE, page.locator(".graphview").count())
    cell = notebook.cell(f"called = time.time(); v = GraphView({str(path)!r}); display(v)")
    drawn = page.evaluate("window.drawnAt")
    return cell.locator(".graphview"), drawn - notebook.value("called")


def _finish(notebook):
    """Waits until the kernel has sent all of `v`, so that it does not work in the background."""
    # The last step, which packs the whole scene anew, ends by announcing the newest revision.
    while notebook.value("v._progress or v._latest < (v._batch or v._snapshot)['rev']"):
        notebook.page.wait_for_timeout(200)


def first_picture(options):
    firsts, seconds = defaultdict(list), defaultdict(list)
    with _lab() as lab:
        for sample in options.samples * options.pictures:
            with _shown(lab, sample.path) as (notebook, _, first):
                firsts[sample].append(first)
                _finish(notebook)
                seconds[sample].append(_show(notebook, sample.path)[1])
    for sample in options.samples:
        first, second = median(firsts[sample]), median(seconds[sample])
        yield _against_peers(sample, first, options.peers)
        result = f"{second / first:.2f}× ({second:.2f} s; first {first:.2f} s)"
        yield Row(f"{sample.name}: second view against first", result, "< 1×", second < first)


def _against_peers(sample, seconds, peers):
    measure = f"{sample.name}: first picture"
    if not peers:
        return Row(measure, f"{seconds:.2f} s")
    netron, explorer = (
        seconds_to_draw(viewer, sample.path, peers) for viewer in ("netron", "explorer")
    )
    speedup = min(netron, explorer) / seconds
    times = f"{seconds:.2f} s; Netron {netron:.1f} s, Model Explorer {explorer:.1f} s"
    target = f"≥ {sample.speedup}× faster"
    return Row(measure, f"{speedup:.1f}× ({times})", target, speedup >= sample.speedup)


def interaction(options):
    with _lab() as lab:
        for sample in options.samples:
            with _shown(lab, sample.path) as (notebook, view, _):
                _finish(notebook)
                times = list(_opening_times(notebook, view))
                yield at_most(f"{sample.name}: opening a group, median", median(times), 100, " ms")
                yield at_most(f"{sample.name}: opening a group, worst", max(times), 250, " ms")
                notebook.run("v.expand_all()")
                gaps = _frame_gaps(lab.page, notebook.ready(view))
                measure = f"{sample.name}: panning all open, 95th percentile frame"
                slow = quantiles(gaps, n=20)[-1]
                yield at_most(measure, slow, 34, " ms", detail=f"median {median(gaps):.0f} ms")


def _opening_times(notebook, view):
    for turn in range(GROUPS_OPENED):
        milliseconds = notebook.ready(view).evaluate(OPEN_A_GROUP, turn)
        if milliseconds is None:
            return
        yield milliseconds


def _frame_gaps(page, view):
    area = view.get_by_role("tree").bounding_box()
    x, y = area["x"] + area["width"] / 2, area["y"] + area["height"] * 0.8
    page.mouse.move(x, y)
    page.mouse.down()
    page.evaluate(RECORD_FRAMES)
    for end in (y - area["height"] * 0.6, y):
        page.mouse.move(x, end, steps=45)
    times = page.evaluate("window.frameTimes")
    page.evaluate("window.frameTimes = null")
    page.mouse.up()
    return [after - before for before, after in pairwise(times)]
