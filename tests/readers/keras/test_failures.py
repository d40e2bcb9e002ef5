import os
import subprocess
import sys

import pytest
from support import keras_mistakes


@pytest.mark.parametrize("check", keras_mistakes.CHECKS, ids=lambda check: check.__name__)
def test_on_tensorflow(keras, check):
    check(keras)


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_on_another_backend(backend):
    """A process chooses its backend once."""
    pytest.importorskip(backend)
    paths = os.pathsep.join(sys.path)
    done = subprocess.run(
        [sys.executable, keras_mistakes.__file__],
        env={**os.environ, "KERAS_BACKEND": backend, "PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
