"""The pieces of HLO text: names, shapes, bracketed spans and attribute values."""

from __future__ import annotations

import codecs
import re
from typing import Any

from ...ir import Dim
from ..common.limits import MAX_NESTING, too_deep
from .module import HloShape, MalformedError, element_name

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_SPACE = re.compile(rf"(?:\s+|{_COMMENT})*+")
_NAME = re.compile(r"%?([A-Za-z_][\w.\-]*)")
_BRACKET = re.compile(rf'{_STRING}|{_COMMENT}|[(\[{{}}\])"]')
_PLAIN = re.compile(rf'(?:{_STRING}|[^,\n"/(\[{{}}\])]++|/(?![/*]))*+')
_DIM = r"\s*(?:\?|(?:<=)?\d{1,19})\s*"
_ARRAY = re.compile(rf"([a-z]\w*)\[((?:{_DIM}(?:,{_DIM})*)?)\]")
_LAYOUT = re.compile(r"\{(\d{1,4}(?:,\d{1,4})*)?(?::[^{}]*(?:\{[^{}]*\}[^{}]*)*)?\}")
_SHAPE_START = re.compile(r"\(|[a-z]\w*\[")
_INTEGER = r"-?\d{1,20}"
_INTEGERS = re.compile(rf"\{{\s*(?:{_INTEGER}(?:\s*,\s*{_INTEGER})*)?\s*\}}")
_FLOAT = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_FIELD = re.compile(rf'(\w++)\s*=\s*({_STRING}|[^\s,{{}}"]+)')
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
STRING = re.compile(_STRING)


class Scanner:
    """Always rests on the start of a token."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.position = 0
        self._move(0)

    def _move(self, position: int) -> None:
        self.position = self._end_of(_SPACE, position)

    def _end_of(self, pattern: re.Pattern[str], start: int) -> int:
        match = pattern.match(self._text, start)
        return match.end() if match else start

    @property
    def at_end(self) -> bool:
        return self.position == len(self._text)

    def error(self, problem: str, position: int | None = None) -> MalformedError:
        line = self._text.count("\n", 0, self.position if position is None else position) + 1
        return MalformedError(f"line {line} {problem}")

    def expected(self, what: str) -> MalformedError:
        found = self._text[self.position : self.position + 24].splitlines()
        return self.error(f"has {repr(found[0]) if found else 'nothing'} where {what} should be")

    def sees(self, token: str) -> bool:
        return self._text.startswith(token, self.position)

    def take(self, token: str) -> bool:
        if found := self.sees(token):
            self._move(self.position + len(token))
        return found

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise self.expected(repr(token))

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self.position):
            self._move(found.end())
        return found

    def name(self) -> str:
        if found := self.match(_NAME):
            return found[1]
        raise self.expected("a name")

    @property
    def sees_shape(self) -> bool:
        return bool(_SHAPE_START.match(self._text, self.position))

    def shape(self, depth: int = 0) -> HloShape:
        if depth > MAX_NESTING:
            raise too_deep("tuples", MAX_NESTING)
        if self.take("b("):  # A buffer, which holds one array.
            held = self.shape(depth + 1)
            self.expect(")")
            return held
        if self.take("("):
            members: list[HloShape] = []
            while not self.take(")"):
                if members:
                    self.expect(",")
                members.append(self.shape(depth + 1))
            return HloShape("tuple", members=tuple(members))
        array = _ARRAY.match(self._text, self.position)
        if not array:
            raise self.expected("a shape")
        layout = _LAYOUT.match(self._text, array.end())
        self._move((layout or array).end())
        dims = tuple(_dim(word.strip()) for word in array[2].split(",") if word)
        order = tuple(map(int, layout[1].split(","))) if layout and layout[1] else ()
        return HloShape(element_name(array[1]), dims, order)

    def bracketed(self, opener: str) -> str:
        """The text between a bracket and its partner."""
        if not self.sees(opener):
            raise self.expected(repr(opener))
        start, end = self.position, self._partner(self.position)
        self._move(end)
        return self._text[start + 1 : end - 1]

    def _partner(self, start: int) -> int:
        awaited: list[str] = []
        for found in _BRACKET.finditer(self._text, start):
            token = found[0]
            if token in _CLOSERS:
                awaited.append(_CLOSERS[token])
            elif len(token) == 1:
                if token != awaited.pop():
                    break
                if not awaited:
                    return found.end()
        raise self.error(f"has a {self._text[start]!r} that is never closed", start)

    def attributes(self) -> dict[str, str]:
        """Any `, key=value` pairs, undecoded. A value ends at a comma or with its line."""
        pairs = {}
        while self.take(","):
            key = self.name()
            self.expect("=")
            start = self.position
            end = self._end_of(_PLAIN, start)
            while self._text[end : end + 1] in _CLOSERS:
                end = self._end_of(_PLAIN, self._partner(end))
            pairs[key] = self._text[start:end].strip()
            self._move(end)
        return pairs


def _dim(word: str) -> Dim:
    return None if word == "?" else int(word) if word.isdigit() else word.replace("<=", "≤")


def decode(text: str) -> Any:
    """A number, truth value, string or list of integers. Anything else stays as it is printed."""
    if text in ("true", "false"):
        return text == "true"
    if re.fullmatch(_INTEGER, text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    if _INTEGERS.fullmatch(text):
        return [int(word) for word in re.findall(_INTEGER, text)]
    return unquote(text) if STRING.fullmatch(text) else text


def unquote(text: str) -> str:
    """Strings have C's escapes, with each byte beyond ASCII in octal."""
    if "\\" not in text:
        return text[1:-1]
    # An escape that C lacks keeps its backslash.
    known = re.sub(
        r"""(\\(?:[nrt"'\\]|[0-3][0-7]{2}|x[\da-fA-F]{2}))|\\""", _escape_or_backslash, text[1:-1]
    )
    raw = codecs.decode(known.encode(), "unicode_escape").encode("latin-1")
    return raw.decode(errors="replace")


def _escape_or_backslash(found: re.Match[str]) -> str:
    return found[1] or "\\\\"


def fields(text: str) -> dict[str, Any]:
    """The pairs in `{a="x" b=1}`."""
    return {key: decode(value) for key, value in _FIELD.findall(text)}
