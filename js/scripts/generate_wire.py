"""Writes js/src/wire.ts from the kernel's wire types. With --check, fails if it is stale."""

import ast
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "src/graphview"
TARGET = ROOT / "js/src/wire.ts"
SCALARS = {"str": "string", "int": "number", "float": "number", "bool": "boolean"}


def typescript(node: ast.expr) -> str:
    match node:
        case ast.Name(name):
            return SCALARS.get(name, name)
        case ast.Constant(str(text)):
            return f'"{text}"'
        case ast.Constant(value):
            return {None: "null", True: "true"}[value]
        case ast.BinOp(left, ast.BitOr(), right):
            return f"{typescript(left)} | {typescript(right)}"
        case ast.Subscript(ast.Name("Literal"), ast.Tuple(options)):
            return " | ".join(map(typescript, options))
        case ast.Subscript(ast.Name("Literal" | "NotRequired"), inner):
            return typescript(inner)
        case ast.Subscript(ast.Name("list"), item):
            return f"Array<{typescript(item)}>"
        case ast.Subscript(ast.Name("tuple"), ast.Tuple(items)):
            return f"[{', '.join(map(typescript, items))}]"
    raise ValueError(f"no TypeScript form for {ast.unparse(node)}")


def comment(text: str, indent: str = "") -> str:
    return f"{indent}/** {' '.join(text.split())} */"


def interface(node: ast.ClassDef) -> str:
    lines = [f"export interface {node.name} {{"]
    for member in node.body:
        match member:
            case ast.AnnAssign(ast.Name(name), annotation):
                optional = "?" if ast.unparse(annotation).startswith("NotRequired") else ""
                lines.append(f"  {name}{optional}: {typescript(annotation)};")
            case ast.Expr(ast.Constant(str(text))):
                lines.insert(-1, comment(text, "" if member is node.body[0] else "  "))
    return "\n".join([*lines, "}"])


def declarations(path: Path) -> dict[str, str]:
    found = {}
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        match node:
            case ast.ClassDef(name, [ast.Name("TypedDict")]):
                found[name] = interface(node)
            case ast.Assign([ast.Name(name)], ast.Subscript() | ast.BinOp() as value):
                found[name] = f"export type {name} = {typescript(value)};"
    return found


def generate() -> str:
    header = "// Generated from the kernel's wire types by js/scripts/generate_wire.py."
    category = declarations(PACKAGE / "ir/operators.py")["Category"]
    headings = declarations(PACKAGE / "outline/titles/heading.py")
    files = sorted((PACKAGE / "scene/wire").glob("*.py"))
    types = [text for path in files for text in declarations(path).values()]
    return "\n\n".join([header, category, headings["Topic"], headings["Glyph"], *types]) + "\n"


if __name__ == "__main__":
    if "--check" not in sys.argv:
        TARGET.write_text(generate(), encoding="utf-8")
    elif TARGET.read_text(encoding="utf-8") != generate():
        sys.exit("js/src/wire.ts is stale. Run js/scripts/generate_wire.py.")
