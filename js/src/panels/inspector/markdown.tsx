// Draws Markdown in a panel. Nothing here makes HTML from text, or loads anything.
import type { ComponentChild } from "preact";
import { type Block, parseBlocks, parseItem, parseRows, parseSpans } from "../../markdown";

function inline(markdown: string): ComponentChild[] {
  return parseSpans(markdown).map(({ text, style: Style, href }) => {
    const styled = Style ? <Style>{text}</Style> : text;
    if (!href) return styled;
    return (
      <a href={href} title={href} target="_blank" rel="noreferrer">
        {styled}
      </a>
    );
  });
}

function drawItem(line: string): ComponentChild {
  const { depth, marker, text } = parseItem(line);
  const style = { marginLeft: `${depth}em`, listStyleType: `"${marker} "` };
  return <li style={style}>{inline(text)}</li>;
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
      return <ul>{lines.map(drawItem)}</ul>;
    case "table":
      return (
        <table>
          <tbody>
            {parseRows(lines).map((cells) => (
              <tr>
                {cells.map((cell) => (
                  <td>{inline(cell)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      );
  }
}

export function Markdown({ text }: { text: string }) {
  return <div class="gvp-doc">{parseBlocks(text).map(draw)}</div>;
}
