"""Parses the IL, which has a statement on each line."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ...ir import UNKNOWN, Type
from ..common.limits import MAX_NESTING, check_operator_count, too_deep
from .literals import parse_constant, parse_properties, parse_type, split_list
from .program import Branch, DumpError, Function, Operand, Statement, Variable

_HEADER = re.compile(r"%(.+?) = (fn|fusion|prim_wrapper)(?:<(\w*)>)?\(")
_ASSIGNMENT = re.compile(r"(%\d+) = (.+)\)")
_CALL = re.compile(r"(%[^(]+|\w+)\((.*)")
_FIRST_OPERAND = re.compile(r"(?:^|, )(?=%|const\(|(?:None|if)(?:,|$))")
_BUFFER = re.compile(r"T\.Buffer\((\w+)")
_TYPE_MARK = ": //"


@dataclass
class _Scope:
    function: Function
    outer: _Scope | None
    names: dict[str, Variable | Statement] = field(default_factory=dict)
    unread_ifs: list[Statement] = field(default_factory=list)
    last_if: Statement | None = None


def parse_il(text: str, warn: Callable[[str], None]) -> Function:
    return _IlParser(text, warn).file()


class _IlParser:
    def __init__(self, text: str, warn: Callable[[str], None]) -> None:
        lines = enumerate(text.split("\n"), 1)
        self._lines = ((number, line.rstrip()) for number, line in lines if line.strip())
        self._line = 1
        self._warn = warn
        self._defined: dict[str, list[Function]] = {}
        self._called: set[Function] = set()
        self._count = 0

    def file(self) -> Function:
        main = self._function(self._next().strip(), None, 0)
        for number, _ in self._lines:
            raise DumpError(number, "expected the end of the file")
        return main

    def _next(self) -> str:
        self._line, line = next(self._lines, (self._line, ""))
        if not line:
            raise DumpError(self._line, "expected '}', but the file ends")
        return line

    def _unexpected(self, wanted: str, found: str) -> DumpError:
        return DumpError(self._line, f"expected {wanted}, but found {found[:60]!r}")

    def _function(self, line: str, outer: _Scope | None, level: int) -> Function:
        head, _, signature = line.removesuffix("{").rstrip().partition(_TYPE_MARK)
        match = _HEADER.match(head)
        if match is None or not head.endswith(")"):
            raise self._unexpected("a function such as '%main = fn(...)'", line)
        takes, _, gives = signature.strip().partition(") -> ")
        function = Function(match[1], match[2], match[3] or "", result=parse_type(gives))
        if not line.endswith("{") and (brace := self._next().strip()) != "{":
            raise self._unexpected("'{'", brace)
        parameters = split_list(head[match.end() : -1])
        if function.kind == "prim_wrapper":
            self._wrapper(function, parameters)
        else:
            scope = _Scope(function, outer)
            types = iter(split_list(takes[1:]))
            for parameter in parameters:
                if not parameter.startswith("%"):
                    raise self._unexpected("a parameter", parameter)
                name, _, declared = parameter.partition(": ")
                self._declare(scope, name, parse_type(next(types, "") or declared))
            self._block(scope, None, level, "}")
        self._defined.setdefault(function.name, []).append(function)
        return function

    def _wrapper(self, function: Function, types: list[str]) -> None:
        depth = 0
        while (line := self._next()).strip() != "}" or depth:
            depth += line.count("{") - line.count("}")
            if line.strip() != "...":
                function.script.append(line)
        buffers = iter(_BUFFER.findall("".join(function.script[:1])))
        for index, declared in enumerate(types):
            name = next(buffers, f"input {index}")
            function.parameters.append(Variable(name, parse_type(declared)))

    def _declare(self, scope: _Scope, name: str, declared: Type) -> Variable:
        variable = scope.names[name] = Variable(name[1:], declared)
        scope.function.parameters.append(variable)
        return variable

    def _block(
        self, scope: _Scope, branch: Branch | None, level: int, end: str
    ) -> Statement | None:
        """Returns the result, which is implicit: the last statement."""
        _reach(scope.function, 0, level)
        result = None
        while (line := self._next().strip()) != end:
            if line == "...":
                continue
            if _HEADER.match(line):
                self._function(line, scope, level + 1)
                continue
            if line.startswith("if("):
                result = self._if(line, scope, branch, level)
            else:
                result = self._statement(line, scope, end)
            result.printed_in = branch
            if result.callee:
                _reach(scope.function, _branch_depth(branch) + result.callee.depth + 1, level)
            scope.function.statements.append(result)
            self._count += 1
            check_operator_count(self._count)
        return result

    def _if(self, line: str, scope: _Scope, branch: Branch | None, level: int) -> Statement:
        if not line.endswith(") {"):
            raise self._unexpected("'if(condition) {'", line)
        condition, _, listed = line[len("if(") : -len(") {")].partition(", Params: ")
        # Params are only evaluated early. A branch reads whatever it needs directly.
        operands = self._operands([condition, *split_list(listed[1:-1])], scope)
        statement = Statement("if", "if", operands[:1], UNKNOWN, self._line, printed_in=branch)
        if listed:
            statement.properties["Params"] = listed
        _reach(scope.function, _branch_depth(branch) + 1, level)
        unread, scope.unread_ifs = scope.unread_ifs, []
        for role, end in (("then", "} else {"), ("else", "}")):
            statement.branches[role] = self._block(scope, (statement, role), level + 1, end)
            scope.unread_ifs = []
        statement.type = _common_type(*statement.branches.values())
        unread.append(statement)
        scope.unread_ifs, scope.last_if = unread, statement
        return statement

    def _statement(self, line: str, scope: _Scope, end: str) -> Statement:
        code, _, declared = line.partition(_TYPE_MARK)
        match = _ASSIGNMENT.fullmatch(code)
        if match is None:
            raise self._unexpected(f"a statement or {end!r}", line)
        name, text = match.groups()
        statement = Statement(name, "tuple", [], parse_type(declared.strip()), self._line)
        target, is_marker, mark = text.partition("@(")
        if text.startswith("("):
            statement.operands = self._operands(split_list(text[1:]), scope)
        elif is_marker and " = " in mark:
            statement.op = "marker"
            statement.properties["name"], _, attribute = mark.partition(" = ")
            statement.operands = self._operands([target, attribute], scope)
        elif call := _CALL.fullmatch(text):
            statement.op, listed = call.groups()
            first = _FIRST_OPERAND.search(listed)
            cut, start = first.span() if first else (len(listed), len(listed))
            statement.properties = parse_properties(statement.op, listed[:cut].rstrip(", "))
            statement.operands = self._operands(split_list(listed[start:]), scope)
            if statement.op.startswith("%"):
                statement.callee = self._callee(statement)
        else:
            raise self._unexpected("a call, a tuple or a marker", text)
        if isinstance(scope.names.get(name), Variable):
            self._warn(f"{name} names an input and a result. Later uses are drawn as the result.")
        scope.names[name] = statement
        return statement

    def _operands(self, texts: list[str], scope: _Scope) -> list[Operand]:
        # From the right, because the last bare `if` is the one printed last.
        return [self._operand(text, scope) for text in reversed(texts)][::-1]

    def _operand(self, text: str, scope: _Scope) -> Operand:
        if text == "None":
            return None
        if text == "if" and scope.last_if:
            return scope.unread_ifs.pop() if scope.unread_ifs else scope.last_if
        if not text.startswith("%"):
            if constant := parse_constant(text):
                return constant
            raise self._unexpected("an argument", text)
        name, _, declared = text.partition(": ")
        if name in scope.names:
            return scope.names[name]
        if declared:  # A free variable.
            return self._declare(scope, name, parse_type(declared))
        if scope.outer and name in scope.outer.names:
            return self._declare(scope, name, scope.outer.names[name].type)
        raise DumpError(self._line, f"{name[:60]} is not defined")

    def _callee(self, call: Statement) -> Function:
        """Names repeat. A definition is printed before its call's arguments, so calls take
        the definitions last in, first out, unless the types say otherwise."""
        name = call.op[1:]
        types = [operand.type if operand else UNKNOWN for operand in call.operands]

        def rank(function: Function) -> tuple[bool, bool]:
            takes = [parameter.type for parameter in function.parameters]
            return (takes, function.result) == (types, call.type), function not in self._called

        callee = max(reversed(self._defined.get(name, [Function(name, "")])), key=rank)
        self._called.add(callee)
        return callee


def _reach(function: Function, depth: int, level: int) -> None:
    """Bodies nest through calls as well as in the text."""
    function.depth = max(function.depth, depth)
    if max(depth, level) > MAX_NESTING:
        raise too_deep("functions and ifs", MAX_NESTING)


def _branch_depth(branch: Branch | None) -> int:
    return 1 + _branch_depth(branch[0].printed_in) if branch else 0


def _common_type(first: Statement | None, second: Statement | None) -> Type:
    """The IL gives an `if` no type."""
    if first is None or second is None:
        return UNKNOWN
    if first.type == second.type:
        return first.type
    return Type(first.type.dtype) if first.type.dtype == second.type.dtype else UNKNOWN
