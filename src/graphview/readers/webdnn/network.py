"""What a live graph and a dump have in common, and the text in which WebDNN prints it."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field

from ...ir import Dim, Tensor

_AXIS = re.compile(r"<Axis ([^<>]*)>")
_PLACEHOLDER = re.compile(r"<([^<>]*)>")
_NUMBER = r"-?\d++(\.\d++)?(e[-+]\d++)?"
_LITERAL = re.compile(
    rf"True|False|None|(?=.{{1,200}}$)[(\[]*{_NUMBER}([)\]]*, [(\[]*{_NUMBER})*[,)\]]*"
)


@dataclass(eq=False)
class WebdnnVariable:
    name: str
    shape: tuple[Dim, ...]
    attrs: dict[str, object]
    is_constant: bool
    data: Tensor | None = None


@dataclass(eq=False)
class WebdnnOperator:
    name: str
    op: str
    parameters: dict[str, object]
    inputs: dict[str, WebdnnVariable] = field(default_factory=dict)
    outputs: dict[str, WebdnnVariable] = field(default_factory=dict)
    sub_graph: WebdnnNetwork | None = None


@dataclass
class WebdnnNetwork:
    inputs: list[WebdnnVariable]
    outputs: list[WebdnnVariable]
    operators: list[WebdnnOperator]


def dimension(text: str) -> Dim:
    """A number, or a formula of placeholders such as `<N> * 2`."""
    size = parameter(text)
    return size if isinstance(size, int) else _PLACEHOLDER.sub(r"\1", text)


def parameter(text: str) -> object:
    """Numbers and sequences of them as values, and the rest as text with plain axis names."""
    if _LITERAL.fullmatch(text):
        try:
            return ast.literal_eval(text)
        except (SyntaxError, ValueError):
            return text
    return _AXIS.sub(r"\1", text)
