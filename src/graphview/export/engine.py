"""Runs Graphviz, here or in a process of its own. That process runs this file alone."""

import json
import os
import subprocess
import sys

TIME_LIMIT_SECONDS = 60
_ADVICE = "Close some groups, or save as .html or .dot."


def run(source: str, format: str, program: str = "dot", background: str = "") -> bytes:
    """`background` is xdot, which may be longer than a string in DOT can be."""
    import pygraphviz

    graph = pygraphviz.AGraph(string=source)
    try:
        if background:
            graph.graph_attr["_background"] = background
        return bytes(graph.draw(format=format, prog=program))
    finally:
        graph.close()


def run_apart(source: str, format: str, program: str = "dot", background: str = "") -> bytes:
    """Neither a crash nor an endless layout can take the kernel with it."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", __file__],
            input=json.dumps([source, format, program, background]).encode(),
            capture_output=True,
            timeout=TIME_LIMIT_SECONDS,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError(
            f"Graphviz did not draw this view within {TIME_LIMIT_SECONDS} seconds. {_ADVICE}"
        ) from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RuntimeError(f"Graphviz could not draw this view ({said or 'it crashed'}). {_ADVICE}")
    return done.stdout


if __name__ == "__main__":
    sys.stdout.buffer.write(run(*json.load(sys.stdin)))
