// The Markdown of operator schemas. A full parser would not fit the bundle's budget, and would
// read the * and _ of their formulas as emphasis. Nothing here makes HTML or loads anything.
import type { ComponentChild } from "preact";

export interface Block {
  kind: "paragraph" | "heading" | "code" | "list" | "table";
  lines: string[];
}

const FENCE = /^\s*```[^`]*$/;
const HEADING = /^#{1,6}\s+/;
const BULLET = /^\s*[-*+]\s+/;
const NUMBERED = /^\s*\d+[.)]\s/;
const INLINE =
  /`+([^`]+)`+|(?<![\w)])\*\*(?=\S)([^*]+)\*\*|!?\[([^[\]]+)\]\(([^()\s]*[.#][^()\s]*)\)/g;

const unescaped = (text: string) => text.replace(/\\([[\]<>|*_])/g, "$1");
const indentOf = (line: string) => line.search(/\S/);

export function parseBlocks(text: string): Block[] {
  const lines = text.split(/\r?\n/);
  const margin = lines.reduce(
    (least, line) => (line.trim() ? Math.min(least, indentOf(line)) : least),
    text.length,
  );
  const blocks: Block[] = [];
  let current: Block | null = null;
  let fenced = false;
  const start = (kind: Block["kind"], ...first: string[]): Block => {
    const block = { kind, lines: first };
    blocks.push(block);
    return block;
  };
  const extend = (block: Block | null, kind: Block["kind"], line: string): Block => {
    if (block?.kind !== kind) return start(kind, line);
    block.lines.push(line);
    return block;
  };
  for (const line of lines.map((whole) => whole.slice(margin))) {
    const trimmed = line.trim();
    if (FENCE.test(line)) {
      fenced = !fenced;
      current = null;
    } else if (fenced) current = extend(current, "code", line);
    else if (!trimmed) current = null;
    else if (indentOf(line) >= (current && current.kind !== "code" ? 8 : 4)) {
      current = extend(current, "code", line.slice(4));
    } else if (HEADING.test(line)) {
      start("heading", line.replace(HEADING, ""));
      current = null;
    } else if (trimmed.startsWith("|")) current = extend(current, "table", trimmed);
    else if (BULLET.test(line)) current = extend(current, "list", line.replace(BULLET, ""));
    else if (NUMBERED.test(line)) current = start("paragraph", trimmed);
    else if (current?.kind === "list") current.lines.push(`${current.lines.pop()} ${trimmed}`);
    else current = extend(current, "paragraph", trimmed);
  }
  return blocks;
}

function inline(text: string): ComponentChild[] {
  const nodes: ComponentChild[] = [];
  let end = 0;
  for (const match of text.matchAll(INLINE)) {
    const [whole, code, strong, label, address = ""] = match;
    nodes.push(unescaped(text.slice(end, match.index)));
    end = match.index + whole.length;
    if (code) nodes.push(<code>{code}</code>);
    else if (strong) nodes.push(<strong>{strong}</strong>);
    else if (/^https?:\/\//.test(address)) {
      nodes.push(
        <a href={address} title={address} target="_blank" rel="noreferrer">
          {label}
        </a>,
      );
    } else nodes.push(label);
  }
  return [...nodes, unescaped(text.slice(end))];
}

function draw({ kind, lines }: Block): ComponentChild {
  switch (kind) {
    case "heading":
      return <h4>{inline(lines.join(" "))}</h4>;
    case "paragraph":
      return <p>{inline(lines.join(" "))}</p>;
    case "code":
      return <pre>{lines.join("\n")}</pre>;
    case "list":
      return (
        <ul>
          {lines.map((line) => (
            <li>{inline(line)}</li>
          ))}
        </ul>
      );
    case "table": {
      const rows = lines.filter((line) => !/^[-|:\s]+$/.test(line));
      const cells = (row: string) => row.replace(/^\||\|$/g, "").split(/(?<!\\)\|/);
      return (
        <table>
          <tbody>
            {rows.map((row) => (
              <tr>
                {cells(row).map((cell) => (
                  <td>{inline(cell)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      );
    }
  }
}

export function Markdown({ text }: { text: string }) {
  return <div class="gvp-doc">{parseBlocks(text).map(draw)}</div>;
}
