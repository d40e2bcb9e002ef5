"""Runs one step of an export in a process of its own.

A crash or an endless layout then cannot take the kernel with it, and an interrupt ends the step.
"""

import os
import subprocess
import sys
from types import ModuleType

TIME_LIMIT_SECONDS = 60
ADVICE = "Close some groups, or save as .html or .dot."


def run_apart(script: ModuleType, text: str, *arguments: str) -> bytes:
    """Runs a module's file with `text` as its standard input, and returns its standard output."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", str(script.__file__), *arguments],
            input=text.encode(),
            capture_output=True,
            timeout=TIME_LIMIT_SECONDS,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError(
            f"This view was not drawn within {TIME_LIMIT_SECONDS} seconds. {ADVICE}"
        ) from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RuntimeError(f"This view could not be drawn ({said or 'a crash'}). {ADVICE}")
    return done.stdout
