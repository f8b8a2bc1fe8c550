// Python's string methods. Positions and lengths count code points.

/** Python's white space has the four separators and U+0085, but not the byte-order mark. */
const SPACE = String.raw`\p{White_Space}\x1c-\x1f`;
const IS_SPACE = new RegExp(`^[${SPACE}]+$`, "u");
const WORDS = new RegExp(`[^${SPACE}]+`, "gu");
const LINE_END = String.raw`\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]`;
/** Where Jinja's `title` filter sees a word, which is not where `str.title` does. */
const TITLE_WORDS = new RegExp(`[^-({[<${SPACE}]+`, "gu");

type Maybe<T> = T | null | undefined;

export function strip(
  text: string,
  chars?: Maybe<string>,
  sides: "left" | "right" | "both" = "both",
): string {
  const points = [...(chars ?? "")];
  const edge = (test: (point: string) => boolean, unit: string): number =>
    (typeof chars === "string" ? points.find(test)?.length : Number(IS_SPACE.test(unit))) ?? 0;
  let [start, end] = [0, text.length];
  for (let step = 1; sides !== "right" && step > 0 && start < end; start += step)
    step = edge((point) => text.startsWith(point, start), text[start]);
  for (let step = 1; sides !== "left" && step > 0 && start < end; end -= step)
    step = edge((point) => text.endsWith(point, end), text[end - 1]);
  return text.slice(start, end);
}

function split(text: string, separator?: Maybe<string>, most = -1): string[] {
  if (separator === "") throw new Error("empty separator");
  if (typeof separator === "string") {
    const parts = text.split(separator);
    return most < 0 || parts.length <= most
      ? parts
      : [...parts.slice(0, most), parts.slice(most).join(separator)];
  }
  const words = [...text.matchAll(WORDS)].slice(0, most < 0 ? undefined : most + 1);
  return words.map((word, at) => (at === most ? text.slice(word.index) : word[0]));
}

const reversed = (text: string): string => [...text].reverse().join("");

function rsplit(text: string, separator?: Maybe<string>, most = -1): string[] {
  return split(reversed(text), separator && reversed(separator), most)
    .map(reversed)
    .reverse();
}

export function splitLines(text: string, keepsEnds = false): string[] {
  const lines = [...text.matchAll(new RegExp(`([^]*?)(?:${LINE_END}|$)`, "g"))].filter(
    ([line]) => line !== "",
  );
  return lines.map((line) => line[keepsEnds ? 0 : 1]);
}

function capitalize(text: string): string {
  const [first = ""] = text;
  // The upper case of ß or of a ligature is several letters, and its title case has one capital.
  const [capital = "", ...rest] = first.toUpperCase();
  return capital + rest.join("").toLowerCase() + text.toLowerCase().slice(first.toLowerCase().length);
}

export function titleFilter(text: string): string {
  return text.replace(
    TITLE_WORDS,
    ([...word]) => word[0].toUpperCase() + word.slice(1).join("").toLowerCase(),
  );
}

type Range = [start?: Maybe<number>, end?: Maybe<number>];

/** Undefined if the range starts after its end, where Python finds nothing, not even an empty text. */
function within(text: string, ...[from, to]: Range): { part: string; start: number } | undefined {
  const points = [...text];
  const place = (at: number): number => (at < 0 ? Math.max(0, points.length + at) : at);
  const [start, end] = [place(from ?? 0), Math.min(place(to ?? Infinity), points.length)];
  return start > end ? undefined : { part: points.slice(start, end).join(""), start };
}

const finder =
  (method: "indexOf" | "lastIndexOf") =>
  (text: string, sought: string, ...range: Range): number => {
    const { part, start = 0 } = within(text, ...range) ?? {};
    const at = part?.[method](sought) ?? -1;
    return at < 0 ? -1 : start + [...part!.slice(0, at)].length;
  };

const affixTest =
  (method: "startsWith" | "endsWith") =>
  (text: string, affixes: string | string[], ...range: Range): boolean =>
    [affixes].flat().some((affix) => within(text, ...range)?.part[method](affix));

function found(at: number): number {
  if (at < 0) throw new Error("substring not found");
  return at;
}

/** The pieces between the places where `sought` stands. An empty text stands around every character. */
function piecesAround(text: string, sought: string): string[] {
  return sought === "" ? ["", ...text, ""] : text.split(sought);
}

function replace(text: string, old: string, fresh: string, most?: Maybe<number>): string {
  const count = (most ?? -1) < 0 ? Infinity : most!;
  return piecesAround(text, old).reduce((sum, piece, at) => sum + (at <= count ? fresh : old) + piece);
}

export const STRING_METHODS = {
  strip: (text: string, chars?: Maybe<string>) => strip(text, chars),
  lstrip: (text: string, chars?: Maybe<string>) => strip(text, chars, "left"),
  rstrip: (text: string, chars?: Maybe<string>) => strip(text, chars, "right"),
  split,
  rsplit,
  splitlines: splitLines,
  partition(text: string, separator: string) {
    const [before, after] = split(text, separator, 1);
    return after === undefined ? [text, "", ""] : [before, separator, after];
  },
  rpartition(text: string, separator: string) {
    const [before, after] = rsplit(text, separator, 1);
    return after === undefined ? ["", "", text] : [before, separator, after];
  },
  join: (text: string, parts: string | string[]) => [...parts].join(text),
  replace,
  removeprefix: (text: string, prefix: string) =>
    text.startsWith(prefix) ? text.slice(prefix.length) : text,
  removesuffix: (text: string, suffix: string) =>
    text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text,
  startswith: affixTest("startsWith"),
  endswith: affixTest("endsWith"),
  find: finder("indexOf"),
  rfind: finder("lastIndexOf"),
  index: (text: string, sought: string, ...range: Range) => found(finder("indexOf")(text, sought, ...range)),
  rindex: (text: string, sought: string, ...range: Range) =>
    found(finder("lastIndexOf")(text, sought, ...range)),
  count(text: string, sought: string, ...range: Range) {
    const part = within(text, ...range)?.part;
    return part === undefined ? 0 : piecesAround(part, sought).length - 1;
  },
  upper: (text: string) => text.toUpperCase(),
  lower: (text: string) => text.toLowerCase(),
  capitalize,
  title: (text: string) => text.replace(/\p{Cased}+/gu, capitalize),
  isspace: (text: string) => IS_SPACE.test(text),
  isalpha: (text: string) => /^\p{L}+$/u.test(text),
  isalnum: (text: string) => /^[\p{L}\p{N}]+$/u.test(text),
  islower: (text: string) => /\p{Lowercase}/u.test(text) && !/[\p{Uppercase}\p{Lt}]/u.test(text),
  isupper: (text: string) => /\p{Uppercase}/u.test(text) && !/[\p{Lowercase}\p{Lt}]/u.test(text),
} satisfies Record<string, (text: string, ...args: never[]) => unknown>;

/** The arguments that may be given by name, in their order. */
export const KEYWORDS: Record<string, string[] | undefined> = {
  split: ["sep", "maxsplit"],
  rsplit: ["sep", "maxsplit"],
  splitlines: ["keepends"],
  replace: ["old", "new", "count"],
  trim: ["chars"],
  indent: ["width", "first", "blank"],
  join: ["d", "attribute"],
  tojson: ["ensure_ascii", "indent", "separators", "sort_keys"],
};
