// Applies the cascade and inheritance to elements that have no DOM.
import { formatHex, type Rgb } from "culori/fn";
import { computeColor } from "./colors";
import { matches, type Rule, type Subject } from "./rules";

type Properties = Readonly<Record<string, string | undefined>>;

/** The properties used here that apply to an element itself, and that its children do not inherit. */
const NOT_INHERITED: Properties = { opacity: undefined, display: undefined };

/** The computed style of all the elements that have the same tag, classes, style and ancestors. */
export class Style implements Subject {
  /** With variables substituted. `currentcolor` stays, because a child may have another colour. */
  readonly values: Properties;
  private readonly color: Rgb | undefined;
  private readonly children = new Map<string, Style>();

  constructor(
    private readonly rules: readonly Rule[],
    readonly tag: string,
    readonly classes: readonly string[],
    readonly parent: Style | undefined = undefined,
    inline: Properties = {},
  ) {
    const declared: Record<string, string> = {};
    for (const { selector, declarations, lastClass } of rules) {
      if (lastClass && !classes.includes(lastClass)) continue;
      if (matches(selector, this)) Object.assign(declared, declarations);
    }
    const { color: inlineColor, ...others } = inline;
    Object.assign(declared, others);

    const substitute = (text: string): string =>
      text.replace(/var\((--[\w-]+)\)/g, (_, name: string) => {
        return substitute(declared[name] ?? parent?.values[name] ?? "");
      });
    const values = Object.assign(Object.create(parent?.values ?? null), NOT_INHERITED);
    for (const [name, text] of Object.entries(declared))
      values[name] = text.includes("var(") ? substitute(text) : text;
    this.values = values;

    // A browser ignores an inline colour that it cannot read, and takes the sheet's.
    const compute = (text?: string) =>
      text ? computeColor(substitute(text), parent?.color) : undefined;
    this.color = compute(inlineColor) ?? compute(declared.color) ?? parent?.color;
  }

  child(tag: string, className = "", inline?: Properties): Style {
    const key = `${tag} ${className} ${inline ? JSON.stringify(inline) : ""}`;
    let style = this.children.get(key);
    if (!style) {
      style = new Style(this.rules, tag, className.split(" "), this, inline);
      this.children.set(key, style);
    }
    return style;
  }

  /** A property such as `fill` as `#rrggbb`, `none` or `url(...)`, and its opacity. */
  paint(property: string): { color: string; opacity: number } | undefined {
    const value = this.values[property];
    if (value === undefined) return undefined;
    const color = value === "none" ? undefined : computeColor(value, this.color);
    const opacity = Number(this.values[opacityOf(property)] ?? 1) * (color?.alpha ?? 1);
    return { color: color ? formatHex(color) : value, opacity };
  }
}

/** `fill-opacity` for `fill`, and `stop-opacity` for `stop-color`. */
export const opacityOf = (property: string) => `${property.replace("-color", "")}-opacity`;
