"""What the widget needs to know about the notebook that runs it."""

from __future__ import annotations

import sys
from typing import Any


def notebook_shell() -> Any:
    """The IPython shell, if a kernel runs it."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    return shell if getattr(shell, "kernel", None) else None


def in_colab() -> bool:
    return "google.colab" in sys.modules


def jupyter_shell() -> Any:
    """The shell, unless it is Colab's or VS Code's, which treat widgets differently."""
    shell = notebook_shell()
    return None if not shell or in_colab() or "__vsc_ipynb_file__" in shell.user_ns else shell


def running_marimo() -> Any:
    """The marimo module, if it runs this notebook."""
    marimo = sys.modules.get("marimo")
    return marimo if marimo and marimo.running_in_notebook() else None
