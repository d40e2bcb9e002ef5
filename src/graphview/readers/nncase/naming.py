"""Names results so that they keep their names from pass to pass.

The IL's `%3` means something else after every rewrite, which would mislead a comparison. A name
here is the operator and a digest of how it is computed, seen through calls and markers.
"""

from __future__ import annotations

from collections import Counter
from hashlib import blake2b
from string import ascii_lowercase

from .program import Constant, Function, Operand, Statement
from .specs import variant_of


def name_results(main: Function) -> dict[Statement, str]:
    names: dict[Statement, str] = {}
    origins: dict[Operand, str] = {}
    visited: set[Function] = set()

    def origin(operand: Operand) -> str:
        return str(operand.type) if isinstance(operand, Constant) else origins.get(operand, "")

    def visit(function: Function, arguments: list[str]) -> None:
        visited.add(function)
        origins.update({parameter: parameter.name for parameter in function.parameters})
        origins.update(zip(function.parameters, arguments, strict=False))
        repeats: Counter[str] = Counter()
        for statement in function.statements:
            read = [origin(operand) for operand in statement.operands]
            callee = statement.callee
            if callee and callee.statements and callee not in visited:
                visit(callee, read)
                name = origins[callee.statements[-1]]
            else:
                stem = variant_of(statement.op, statement.properties) or statement.op.lstrip("%")
                name = f"{stem}.{_letters(repr((statement.op, read)))}"
            origins[statement] = read[0] if statement.op == "marker" and read else name
            repeats[name] += 1
            names[statement] = name if repeats[name] == 1 else f"{name}.{repeats[name]}"

    visit(main, [])
    return names


def _letters(text: str) -> str:
    digest = blake2b(text.encode(), digest_size=4).digest()
    return "".join(ascii_lowercase[byte % 26] for byte in digest)
