// Keeps the special tokens that a message spells apart from those that a template prints around it.
// scaleout/trainer/chat_tokens.py does the same in Python.

/** Digits, which no filter of a template changes; random, so that no row can hold them. */
const MARK = crypto.getRandomValues(new BigUint64Array(2)).join("");
const MASKED = `${MARK}:(\\d+):`;

/** What stands for a special token in a text whose spelled-out ones are plain text. */
export function aliasOf(token: string): string {
  return MARK + token;
}

export class SpecialTokens {
  private readonly anyToken: RegExp;
  private readonly firstCharacters: RegExp;
  private readonly maskedOrToken: RegExp;

  constructor(tokens: readonly string[]) {
    const longestFirst = tokens.toSorted((a, b) => b.length - a.length);
    const pattern =
      longestFirst.map((token) => token.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|") || "[]";
    this.anyToken = new RegExp(pattern, "g");
    this.firstCharacters = new RegExp(`(?=${pattern})[^]`, "gu");
    this.maskedOrToken = new RegExp(`${MASKED}|${pattern}`, "g");
  }

  /** Those that are spelled in a text, or in any string of a JSON value. */
  spelledIn(value: unknown, found: string[] = []): string[] {
    if (typeof value === "string") for (const token of value.match(this.anyToken) ?? []) found.push(token);
    else if (Array.isArray(value)) for (const item of value) this.spelledIn(item, found);
    else if (value instanceof Object) this.spelledIn(Object.entries(value), found);
    return found;
  }

  /** A copy in which the first character of each is written as a number. */
  mask<T>(value: T): T {
    if (typeof value === "string")
      return value.replace(this.firstCharacters, (first) => `${MARK}:${first.codePointAt(0)}:`) as T;
    if (Array.isArray(value)) return value.map((item: unknown) => this.mask(item)) as T;
    if (!(value instanceof Object)) return value;
    return Object.fromEntries(Object.entries(value).map((entry) => this.mask(entry))) as T;
  }

  /** Undoes `mask`, and renames the tokens that were never masked. */
  unmask(text: string, rename = (token: string): string => token): string {
    return text.replace(this.maskedOrToken, (match, code?: string) =>
      code ? String.fromCodePoint(Number(code)) : rename(match),
    );
  }
}
