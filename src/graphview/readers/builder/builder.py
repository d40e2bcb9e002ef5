"""The public way to describe a graph. It checks each step, so a mistake shows at its own line."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np

from ...ir import Category, OpSpec, Type
from ..common.limits import MAX_NESTING, check_operator_count, too_deep
from .describing import operator_spec
from .parts import BuilderOperator, Description, Handle, constant, parse_type

Inputs = Sequence[Any] | Mapping[str, Any]
Outputs = str | Sequence[str | None] | Mapping[str, str | None] | None


class Builder:
    """Describes a graph of your own. Pass it to `GraphView` or `load`, or to another's `call`.

    A type is text such as `"float32[batch, 3, ?]"`. `kind` is how a call of it is drawn.
    """

    def __init__(self, name: str, *, kind: Literal["function", "fusion"] = "function") -> None:
        if kind not in ("function", "fusion"):
            raise ValueError(f"kind= takes 'function' or 'fusion', not {kind!r}.")
        self._graph = Description(_text(name, "A graph's name"), kind)
        self._scope: tuple[str, ...] = ()
        self._names: set[str] = set()
        self._repeats: Counter[str] = Counter()
        self._is_called = False

    def input(self, name: str, type: str | None = None) -> Any:
        """Adds an input, and returns its value."""
        self._require_open()
        value = self._add(Handle(name, parse_type(type)))
        self._graph.inputs.append(value)
        return value

    def weight(self, name: str, data: Any) -> Any:
        """Adds a weight from an array, or from a type alone, and returns its value."""
        self._require_open()
        if isinstance(data, str):
            return self._add(Handle(name, parse_type(data), "weight"))
        return self._add(constant(name, data, "weight"))

    def node(
        self,
        op: str,
        inputs: Inputs = (),
        outputs: Outputs = None,
        *,
        name: str | None = None,
        attrs: Mapping[str, Any] | None = None,
        category: str | None = None,
    ) -> Any:
        """Adds an operator. One type gives one value; a list or dict of types gives a tuple.

        Dicts name the ports. A number or an array among the inputs is a constant.
        """
        if category is not None and category not in get_args(Category):
            choices = ", ".join(get_args(Category))
            raise ValueError(f"category= takes one of {choices}. Got {category!r}.")
        spec = operator_spec(_text(op, "An operator"), category)  # type: ignore[arg-type]
        is_several = isinstance(outputs, Mapping | list | tuple)
        output_names, types = _ports(outputs if is_several else [outputs])
        input_names, arguments = _ports(inputs)
        spec = replace(
            spec,
            input_names=input_names,
            output_names=output_names,
            commutative=spec.commutative and not input_names,
        )
        results = self._apply(op, name, arguments, list(map(parse_type, types)), spec, attrs)
        return results if is_several else results[0]

    def call(
        self,
        body: Builder,
        inputs: Inputs = (),
        *,
        name: str | None = None,
        attrs: Mapping[str, Any] | None = None,
    ) -> Any:
        """Adds a call that opens into `body`. Returns its value, or a tuple if it has several."""
        if not isinstance(body, Builder):
            raise TypeError(f"call() takes a Builder, not {body!r}. Use node() for an operator.")
        graph = body._graph
        if body is self or not graph.outputs:
            raise ValueError(
                f"{graph.name!r} is not finished, so it cannot be called. "
                "Give it an output() first, and call it from another Builder."
            )
        if graph.depth >= MAX_NESTING:
            raise too_deep("calls", MAX_NESTING)
        wanted = tuple(value.name for value in graph.inputs)
        names, arguments = _ports(inputs)
        if len(arguments) != len(wanted) or not set(names) <= set(wanted):
            given = list(names) or len(arguments)
            raise ValueError(f"{graph.name!r} takes the inputs {list(wanted)}, but got {given}.")
        if names:
            arguments = [arguments[names.index(port)] for port in wanted]
        types = [value.type for value in graph.outputs]
        spec = OpSpec(input_names=wanted)
        results = self._apply(graph.name, name, arguments, types, spec, attrs, graph)
        body._is_called = True
        self._graph.depth = max(self._graph.depth, graph.depth + 1)
        return results if len(results) > 1 else results[0]

    def output(self, *values: Any) -> None:
        """Adds these values to the graph's outputs."""
        self._require_open()
        self._graph.outputs += [self._own(value, "output()") for value in values]

    @contextmanager
    def scope(self, name: str, class_name: str | None = None) -> Iterator[None]:
        """Groups the nodes that are added inside the `with` block."""
        self._require_open()
        outer, inner = self._scope, (*self._scope, _text(name, "A scope's name"))
        if len(inner) > MAX_NESTING:
            raise too_deep("scopes", MAX_NESTING)
        if class_name is not None:
            self._graph.classes[inner] = _text(class_name, "A class name")
        self._scope = inner
        try:
            yield
        finally:
            self._scope = outer

    def __repr__(self) -> str:
        return f"Builder({self._graph.name!r}, {len(self._graph.operators)} nodes)"

    def _apply(
        self,
        op: str,
        name: str | None,
        arguments: list[Any],
        types: list[Type],
        spec: OpSpec,
        attrs: Mapping[str, Any] | None,
        body: Description | None = None,
    ) -> tuple[Handle, ...]:
        self._require_open()
        check_operator_count(len(self._graph.operators) + 1)
        if not isinstance(attrs, Mapping | None):
            raise TypeError(f"attrs= takes a dict, not {attrs!r}.")
        copied = {_text(key, "An attribute's name"): item for key, item in (attrs or {}).items()}
        inputs = tuple(self._argument(argument, op) for argument in arguments)
        name = self._claim(self._numbered(op) if name is None else name)
        ports = spec.output_names or range(len(types))
        outputs = tuple(
            Handle(name if len(types) == 1 else f"{name}:{port}", type_)
            for port, type_ in zip(ports, types, strict=True)
        )
        self._graph.values.update(dict.fromkeys(filter(None, inputs + outputs)))
        operator = BuilderOperator(op, name, inputs, outputs, self._scope, spec, copied, body)
        self._graph.operators.append(operator)
        return outputs

    def _argument(self, argument: object, op: str) -> Handle | None:
        if isinstance(argument, int | float | np.generic):
            return constant(str(argument), argument, "constant")
        if isinstance(argument, np.ndarray):
            return constant("constant", argument, "constant")
        return None if argument is None else self._own(argument, op)

    def _own(self, value: object, user: str) -> Handle:
        if not isinstance(value, Handle):
            raise TypeError(
                f"{user} got a {type(value).__name__} where it needs a value. Pass what input(), "
                "weight(), node() or call() returned, unpacking it if it is a tuple."
            )
        if value not in self._graph.values:
            raise ValueError(
                f"{user} got {value.name!r}, which belongs to another graph. "
                f"Give {self._graph.name!r} an input() for it."
            )
        return value

    def _add(self, value: Handle) -> Handle:
        self._claim(value.name)
        self._graph.values[value] = None
        return value

    def _claim(self, name: str) -> str:
        if _text(name, "A name") in self._names:
            raise ValueError(f"{self._graph.name!r} has a {name!r} already. Choose another name.")
        self._names.add(name)
        return name

    def _numbered(self, op: str) -> str:
        name = first = "/".join((*self._scope, op))
        while name in self._names:
            self._repeats[first] += 1
            name = f"{first}_{self._repeats[first]}"
        return name

    def _require_open(self) -> None:
        if self._is_called:
            raise ValueError(
                f"{self._graph.name!r} has been called, so it cannot change. "
                "Finish it before its first call()."
            )


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} is a string, not {value!r}.")
    if not value:
        raise ValueError(f"{what} cannot be empty.")
    return value


def _ports(given: object) -> tuple[tuple[str, ...], list[Any]]:
    """The ports' names, if they have any, and what is at each."""
    if isinstance(given, Mapping):
        return tuple(_text(name, "A port's name") for name in given), list(given.values())
    if not isinstance(given, list | tuple):
        raise TypeError(f"Inputs go in a list, or a dict by port name. Got {given!r}.")
    return (), list(given)
