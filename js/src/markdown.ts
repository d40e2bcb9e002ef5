// Parses the Markdown of notes, captions and operator schemas. A full parser would not fit the
// bundle's budget, and would read the * and _ of formulas as emphasis.

export interface Block {
  kind: "paragraph" | "heading" | "code" | "list" | "table";
  lines: string[];
}

const FENCE = /^\s*```[^`]*$/;
const HEADING = /^#{1,6}\s+/;
const ITEM = /^(\s*)(?:[-*+]|(\d+[.)]))\s+/;
const DEEPEST_ITEM = 2;
const SAFE_ADDRESS = /^(https?:\/\/|mailto:)/i;
/** An address may hold brackets in pairs, as Wikipedia's do. */
const ADDRESS = String.raw`(?:[^()\s<>]|\([^()\s]*\))`;
const INLINE = new RegExp(
  [
    "`+([^`]+)`+",
    String.raw`(?<![\w)])\*\*(?=\S)([^*]+)\*\*`,
    // Without a dot, a hash or a colon it is a formula, such as f[i](x).
    String.raw`!?\[([^[\]]+)\]\((?=[^()\s]*[.#:])(${ADDRESS}+)(?: "[^"]*")?\)`,
    String.raw`<((?:https?://|mailto:)[^\s<>]+)>`,
    String.raw`\b(https?://${ADDRESS}+(?<![.,;:!?'"*\]]))`,
  ].join("|"),
  "g",
);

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
    else if (ITEM.test(line)) current = extend(current, "list", line);
    else if (current?.kind === "list") current.lines.push(`${current.lines.pop()} ${trimmed}`);
    else current = extend(current, "paragraph", trimmed);
  }
  return blocks;
}

/** A stretch of text in one style. */
export interface Span {
  readonly text: string;
  readonly style?: "code" | "strong";
  /** Only ever a web or mail address. */
  readonly href?: string;
}

export function parseSpans(text: string): Span[] {
  const spans: Span[] = [];
  let end = 0;
  for (const match of text.matchAll(INLINE)) {
    const [whole, code, strong, label, address = "", bracketed, bare] = match;
    spans.push({ text: unescaped(text.slice(end, match.index)) });
    end = match.index + whole.length;
    if (code) spans.push({ text: code, style: "code" });
    else if (strong) {
      spans.push(...parseSpans(strong).map((span): Span => ({ style: "strong", ...span })));
    } else {
      const href = bracketed ?? bare ?? address;
      const shown = label?.replace(/`|\*\*/g, "") ?? href;
      spans.push(SAFE_ADDRESS.test(href) ? { text: shown, href } : { text: shown });
    }
  }
  return [...spans, { text: unescaped(text.slice(end)) }].filter((span) => span.text);
}

/** An item of a list: how far it is nested, its bullet or number, and its text. */
export function parseItem(line: string): { depth: number; marker: string; text: string } {
  const [start = "", indent = "", number] = ITEM.exec(line) ?? [];
  const depth = Math.min(DEEPEST_ITEM, Math.ceil(indent.length / 4));
  return { depth, marker: number ?? "•", text: line.slice(start.length) };
}

/** The cells of each row of a table. */
export function parseRows(lines: readonly string[]): string[][] {
  return lines
    .filter((line) => !/^[-|:\s]+$/.test(line))
    .map((row) => row.replace(/^\||\|$/g, "").split(/(?<!\\)\|/));
}
