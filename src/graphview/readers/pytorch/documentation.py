"""An operator's documentation, from the docstrings of the PyTorch that is loaded."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable
from functools import cache, partial
from operator import attrgetter

_HOMES = ("nn.functional.", "", "Tensor.", "linalg.", "special.", "fft.")
_SHORTEST = 200
"""A docstring of fewer characters may only point to a class or to another function."""
_REFERENCE = re.compile(r":(?:class|func|meth):`~?(?:torch\.)?([\w.]+)`")
_PUBLIC_NAMES = {
    **{"convolution": "conv2d", "native_layer_norm": "layer_norm", "unsafe_view": "reshape"},
    **{"split_with_sizes": "split", "constant_pad_nd": "pad", "to_copy": "to", "rsub": "sub"},
    **{"lstm": "nn.LSTM", "gru": "nn.GRU", "rnn_tanh": "nn.RNN", "rnn_relu": "nn.RNN"},
    **{"lstm_cell": "nn.LSTMCell", "gru_cell": "nn.GRUCell", "numpy_T": "T"},
    **{"and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor"},
}
# Python's syntax calls these, so they have no function of their own.
_OF_SYNTAX = {
    "slice": "`x[start:end:step]` along the axis `dim`. The result shares the input's memory.",
    "index": "`x[indices]`, where the indices are tensors of integers or masks.",
    "alias": "The same tensor under another name, as `x[...]` gives it.",
    "lift_fresh": "A tensor that `torch.tensor(...)` makes from Python's numbers.",
    "lift_fresh_copy": "A tensor that `torch.tensor(...)` makes from Python's numbers.",
}


@cache
def documenter(name: str) -> Callable[[], str]:
    """One function for each operator, so that an exported page holds its text once."""
    return partial(_documentation, name.strip("_"))


def _documentation(name: str) -> str:
    if name in _OF_SYNTAX:
        return _OF_SYNTAX[name]
    if "torch" not in sys.modules:  # Importing it would take seconds.
        return "Import `torch` to see its documentation here."
    public = "interpolate" if name.startswith("upsample_") else _PUBLIC_NAMES.get(name, name)
    public = re.sub(r"^(linalg|special|fft)_", r"\1.", public)
    texts = [text for home in _HOMES if (text := _docstring(home + public))]
    if not texts:
        return f"PyTorch has no documentation for `{name}`."
    text = next((text for text in texts if len(text) >= _SHORTEST), texts[0])
    if len(text) < _SHORTEST and (reference := _REFERENCE.search(text)):
        text = _docstring(reference[1]) or text
    return _markdown(text)


def _docstring(path: str) -> str:
    try:
        found = attrgetter(path)(sys.modules["torch"])
    except AttributeError:
        return ""
    return "" if inspect.ismodule(found) else inspect.cleandoc(found.__doc__ or "")


def _markdown(text: str) -> str:
    """Converts the little of reStructuredText that PyTorch's docstrings use."""
    paragraphs = re.split(r"\n\s*\n(?=\S)|\n(?=(?:\.\. |[A-Z][\w ]+::?\n))", text)
    return "\n\n".join(filter(None, map(_paragraph, paragraphs)))


def _paragraph(text: str) -> str:
    first, _, rest = text.strip().partition("\n")
    body = inspect.cleandoc(f"\n{rest}")
    if directive := re.match(r"\.\. (\S+?)::? ?(.*)", first):
        kind, said = directive[1], f"{directive[2]}\n{body}".strip()
        if kind in ("math", "code-block"):
            return f"```\n{said if kind == 'math' else body}\n```"
        return f"**{kind.title()}:** {_inline(said)}" if kind in ("note", "warning") else ""
    if ">>>" in text:
        return f"```\n{body if first.endswith(':') else text}\n```"
    if re.match(r"[\w.]+\(.*\)( ->.*)?$", first):
        return f"`{first}`\n\n{_inline(body)}".strip()
    if re.fullmatch(r"[A-Z][\w ]+:", first):
        items = (" ".join(item.split()).removeprefix("- ") for item in re.split(r"\n(?=\S)", body))
        return "\n".join([f"**{first}**", "", *(f"- {_inline(item)}" for item in items)])
    return _inline(text)


def _inline(text: str) -> str:
    text = re.sub(r":[\w:]+:`~?([^`<]+?)\s*(<[^`]*>)?`", r"`\1`", text)
    return re.sub(r"\n +", "\n", text.replace("``", "`"))
