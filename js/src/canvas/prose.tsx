// Sets a note or a caption as lines of SVG text, with its paragraphs, lists and links.
import { printable } from "../format";
import { measure } from "../layout/text";
import { type Block, parseBlocks, parseItem, parseRows, parseSpans, type Span } from "../markdown";

/** How far each level of a list is indented, in pixels. */
const NESTING = 10;
/** Chinese and Japanese break between any two characters. */
const WORD = / ?(?:[\u3000-\u9fff]|[^ \u3000-\u9fff]+)/g;
/** Room for the ellipsis on a last line. */
const ELLIPSIS = 10;

/** Text that starts on a new line. */
export interface Paragraph {
  readonly spans: readonly Span[];
  readonly depth?: number;
  /** The bullet or number of a list's item. */
  readonly marker?: string;
}

export interface Line {
  readonly indent: number;
  readonly spans: readonly Span[];
}

const textOf = (spans: readonly Span[]) => spans.map(({ text }) => text).join("");

export const widthOf = ({ indent, spans }: Line) => indent + measure(textOf(spans), "detail");

function spansOf(markdown: string): Span[] {
  return parseSpans(markdown.replace(/\s+/g, " ").trim());
}

function split({ kind, lines }: Block): Paragraph[] {
  switch (kind) {
    case "list":
      return lines.map(parseItem).map((item) => ({ ...item, spans: spansOf(item.text) }));
    case "table":
      return parseRows(lines).map((cells) => ({ spans: spansOf(cells.join(" · ")) }));
    case "code":
      return lines.map((line) => ({ spans: [{ text: line.trim() }] }));
    default:
      return [{ spans: spansOf(lines.join(" ")) }];
  }
}

export function paragraphsOf(markdown: string): Paragraph[] {
  return parseBlocks(markdown).flatMap(split);
}

/** Markdown as it reads, with a line for each paragraph and each item of a list. */
export function plainText(markdown: string): string {
  return paragraphsOf(markdown)
    .map(({ marker, spans }) => printable(marker ? `${marker} ${textOf(spans)}` : textOf(spans)))
    .join("\n");
}

/** The part of some spans between two offsets of their text. */
function slice(spans: readonly Span[], start: number, end: number): Span[] {
  let offset = 0;
  return spans.flatMap((span) => {
    const text = span.text.slice(Math.max(0, start - offset), Math.max(0, end - offset));
    offset += span.text.length;
    return text ? { ...span, text } : [];
  });
}

function* wrapParagraph({ spans, depth = 0, marker }: Paragraph, width: number): Generator<Line> {
  const lead = marker ? [{ text: `${marker} ` }] : [];
  const hanging = depth * NESTING + measure(textOf(lead), "detail");
  const room = width - ELLIPSIS - hanging;
  const shown = spans.map((span) => ({ ...span, text: printable(span.text) }));
  const text = textOf(shown);
  let [start, end] = [0, 0];
  const line = (): Line =>
    start === 0
      ? { indent: depth * NESTING, spans: [...lead, ...slice(shown, start, end)] }
      : { indent: hanging, spans: slice(shown, start, end) };
  for (const [word] of text.matchAll(WORD)) {
    // A word wider than a line, such as an address, breaks anywhere.
    for (const piece of measure(word, "detail") > room ? word : [word]) {
      if (end > start && measure(text.slice(start, end + piece.length), "detail") > room) {
        yield line();
        start = end + Number(piece.startsWith(" "));
      }
      end += piece.length;
    }
  }
  if (end > start) yield line();
}

/** Breaks paragraphs into lines no wider than `width`. Past `mostLines`, an ellipsis ends them. */
export function wrap(paragraphs: readonly Paragraph[], width: number, mostLines = Infinity) {
  const lines: Line[] = [];
  for (const paragraph of paragraphs) {
    for (const line of wrapParagraph(paragraph, width)) {
      const last = lines[mostLines - 1];
      if (last) {
        lines[mostLines - 1] = { ...last, spans: [...last.spans, { text: "…" }] };
        return { lines, isWhole: false };
      }
      lines.push(line);
    }
  }
  return { lines, isWhole: true };
}

/** What a line's `text` element holds. */
export function drawSpans({ spans }: Line) {
  return spans.map(({ text, href }) =>
    href ? (
      // The inspector has the same link for the keyboard.
      <a href={href} target="_blank" rel="noreferrer" tabindex={-1}>
        <tspan class="gv-address">{text}</tspan>
      </a>
    ) : (
      text
    ),
  );
}
