// Writes beneath an image what the page shows in panels: the legend, a tour's caption and notes.
import type { ComponentChild } from "preact";
import { CARD_LINE } from "../canvas/cards";
import { amountsOf, type Legend, legendOf } from "../canvas/palette";
import { drawSpans, type Paragraph, paragraphsOf, widthOf, wrap } from "../canvas/prose";
import { type Font, fitText, measure } from "../layout/text";
import type { Rect } from "../layout/types";
import type { Scene } from "../store/types";
import type { Decorations, Tour } from "../wire";

/** Lines are as wide as the picture, within the limits of comfortable reading. */
const NARROWEST = 280;
const WIDEST = 640;
const BLOCK_GAP = 10;
const SWATCH = 10;
const SWATCH_GAP = 6;
const ENTRY_GAP = 14;
const RAMP_WIDTH = 180;

/** Text that is not read as Markdown. */
export const verbatim = (text: string): Paragraph[] => [{ spans: [{ text }] }];

/** Blocks of text that follow one another down from the picture's lower left corner. */
export class Footer {
  readonly elements: ComponentChild[] = [];
  private readonly left: number;
  private readonly room: number;
  private right: number;
  private bottom: number;

  constructor(private readonly picture: Rect) {
    this.left = this.right = picture.x + BLOCK_GAP;
    this.bottom = picture.y + picture.height;
    this.room = Math.max(NARROWEST, Math.min(WIDEST, picture.width - 2 * BLOCK_GAP));
  }

  get bounds(): Rect {
    const { x, y } = this.picture;
    return { x, y, width: this.right - x, height: this.bottom - y };
  }

  /** Adds a block, whose title or text may be empty. */
  addText(title: string, text: readonly Paragraph[]): void {
    this.bottom += BLOCK_GAP;
    if (title) this.write(fitText(title, "label", this.room).text, "label", this.nextLine());
    this.addLines(text);
  }

  /** Kinds are written on the boxes, so their colours get no legend, as on the page. */
  addLegend(scene: Scene, decorations: Decorations, color: string): void {
    if (color === "category") return;
    const legend = legendOf(scene, decorations, color);
    this.addText(legend.title, []);
    if ("entries" in legend) this.addSwatches(legend);
    else this.addRamp(legend);
    this.addLines(verbatim(amountsOf(scene, decorations, color)?.note ?? ""));
  }

  addTourStep(tour: Tour | undefined, index: number | null): void {
    if (!tour || index === null) return;
    const step = tour.steps[index];
    if (step) this.addText(`Step ${index + 1} of ${tour.steps.length}`, paragraphsOf(step.caption));
  }

  /** Writes out the addresses of the links in some Markdown, because a picture cannot be clicked. */
  addAddresses(markdown: readonly string[]): void {
    const spans = markdown.flatMap(paragraphsOf).flatMap((paragraph) => paragraph.spans);
    const lines = spans.flatMap(({ text, href }) =>
      href && href !== text ? `${text}: ${href}` : [],
    );
    if (lines.length) this.addText("Links", [...new Set(lines)].flatMap(verbatim));
  }

  private addLines(text: readonly Paragraph[]): void {
    for (const line of wrap(text, this.room).lines) {
      this.right = Math.max(this.right, this.left + widthOf(line));
      this.elements.push(
        <text class="gv-footer-detail" x={this.left + line.indent} y={this.nextLine()}>
          {drawSpans(line)}
        </text>,
      );
    }
  }

  private addSwatches({ entries }: Extract<Legend, { entries: unknown }>): void {
    let [x, y] = [Infinity, 0];
    for (const { label, color } of entries) {
      const { text, width } = fitText(label, "detail", this.room - SWATCH - SWATCH_GAP);
      if (x + SWATCH + SWATCH_GAP + width > this.left + this.room) {
        [x, y] = [this.left, this.nextLine()];
      }
      const place = { x, y: y - SWATCH / 2, width: SWATCH, height: SWATCH };
      this.elements.push(<rect class="gv-swatch" style={{ color }} {...place} rx={3} />);
      this.write(text, "detail", y, x + SWATCH + SWATCH_GAP);
      x += SWATCH + SWATCH_GAP + width + ENTRY_GAP;
    }
  }

  private addRamp({ ramp, low, high }: Extract<Legend, { ramp: unknown }>): void {
    // Images that share a document share ids too, so the id tells a flat ramp from a full one.
    const id = `gv-ramp-${ramp.length}`;
    const y = this.nextLine() - SWATCH / 2;
    const width = Math.max(RAMP_WIDTH, measure(low + high, "detail") + ENTRY_GAP);
    this.elements.push(
      <linearGradient id={id}>
        {ramp.map((color, index) => (
          <stop offset={index / (ramp.length - 1)} style={{ color }} />
        ))}
      </linearGradient>,
      <rect
        class="gv-swatch"
        style={{ fill: `url(#${id})` }}
        {...{ x: this.left, y, width, height: SWATCH, rx: 3 }}
      />,
    );
    const ends = this.nextLine();
    this.write(low, "detail", ends);
    this.write(high, "detail", ends, this.left + width - measure(high, "detail"));
  }

  /** Takes room for one more line, and returns its middle. */
  private nextLine(): number {
    this.bottom += CARD_LINE + 1;
    return this.bottom - CARD_LINE / 2;
  }

  private write(text: string, font: Font, y: number, x = this.left): void {
    this.right = Math.max(this.right, x + measure(text, font));
    this.elements.push(
      <text class={`gv-footer-${font}`} x={x} y={y}>
        {text}
      </text>,
    );
  }
}
