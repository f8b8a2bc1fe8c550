// The values of @huggingface/jinja, printed and compared as Python's are.
import { Environment } from "@huggingface/jinja";

export type Value = ReturnType<Environment["lookupVariable"]>;

/** The library exports no constructor of values, but a scope converts what it is given. */
const converter = new Environment();

export function valueOf(plain: unknown): Value {
  converter.variables.clear();
  return converter.set("value", plain);
}

export function listOf(items: Value[]): Value {
  return Object.assign(valueOf([]), { value: items });
}

export function plainOf({ value }: Value): unknown {
  if (Array.isArray(value)) return value.map(plainOf);
  return value instanceof Map
    ? Object.fromEntries([...value].map(([key, item]) => [key, plainOf(item)]))
    : value;
}

/** What a loop over it gives. Undefined if it cannot be looped over. */
export function itemsOf({ type, value }: Value): Value[] | undefined {
  if (Array.isArray(value)) return value;
  if (type === "UndefinedValue") return [];
  if (typeof value === "string") return [...value].map(valueOf);
  return value instanceof Map ? [...value.keys()].map(valueOf) : undefined;
}

export function areEqual(left: Value, right: Value): boolean {
  const [a, b] = [left.value, right.value];
  // The library holds both none and an undefined value as undefined.
  if (a === undefined) return left.type === right.type;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, at) => areEqual(item, b[at]));
  if (a instanceof Map && b instanceof Map)
    return a.size === b.size && [...a].every(([key, item]) => b.has(key) && areEqual(item, b.get(key)!));
  return (typeof a === "boolean" ? Number(a) : a) === (typeof b === "boolean" ? Number(b) : b);
}

function numberText({ type }: Value, value: number): string {
  if (type === "IntegerValue" && Math.abs(value) < 1e21) return String(value);
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e16))
    return value.toExponential().replace(/e([+-])(\d)$/, "e$10$2");
  return Number.isInteger(value) ? value.toFixed(1) : String(value);
}

const ESCAPES: Record<string, string | undefined> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function quoted(text: string): string {
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escaped = text.replace(/(?! )[\\\p{C}\p{Z}]/gu, (point) => {
    const code = point.codePointAt(0)!;
    const [letter, digits] = code < 0x100 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
    return ESCAPES[point] ?? `\\${letter}${code.toString(16).padStart(digits, "0")}`;
  });
  return quote + escaped.replaceAll(quote, `\\${quote}`) + quote;
}

/** Python's `str`. */
export function textOf(given: Value): string {
  const { type, value } = given;
  const repr = (item: Value): string => (typeof item.value === "string" ? quoted(item.value) : textOf(item));
  if (type === "UndefinedValue") return "";
  if (type === "NullValue") return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") return numberText(given, value);
  if (value instanceof Map)
    return `{${[...value].map(([key, item]) => `${quoted(key)}: ${repr(item)}`).join(", ")}}`;
  if (!Array.isArray(value)) return String(value);
  const items = value.map(repr).join(", ");
  return type === "TupleValue" ? `(${items}${value.length === 1 ? "," : ""})` : `[${items}]`;
}

/** `json.dumps`, with the arguments of transformers' `tojson` filter. */
export function jsonOf(
  root: Value,
  isAscii = false,
  indent: number | string | null = null,
  separators: string[] | null = null,
  sortsKeys = false,
): string {
  const [comma, colon] = separators ?? [indent === null ? ", " : ",", ": "];
  const step = typeof indent === "number" ? " ".repeat(indent) : indent;
  const newLine = (depth: number): string => (step === null ? "" : `\n${step.repeat(depth)}`);
  function write(given: Value, depth: number): string {
    const { type, value } = given;
    const enclose = ([open, close]: string, items: string[]): string =>
      items.length === 0
        ? open + close
        : open + newLine(depth + 1) + items.join(comma + newLine(depth + 1)) + newLine(depth) + close;
    if (type === "UndefinedValue") throw new Error("an undefined value cannot be written as JSON");
    if (typeof value === "number") return numberText(given, value);
    if (Array.isArray(value))
      return enclose(
        "[]",
        value.map((item) => write(item, depth + 1)),
      );
    if (!(value instanceof Map)) return JSON.stringify(value ?? null);
    const keys = sortsKeys ? [...value.keys()].sort() : [...value.keys()];
    return enclose(
      "{}",
      keys.map((key) => JSON.stringify(key) + colon + write(value.get(key)!, depth + 1)),
    );
  }
  const json = write(root, 0);
  return isAscii
    ? json.replace(/[\x7f-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    : json;
}
