// Reads the front end's own style sheets into rules that can be matched without a DOM.
import { parse, type Selector } from "css-what";

/** An element, as far as selectors can see it. */
export interface Subject {
  readonly tag: string;
  readonly classes: readonly string[];
  readonly parent: Subject | undefined;
}

export interface Rule {
  readonly selector: readonly Selector[];
  readonly declarations: Readonly<Record<string, string>>;
  /** The class that the selector ends in, if any. It rules most elements out quickly. */
  readonly lastClass: string | undefined;
}

/** One class outweighs any number of tags that a selector has. */
const CLASS_WEIGHT = 100;

/**
 * The rules of a style sheet, weakest first. Nested rules and those in `@supports` count, and
 * those in other at-rules do not. No string in the sheet may hold a brace or a semicolon.
 */
export function parseRules(css: string): Rule[] {
  const rules: Rule[] = [];
  const open: { selectors: string; skipped: boolean; declarations: Record<string, string> }[] = [];
  for (const [, part = "", end] of css.matchAll(/([^{};]*)([{};])/g)) {
    const text = part.trim();
    const outer = open.at(-1);
    if (end === "{") {
      const isAtRule = text.startsWith("@");
      const around = outer?.selectors ?? "";
      const selectors = isAtRule ? around : nest(text, around);
      const skipped = Boolean(outer?.skipped) || (isAtRule && !text.startsWith("@supports"));
      const declarations = {};
      open.push({ selectors, skipped, declarations });
      for (const selector of skipped ? [] : parse(selectors)) {
        const last = selector.at(-1);
        const isClass = last?.type === "attribute" && last.name === "class";
        rules.push({ selector, declarations, lastClass: isClass ? last.value : undefined });
      }
      continue;
    }
    const colon = text.indexOf(":");
    if (outer && colon > 0) outer.declarations[text.slice(0, colon)] = text.slice(colon + 1).trim();
    if (end === "}") open.pop();
  }
  const weights = new Map(rules.map((rule) => [rule, specificity(rule.selector)]));
  return rules.sort((a, b) => (weights.get(a) ?? 0) - (weights.get(b) ?? 0));
}

/** Splits at the separators that lie outside all parentheses. */
export function splitOutside(text: string, separator: "," | " "): string[] {
  const parts: string[] = [];
  let depth = 0;
  for (const piece of text.split(separator)) {
    parts.push(depth ? `${parts.pop()}${separator}${piece}` : piece);
    depth += piece.split("(").length - piece.split(")").length;
  }
  return parts.map((part) => part.trim()).filter(Boolean);
}

function nest(selectors: string, around: string): string {
  if (!around) return selectors;
  return splitOutside(selectors, ",")
    .map((one) => (one.includes("&") ? one : `& ${one}`).replaceAll("&", `:is(${around})`))
    .join();
}

function specificity(selector: readonly Selector[]): number {
  let sum = 0;
  for (const part of selector) {
    if (part.type === "pseudo" && Array.isArray(part.data)) {
      if (part.name !== "where") sum += Math.max(...part.data.map(specificity));
    } else if (part.type === "attribute" || part.type === "pseudo") sum += CLASS_WEIGHT;
    else if (part.type === "tag") sum += 1;
  }
  return sum;
}

/**
 * Whether a selector, up to its part `last`, matches by tags, classes and ancestors. Nothing is
 * hovered or focused, and no attribute is set, which makes the theme the light one.
 */
export function matches(
  selector: readonly Selector[],
  subject: Subject | undefined,
  last = selector.length - 1,
): boolean {
  const part = selector[last];
  if (!subject || !part) return subject !== undefined;
  switch (part.type) {
    case "attribute":
      if (part.name !== "class" || !subject.classes.includes(part.value)) return false;
      break;
    case "tag":
      if (part.name !== subject.tag) return false;
      break;
    case "pseudo": {
      if (!Array.isArray(part.data)) return false;
      const isListed = part.data.some((inner) => matches(inner, subject));
      if (isListed === (part.name === "not")) return false;
      break;
    }
    case "child":
      return matches(selector, subject.parent, last - 1);
    case "descendant":
      for (let above = subject.parent; above; above = above.parent) {
        if (matches(selector, above, last - 1)) return true;
      }
      return false;
    case "universal":
      break;
    default:
      return false;
  }
  return matches(selector, subject, last - 1);
}
