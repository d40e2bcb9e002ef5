// Writes the drawing's elements as SVG text. Styles become plain attributes, because Inkscape,
// PowerPoint and resvg know little of CSS.
import type { ComponentChildren, VNode } from "preact";
import { canvasCss } from "../canvas/styles";
import { printable } from "../format";
import { fitText } from "../layout/text";
import type { Rect } from "../layout/types";
import themeCss from "../theme.css";
import imageCss from "./image.css";
import { parseRules } from "./rules";
import { opacityOf, Style } from "./style";

type Props = Record<string, unknown> & {
  class?: string;
  style?: Record<string, string>;
  children?: ComponentChildren;
};

/** How far a line's baseline lies below its middle, in ems of the picture's fonts. */
const BASELINE = 0.3465;
const WIDEST_TITLE = 1000;
const STROKE_PROPERTIES = ["stroke-width", "stroke-dasharray", "stroke-linecap", "stroke-linejoin"];
const TEXT_PROPERTIES = ["font-size", "font-style", "text-decoration"];
/** The props that are not written: styles are resolved, and the rest serves interaction. */
const UNWRITTEN = /^(class|style|children|role|tabindex|aria-.*)$/;
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

/** The elements around the picture on the page, which the selectors expect. */
const surface = new Style(parseRules(themeCss + canvasCss + imageCss), "div", ["graphview"])
  .child("div", "gv-surface")
  .child("svg");

const escaped = (text: string) => printable(text).replace(/[&<>"]/g, (c) => ENTITIES[c] ?? c);
const rounded = (number: number) => Math.round(number * 100) / 100;

/** The attributes that give an element its look. Null if it cannot be seen. */
function resolveLook(style: Style): string | null {
  const { tag, values } = style;
  if (values.display === "none") return null;
  let look = "";
  const copy = (names: readonly string[]) => {
    for (const name of names) {
      if (values[name]) look += ` ${name}="${values[name].replace(/px$/, "")}"`;
    }
  };
  const addPaint = (property: string) => {
    const paint = style.paint(property);
    if (!paint || paint.color === "none" || paint.opacity === 0) return false;
    look += ` ${property}="${paint.color}"`;
    if (paint.opacity < 1) look += ` ${opacityOf(property)}="${rounded(paint.opacity)}"`;
    return true;
  };
  copy(["opacity"]);
  if (["g", "a", "linearGradient", "image"].includes(tag)) return look;
  if (tag === "stop") return addPaint("stop-color") ? look : null;
  const isFilled = addPaint("fill");
  if (tag === "text" || tag === "tspan") {
    // Text loses its pale outline, which a reader without `paint-order` would draw over it.
    copy(TEXT_PROPERTIES);
    return Number(values["font-weight"]) >= 600 ? `${look} font-weight="bold"` : look;
  }
  if (!addPaint("stroke")) return isFilled ? look : null;
  copy(STROKE_PROPERTIES);
  return look;
}

const looks = new WeakMap<Style, string | null>();

function lookOf(style: Style): string | null {
  if (!looks.has(style)) looks.set(style, resolveLook(style));
  return looks.get(style) ?? null;
}

function write(node: ComponentChildren, parent: Style, out: string[]): void {
  if (typeof node !== "object" || node === null) {
    const isText = typeof node === "string" || typeof node === "number";
    if (isText && (parent.tag === "text" || parent.tag === "tspan"))
      out.push(escaped(String(node)));
  } else if (Array.isArray(node)) {
    for (const child of node) write(child, parent, out);
  } else {
    const { type, props } = node as VNode<Props>;
    if (typeof type === "string") writeElement(type, props, parent, out);
    else write((type as (props: Props) => ComponentChildren)(props), parent, out);
  }
}

function writeElement(tag: string, props: Props, parent: Style, out: string[]): void {
  const style = parent.child(tag, props.class, props.style);
  const look = lookOf(style);
  if (look === null) return;
  // Many readers ignore `dominant-baseline`, so text is moved to where that would put it.
  const drop = tag === "text" ? BASELINE * Number.parseFloat(style.values["font-size"] ?? "") : 0;
  const attributes = drop ? { ...props, y: Number(props.y ?? 0) + drop } : props;
  let start = `<${tag}`;
  for (const name in attributes) {
    const value = attributes[name];
    if (typeof value === "number" && !UNWRITTEN.test(name)) start += ` ${name}="${rounded(value)}"`;
    if (typeof value === "string" && !UNWRITTEN.test(name)) start += ` ${name}="${escaped(value)}"`;
  }
  if (props.children === undefined) {
    out.push(`${start}${look}/>`);
    return;
  }
  out.push(`${start}${look}>`);
  write(props.children, style, out);
  out.push(`</${tag}>`);
}

/** A standalone SVG of `area`, in which one unit is one pixel. */
export function writeSvg(title: string, area: Rect, content: ComponentChildren): string {
  const [x, y] = [Math.floor(area.x), Math.floor(area.y)];
  const [width, height] = [Math.ceil(area.width), Math.ceil(area.height)];
  const fonts = surface.child("text").values["font-family"]?.replaceAll('"', "");
  const out = [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}"`,
    ` viewBox="${x} ${y} ${width} ${height}" role="img" font-family="${fonts}" fill="none"`,
    ` xml:space="preserve"><title>${escaped(fitText(title, "label", WIDEST_TITLE).text)}</title>`,
  ];
  write([<rect class="gv-paper" {...{ x, y, width, height }} />, content], surface, out);
  return `${out.join("")}</svg>`;
}
