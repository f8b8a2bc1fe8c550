// The filters, tests and operators that @huggingface/jinja lacks, or answers otherwise than Python's Jinja.
// Each gives undefined to leave the answer to the library.
import { splitLines, STRING_METHODS, strip, titleFilter } from "./strings.ts";
import { areEqual, itemsOf, jsonOf, listOf, textOf, type Value, valueOf } from "./values.ts";

type Filter = (operand: Value, ...args: never[]) => Value | undefined;

const ofText =
  (filter: (text: string, ...args: never[]) => unknown): Filter =>
  (operand, ...args) =>
    valueOf(filter(textOf(operand), ...args));

const ofItems =
  (filter: (items: Value[], ...args: never[]) => Value | undefined): Filter =>
  (operand, ...args) => {
    const items = itemsOf(operand);
    return items && (filter(items, ...args) ?? valueOf(undefined));
  };

function indent(text: string, width: number | string = 4, first = false, blank = false): string {
  const margin = typeof width === "number" ? " ".repeat(width) : width;
  const isIndented = (line: string, at: number): boolean => (at === 0 ? first : blank || line !== "");
  return splitLines(`${text}\n`)
    .map((line, at) => (isIndented(line, at) ? margin + line : line))
    .join("\n");
}

const length: Filter = ({ value }) => {
  if (typeof value === "string") return valueOf([...value].length);
  return valueOf(Array.isArray(value) ? value.length : value instanceof Map ? value.size : 0);
};

export const FILTERS: Record<string, Filter | undefined> = {
  string: ofText((text) => text),
  safe: ofText((text) => text),
  trim: ofText((text, chars?: string) => strip(text, chars)),
  upper: ofText(STRING_METHODS.upper),
  lower: ofText(STRING_METHODS.lower),
  capitalize: ofText(STRING_METHODS.capitalize),
  replace: ofText(STRING_METHODS.replace),
  title: ofText(titleFilter),
  indent: ofText(indent),
  tojson: (operand, ...args) => valueOf(jsonOf(operand, ...(args as []))),
  length,
  count: length,
  list: ofItems(listOf),
  first: ofItems((items) => items.at(0)),
  last: ofItems((items) => items.at(-1)),
  join: ofItems((items, separator = "", attribute?: string) => {
    const parts = attribute ? items.map(({ value }) => (value as Map<string, Value>).get(attribute)!) : items;
    return valueOf(parts.map(textOf).join(separator as string));
  }),
  reverse: ({ value }) => (typeof value === "string" ? valueOf([...value].reverse().join("")) : undefined),
  items: ({ type }) => (type === "UndefinedValue" ? listOf([]) : undefined),
};

export const TESTS: Record<string, ((operand: Value) => boolean) | undefined> = {
  iterable: ({ type, value }) =>
    type === "UndefinedValue" || typeof value === "string" || value instanceof Object,
  number: ({ value }) => typeof value === "number" || typeof value === "boolean",
  float: ({ type }) => type === "FloatValue",
  lower: (operand) => STRING_METHODS.islower(textOf(operand)),
  upper: (operand) => STRING_METHODS.isupper(textOf(operand)),
};

function holds(whole: Value, part: Value): boolean | undefined {
  return typeof whole.value === "string" ? undefined : itemsOf(whole)?.some((item) => areEqual(item, part));
}

export const OPERATORS: Record<string, ((left: Value, right: Value) => unknown) | undefined> = {
  "==": areEqual,
  "!=": (left, right) => !areEqual(left, right),
  "~": (left, right) => textOf(left) + textOf(right),
  in: (left, right) => holds(right, left),
  "not in": (left, right) => (holds(right, left) === undefined ? undefined : !holds(right, left)),
  "*": ({ value: a }, { value: b }) =>
    typeof a === "string" && typeof b === "number" ? a.repeat(Math.max(0, b)) : undefined,
  // The remainder has the divisor's sign.
  "%": ({ value: a }, { value: b }) =>
    typeof a === "number" && typeof b === "number" && a * b < 0 ? ((a % b) + b) % b : undefined,
};
