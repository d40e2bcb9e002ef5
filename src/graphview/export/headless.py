"""Runs the front end's layout and drawing in QuickJS, a JavaScript engine that needs no browser.

`worker.run_apart` runs this file as a script, so it imports nothing else of ours.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

_BUNDLE = Path(__file__).parents[1] / "static" / "headless.js"


class Renderer:
    """Turns requests into SVG. Only the thread that made it may use it."""

    def __init__(self) -> None:
        import quickjs

        self._replies: list[str] = []
        self._context = quickjs.Context()
        self._context.add_callable("runDot", _run_dot)
        self._context.add_callable("reply", self._replies.append)
        self._context.eval(_BUNDLE.read_text(encoding="utf-8"))

    def draw(self, request: str) -> str:
        """Returns the SVG for an `ImageRequest` in JSON. See js/src/headless/image.tsx."""
        self._context.get("draw")(request)
        while self._context.execute_pending_job():
            pass
        reply: dict[str, str] = json.loads(self._replies.pop())
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply["svg"]

    def trace(self, levels: Sequence[object], trace: object) -> set[str | tuple[str, ...]]:
        """Returns what a trace lights: box ids, and pairs of a level's id and a segment's id."""
        lit = json.loads(self._context.get("trace")(json.dumps(levels), json.dumps(trace)))
        return {item if isinstance(item, str) else tuple(item) for item in lit}


def _run_dot(sources: str) -> str:
    """Takes a JSON list of DOT sources, and returns the list of their layouts."""
    return json.dumps([_layout_of(source) for source in json.loads(sources)])


def _layout_of(source: str) -> str | None:
    """Returns dot's `plain` output. After None the level gets a simpler layout, as on the page."""
    import pygraphviz

    graph = pygraphviz.AGraph(string=source)
    try:
        return bytes(graph.draw(format="plain", prog="dot")).decode()
    except (OSError, ValueError):
        return None
    finally:
        graph.close()


if __name__ == "__main__":
    sys.stdout.buffer.write(Renderer().draw(sys.stdin.buffer.read().decode()).encode())
