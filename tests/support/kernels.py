"""What the kernels that tests start can import."""

import os
from pathlib import Path

# The caller's own path is kept, so that a kernel runs the same GraphView as the test does.
PYTHONPATH = os.pathsep.join(
    filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")])
)
