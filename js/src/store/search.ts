import type { ValueInfo, WireBox } from "../wire";
import { ancestors } from "./links";
import { parseQuery, type Term } from "./query";
import { FRAME, type HeldLevel, type Scene, type SearchHit, type SearchResult } from "./types";

const MAX_HITS = 300;

/** How much a match counts, by where it is found. */
const WEIGHT = {
  name: 11,
  label: 10,
  op: 9,
  attribute: 8,
  module: 7,
  result: 6,
  constant: 5,
  folded: 4,
  detail: 3,
  // A group repeats the tensors of the operators inside it, which are the better answer.
  groupResult: 2,
  argument: 1,
};

/** How much a match counts, by how closely it fits. */
const FIT = { exact: 100, ending: 40, prefix: 30, word: 20, part: 8 };

interface Entry {
  readonly box: WireBox;
  readonly texts: readonly { lower: string; shown: string; weight: number }[];
  readonly tensors: readonly { value: ValueInfo; dims: string[]; weight: number }[];
}

interface Match {
  score: number;
  text: string;
}

interface Found extends Match {
  box: WireBox;
  /** All the boxes of the module that the query names, of which `box` is the largest. */
  members?: WireBox[];
}

const entriesByLevel = new WeakMap<HeldLevel, Entry[]>();

/** Finds the boxes that match every word. Equal matches keep their reading order. */
export function search(scene: Scene, query: string): SearchResult {
  const terms = parseQuery(query, scene.summary.symbols);
  if (!terms.length) return { hits: [], total: 0, partial: false };
  const phrase = query.trim().toLowerCase();
  const path = dotted(phrase);
  const matches: Found[] = [];
  const modules = new Map<string, WireBox[]>();
  let partial = false;

  const pending = entriesOf(scene.levels.get(FRAME)).toReversed();
  for (let entry = pending.pop(); entry; entry = pending.pop()) {
    const match = matchEntry(entry, terms, phrase);
    if (match) matches.push({ ...match, box: entry.box });
    for (const module of entry.box.modules ?? []) {
      if (!`.${module.toLowerCase()}`.endsWith(`.${path}`)) continue;
      modules
        .set(module, modules.get(module) ?? [])
        .get(module)
        ?.push(entry.box);
    }
    if (!entry.box.canOpen) continue;
    const inside = scene.levels.get(entry.box.id);
    partial ||= !inside;
    for (const child of entriesOf(inside).toReversed()) pending.push(child);
  }

  const found = withModules(matches, modules, path).sort((a, b) => b.score - a.score);
  const hits = found.slice(0, MAX_HITS).map((one) => hitOf(scene, one));
  return { hits, total: found.length, partial };
}

/** PyTorch users write `encoder.layer.2` for `encoder/layer.2`. */
const dotted = (path: string) => path.replace(/^\/+|\/+$/g, "").replaceAll("/", ".");

/** Makes one hit of each module that the query names, in the place of the hits on its boxes. */
function withModules(matches: Found[], modules: Map<string, WireBox[]>, path: string): Found[] {
  const byBox = new Map(matches.map((match) => [match.box, match]));
  const wholes: Found[] = [];
  for (const [text, members] of modules) {
    const isExact = text.toLowerCase() === path;
    const box = members.reduce((a, b) => ((b.ops ?? 1) > (a.ops ?? 1) ? b : a));
    // An operator's own name goes before a module's, as it does for a target in Python.
    let score = WEIGHT.name * (isExact ? FIT.exact : FIT.ending) - 1;
    if (members.length === 1) score = Math.max(score, byBox.get(box)?.score ?? 0);
    wholes.push({ box, members, score, text });
  }
  for (const whole of wholes.sort((a, b) => a.score - b.score)) {
    const outranks = ({ box, score }: Found) =>
      score > whole.score && (box.op !== undefined || whole.text.toLowerCase() !== path);
    for (const member of whole.members ?? []) {
      const own = byBox.get(member);
      if (own && !outranks(own)) byBox.delete(member);
    }
    if (!byBox.has(whole.box)) byBox.set(whole.box, whole);
  }
  return [...byBox.values()];
}

function hitOf(scene: Scene, { box, text, members = [] }: Found): SearchHit {
  const path = ancestors(scene, box.id);
  const hit = { box: box.id, label: box.title ?? box.label, match: text, path };
  if (members.length < 2) return hit;
  const boxes = members.map(({ id }) => id);
  return { ...hit, module: { boxes, open: boxes.flatMap((id) => ancestors(scene, id)) } };
}

function matchEntry(entry: Entry, terms: readonly Term[], phrase: string): Match | null {
  // A whole name wins even if it holds spaces, commas or an equals sign.
  const named = entry.texts.find(({ lower }) => lower === phrase);
  if (named) return { score: named.weight * FIT.exact * terms.length, text: named.shown };

  let score = 0;
  const texts: string[] = [];
  for (const term of terms) {
    const match = matchTerm(entry, term);
    if (!match.score) return null;
    score += match.score;
    if (!texts.includes(match.text)) texts.push(match.text);
  }
  return { score, text: texts.join(" · ") };
}

