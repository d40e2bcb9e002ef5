/** What a role means, for a student. */
export interface Explanation {
  readonly text: string;
  /** One equation on each line. `_{…}` is a subscript and `^{…}` a superscript. */
  readonly formula: string;
}

export function explain(text: string, ...equations: string[]): Explanation {
  return { text, formula: equations.join("\n") };
}
