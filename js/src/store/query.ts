import type { Summary } from "../wire";

/** One word of a query, in lower case, with each thing that it could mean. */
export interface Term {
  readonly text: string;
  /** Consecutive dimensions, with symbols abbreviated as in shapes. Empty for a bare type. */
  readonly dims?: readonly string[];
  readonly dtype?: string;
  readonly attribute?: { readonly key: string; readonly items: readonly string[] };
}

const DTYPE = /^(?:(?:bf|[fiuc])\d+\w*|bool|string)$/;

export function parseQuery(query: string, symbols: Summary["symbols"]): Term[] {
  const abbreviations = new Map<string, string>();
  for (const [short, full] of symbols) {
    abbreviations.set(short.toLowerCase(), short.toLowerCase());
    abbreviations.set(full.toLowerCase(), short.toLowerCase());
  }
  return query
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/ ?([=,×]) ?/g, "$1")
    .replace(/(?<=\d) x (?=\d)/g, "×")
    .split(" ")
    .filter(Boolean)
    .map((text) => ({ text, ...(asAttribute(text) ?? asShape(text, abbreviations)) }));
}

function asAttribute(text: string): Partial<Term> | undefined {
  const at = text.indexOf("=");
  if (at < 1) return undefined;
  const items = text.slice(at + 1).split(/[,×()[\]"']+|(?<=\d)x(?=\d)/);
  return { attribute: { key: text.slice(0, at), items: items.filter(Boolean) } };
}

function asShape(text: string, abbreviations: ReadonlyMap<string, string>): Partial<Term> {
  if (DTYPE.test(abbreviate(text))) return { dtype: abbreviate(text), dims: [] };
  const [, dtype = "", list = text] = /^(\w*)[[(](.*?)[\])]?$/.exec(text) ?? [];
  const isDim = (word: string) => /^(\d+|\?)$/.test(word) || abbreviations.has(word);
  const words = list
    .split(/[,×]/)
    .map((word) => word.replace(/['"]/g, ""))
    .flatMap((word) => (!isDim(word) && word.split("x").every(isDim) ? word.split("x") : [word]))
    .filter(Boolean);
  if (!words.length && !dtype) return {};
  return { dtype: abbreviate(dtype), dims: words.map((word) => abbreviations.get(word) ?? word) };
}

/** NumPy's spelling of an element type, in the short form that values carry. */
function abbreviate(dtype: string): string {
  return dtype.replace(/^(bf|f)loat(?=\d)|^(u)int(?=\d)|^(i)nt(?=\d)/, "$1$2$3");
}