function matchTerm({ box, texts, tensors }: Entry, term: Term): Match {
  const best = { score: 0, text: "" };
  for (const { lower, shown, weight } of texts) {
    const score = weight * fitText(lower, term.text);
    if (score > best.score) Object.assign(best, { score, text: shown });
  }
  for (const { value, dims, weight } of term.dims ? tensors : []) {
    const score = weight * fitShape(value, dims, term);
    if (score > best.score) Object.assign(best, { score, text: describe(value) });
  }
  for (const [key, value] of box.attrs ?? []) {
    const score = WEIGHT.attribute * fitAttribute(key.toLowerCase(), value.toLowerCase(), term);
    if (score > best.score) Object.assign(best, { score, text: `${key} = ${value}` });
  }
  return best;
}

function fitText(text: string, word: string): number {
  const at = text.indexOf(word);
  if (at < 0) return 0;
  if (text.length === word.length) return FIT.exact;
  const startsWord = (index: number) => !/[\p{L}\p{N}]/u.test(text[index - 1] ?? "");
  if (text.endsWith(word) && startsWord(text.length - word.length)) return FIT.ending;
  // "layer.1" is only a part of "layer.10".
  if (/\d$/.test(word) && /\d/.test(text[at + word.length] ?? "")) return FIT.part;
  if (at === 0) return FIT.prefix;
  return startsWord(at) ? FIT.word : FIT.part;
}

function fitShape(value: ValueInfo, dims: readonly string[], term: Term): number {
  const wanted = term.dims ?? [];
  if (term.dtype && term.dtype !== value.dtype) return 0;
  for (let start = 0; start + wanted.length <= dims.length; start++) {
    if (wanted.every((dim, index) => dim === dims[start + index])) {
      return wanted.length === dims.length && wanted.length > 1 ? FIT.exact : FIT.ending;
    }
  }
  return 0;
}

function fitAttribute(key: string, value: string, term: Term): number {
  if (!term.attribute) {
    return key === term.text || value === term.text ? FIT.word : 0;
  }
  const wanted = term.attribute;
  if (!key.startsWith(wanted.key)) return 0;
  const items = value.split(/[\s,×()[\]"']+/).filter(Boolean);
  const equal = (a: string, b = "") => a === b || Number(a) === Number(b);
  if (items.length === wanted.items.length && items.every((x, i) => equal(x, wanted.items[i]))) {
    return key === wanted.key ? FIT.exact : FIT.ending;
  }
  const [first, ...rest] = wanted.items;
  if (first === undefined) return FIT.word;
  if (rest.length) return `,${items},`.includes(`,${wanted.items},`) ? FIT.word : 0;
  const isNumber = !Number.isNaN(Number(first));
  return items.some((x) => (isNumber ? equal(x, first) : x.startsWith(first))) ? FIT.word : 0;
}

function describe(value: ValueInfo): string {
  return `${value.dtype ?? ""}[${value.shape?.join(",") ?? ""}] ${value.name ?? value.id}`;
}

function entriesOf(level: HeldLevel | undefined): Entry[] {
  if (!level) return [];
  let entries = entriesByLevel.get(level);
  if (!entries) {
    entries = [...level.boxes.values()].map((box) => entryOf(box, level));
    entriesByLevel.set(level, entries);
  }
  return entries;
}

function entryOf(box: WireBox, level: HeldLevel): Entry {
  const texts: Entry["texts"][number][] = [];
  const tensors: Entry["tensors"][number][] = [];
  const addText = (text: string | undefined, weight: number, shown = text) => {
    if (text && shown) texts.push({ lower: text.toLowerCase(), shown, weight });
  };
  const addTensor = (id: string | undefined, weight: number) => {
    const value = id === undefined ? undefined : level.values.get(id);
    if (!value) return;
    addText(value.name ?? value.id, weight);
    const dims = (value.shape ?? []).map((dim) => dim.toLowerCase().replaceAll(" ", ""));
    tensors.push({ value, dims, weight });
  };

  // The list of hits shows the label anyway, so the name is what tells them apart.
  const name = box.name || box.label;
  // A stack has the name of the scope that it lies in.
  if (box.name !== box.label) addText(box.name, box.repeat ? WEIGHT.module : WEIGHT.name);
  addText(box.label, WEIGHT.label, name);
  addText(box.title, WEIGHT.label, name);
  addText(box.op, WEIGHT.op, name);
  for (const module of box.modules ?? []) addText(module, WEIGHT.module);
  for (const pin of box.outputs) {
    addTensor(pin.value, box.canOpen ? WEIGHT.groupResult : WEIGHT.result);
  }
  for (const pin of box.inputs) if (pin.inside) addTensor(pin.value, WEIGHT.constant);
  for (const value of box.foldedValues ?? []) addText(value, WEIGHT.result);
  for (const [op, foldedName] of box.folded ?? []) {
    addText(foldedName, WEIGHT.folded);
    addText(op, WEIGHT.folded, `${op} ${foldedName}`);
  }
  addText(box.detail, WEIGHT.detail);
  addText(box.shapes, WEIGHT.groupResult);
  for (const pin of box.inputs) {
    if (!pin.inside && !box.canOpen) addTensor(pin.value, WEIGHT.argument);
  }
  return { box, texts, tensors };
}
