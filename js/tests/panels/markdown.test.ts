import fc from "fast-check";
import { type ComponentChildren, toChildArray, type VNode } from "preact";
import { expect, test } from "vitest";
import { parseBlocks, parseSpans } from "../../src/markdown";
import { Markdown } from "../../src/panels/inspector/markdown";

function leavesOf(children: ComponentChildren): (string | VNode<{ href?: string }>)[] {
  return toChildArray(children).flatMap((child) =>
    typeof child === "object" ? [child, ...leavesOf(child.props.children)] : [String(child)],
  );
}
const textOf = (text: string) =>
  leavesOf(Markdown({ text }))
    .filter((leaf) => typeof leaf === "string")
    .join("");
const elementsOf = (text: string) =>
  leavesOf(Markdown({ text })).filter((leaf) => typeof leaf !== "string");

test("an indented docstring splits into blocks", () => {
  const text = "\n # Title\n One\r\n two.\n\n * a\n   b\n * c\n ```\n y = x\n\n ```\n |a|b|\n";
  expect(parseBlocks(text)).toEqual([
    { kind: "heading", lines: ["Title"] },
    { kind: "paragraph", lines: ["One", "two."] },
    { kind: "list", lines: ["* a b", "* c"] },
    { kind: "code", lines: ["y = x", ""] },
    { kind: "table", lines: ["|a|b|"] },
  ]);
});

test.each(["alpha*x + beta*y", "a**2 + b**2", "f[i](x) and _a_ <b>c</b>"])(
  "the formula %s is left as written",
  (formula) => expect(textOf(formula)).toBe(formula),
);

test("only web addresses become links", () => {
  const text = "[a](https://example.org/a) [b](Broadcasting.md) [c](javascript:a.b)";
  expect(textOf(text)).toBe("a b c");
  expect(elementsOf(text).flatMap((node) => node.props.href ?? [])).toEqual([
    "https://example.org/a",
  ]);
});

test.each([
  ["[a](https://w.org/T_(x))", "a", "https://w.org/T_(x)"],
  ['[`a`](http://localhost/b "Title")', "a", "http://localhost/b"],
  ["**[a](mailto:b@c.org)**", "a", "mailto:b@c.org"],
  ["(see https://w.org/a).", "https://w.org/a", "https://w.org/a"],
  ["<https://w.org>", "https://w.org", "https://w.org"],
  ["[a](javascript:alert(1))", "a", undefined],
  ["[a](data:text/html,b)", "a", undefined],
])("%s reads as %s and leads to %s", (markdown, text, href) => {
  expect(
    parseSpans(markdown)
      .filter((span) => span.text === text)
      .map((span) => span.href),
  ).toEqual([href]);
});

test("any text keeps its words and makes only inert elements", () => {
  const inert = "div p h4 pre ul li table tbody tr td code strong".split(" ");
  const pieces = fc.constantFrom(" Z ", "\n", "\n\n", "    ", "* ", "# ", "|", "`", "**", "<img>");
  const holds = fc.property(fc.array(pieces, { maxLength: 40, size: "max" }), (parts) => {
    const text = parts.join("").replace(/`{3,}/g, "\n```\n");
    expect(textOf(text).split("Z").length).toBe(text.split("Z").length);
    for (const node of elementsOf(text)) expect(inert).toContain(node.type);
  });
  fc.assert(holds, { seed: 1, numRuns: 300 });
});

test("code under a bullet keeps its lines, and escapes are undone", () => {
  expect(parseBlocks("* loop\n        a; // b\n        c;").map(({ lines }) => lines)).toEqual([
    ["* loop"],
    ["    a; // b", "    c;"],
  ]);
  expect(textOf("\\[x\\] \\< 0")).toBe("[x] < 0");
});
