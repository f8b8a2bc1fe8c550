// JSON Lines, and JSON in the layouts that scripts and pandas write.
import { DataError } from "../../core/errors.ts";
import { holdsConversation } from "../messages.ts";
import { isKnownName, NAMES, plainName } from "../names.ts";
import type { Fields } from "../types.ts";
import { excerpt, isFields, textOf } from "../values.ts";
import { type Item, JsonScanner, type TopLevelItem, parseItem } from "./json-scanner.ts";
import { joinParts } from "./parts.ts";
import {
  checkRoom,
  unreadableRow,
  type FileRow,
  type ReadFile,
  type Reading,
  type Remarks,
} from "./reading.ts";
import { lineBatches } from "./text.ts";

const NOT_A_ROW = /^\s*(\/\/.*|```\w*\s*)?$/;

/** By content, as extensions often mislead; none if the text is not JSON. */
export function jsonContainer(head: string, name: string): "json" | "jsonl" | undefined {
  const [first = "", second = ""] = head
    .split("\n", 50)
    .filter((line) => !NOT_A_ROW.test(line))
    .map((line) => line.trim());
  const namedLines = /\.(jsonl|ndjson)(\.gz)?$/i.test(name);
  if (!/^(\{\s*(["'}]|\/\/|$)|\[\s*([[{"\]]|\/\/|$))/.test(first)) {
    if (namedLines) return "jsonl";
    return /\.json(\.gz)?$/i.test(name) && /^[[{]/.test(first) ? "json" : undefined;
  }
  if (first[0] === "[")
    return second[0] === "[" && holdsConversation(parseItem(first, 1).value) ? "jsonl" : "json";
  const lineByLine = first.length > 1 && second[0] === "{" && !first.endsWith("[");
  return lineByLine || (namedLines && first.length > 1 && !/[[{]$/.test(first)) ? "jsonl" : "json";
}

/** A bare conversation or text is a row with one column. */
function rowOf({ line, value, error }: Item): FileRow {
  if (error) return { line, fields: {}, error };
  if (isFields(value)) return { line, fields: value };
  if (typeof value === "string") return { line, fields: { prompt: value } };
  if (holdsConversation(value)) return { line, fields: { messages: value } };
  return unreadableRow(line, `expected an object, found ${excerpt(value)}`, textOf(value));
}

export async function readJsonLines(chunks: AsyncIterable<string>, reading: Reading): Promise<ReadFile> {
  const rows: FileRow[] = [];
  let line = 0;
  for await (const lines of lineBatches(chunks, reading.name)) {
    for (const text of lines) {
      line++;
      if (text === "" || NOT_A_ROW.test(text)) continue;
      // Trimming also drops the BOM of a file that was appended to another.
      const trimmed = text.trim();
      rows.push(rowOf(parseItem(trimmed.endsWith("},") ? trimmed.slice(0, -1) : trimmed, line)));
    }
    checkRoom(reading, { rows: rows.length });
  }
  return { container: "jsonl", rows, notes: [] };
}

/** The outline's value with its lists put back. */
function wholeItem({ line, value, error, lists }: TopLevelItem): Item {
  const broken = error ?? lists.flat().find((item) => item.error)?.error;
  const restore = (part: unknown): unknown => {
    if (Array.isArray(part)) return lists[part[0] as number].map((item) => item.value);
    return isFields(part)
      ? Object.fromEntries(Object.entries(part).map(([key, inner]) => [key, restore(inner)]))
      : part;
  };
  return broken ? { line, error: broken } : { line, value: restore(value) };
}

function listsOfObjects(fields: Fields, lists: Item[][], prefix = ""): [string, FileRow[]][] {
  return Object.entries(fields).flatMap(([key, value]): [string, FileRow[]][] => {
    if (isFields(value)) return listsOfObjects(value, lists, `${prefix}${key}.`);
    const items = Array.isArray(value) ? lists[value[0] as number] : [];
    const holdsRows = items.some((item) => isFields(item.value)) && !holdsConversation(items[0].value);
    return holdsRows ? [[prefix + key, items.map(rowOf)]] : [];
  });
}

/** The line where a key first stands before a value that `opening` matches. */
function keyLines({ line, text = "" }: TopLevelItem, opening = ""): (key: string) => number {
  const lines = new Map<string, number>();
  let at = line;
  const tokens = new RegExp(String.raw`\n|"([^"\\\n]*(?:\\.[^"\\\n]*)*)"(?=(\s*:\s*${opening})|)`, "g");
  for (const [token, key, isKey] of text.matchAll(tokens)) {
    if (token === "\n") at++;
    else if (isKey && !lines.has(key)) lines.set(key, at);
  }
  return (key) => lines.get(JSON.stringify(key).slice(1, -1)) ?? line;
}

/** `{prompt: [...], chosen: [...]}`, and pandas' `{prompt: {"0": ...}}`. */
function rowsOfColumns(fields: Fields, scanned: TopLevelItem): FileRow[] | undefined {
  const columns = Object.entries(fields);
  const isColumn = ([, cells]: [string, unknown]): boolean =>
    (Array.isArray(cells) && !holdsConversation(cells[0])) ||
    (Array.isArray(cells) && Array.isArray(cells[0])) ||
    (isFields(cells) && Object.keys(cells).every((key) => /^\d+$/.test(key)));
  if (columns.length === 0 || !columns.every(isColumn)) return undefined;
  const keys = new Set(columns.flatMap(([, cells]) => Object.keys(cells as Fields)));
  const lineOf = keyLines(scanned);
  return [...keys].map((key, index) => ({
    line: Array.isArray(columns[0][1]) ? (scanned.lists[0][index]?.line ?? scanned.line) : lineOf(key),
    fields: Object.fromEntries(columns.map(([name, cells]) => [name, (cells as Fields)[key]])),
  }));
}

/** pandas' `{columns: [...], data: [[...]]}`. */
function rowsOfSplit({ columns, data }: Fields, { value, lists }: TopLevelItem): FileRow[] | undefined {
  if (!Array.isArray(columns) || !Array.isArray(data) || !data.every(Array.isArray)) return undefined;
  const items = lists[(value as { data: number[] }).data[0]];
  return data.map((cells, row) => ({
    line: items[row].line,
    fields: Object.fromEntries(columns.map((name, index) => [name, cells[index]])),
  }));
}

/** `{id: {prompt: ...}}`. */
function rowsById(fields: Fields, scanned: TopLevelItem): FileRow[] | undefined {
  const entries = Object.entries(fields);
  if (!entries.every(([id, row]) => isFields(row) && !isKnownName(id))) return undefined;
  const lineOf = keyLines(scanned, "\\{");
  return entries.map(([id, row]) => ({ line: lineOf(id), fields: { id, ...(row as Fields) } }));
}

/** The rows of a file that is one object: those it wraps, or else itself. */
function unwrap(scanned: TopLevelItem, fields: Fields, reading: Reading, remarks: Remarks): FileRow[] {
  const { lists } = scanned;
  const isRow = Object.entries(fields).some(
    ([key, value]) =>
      typeof value === "string" && [NAMES.prompt, NAMES.input].some((name) => name.test(plainName(key))),
  );
  const parts = new Map(isRow ? [] : listsOfObjects(fields, lists));
  const keyedById = Object.values(fields).every((row) => isFields(row) && Object.keys(row).some(isKnownName));
  if (parts.size > 0 && !keyedById) return joinParts(parts, reading, remarks);
  const whole = wholeItem(scanned);
  if (!isFields(whole.value)) return [rowOf(whole)];
  return (
    rowsOfSplit(whole.value, scanned) ??
    rowsOfColumns(whole.value, scanned) ??
    rowsById(whole.value, scanned) ?? [rowOf(whole)]
  );
}

export async function readJson(chunks: AsyncIterable<string>, reading: Reading): Promise<ReadFile> {
  const scanner = new JsonScanner(reading);
  for await (const text of chunks) scanner.push(text);
  const topLevelItems = scanner.finish();
  const remarks: Remarks = { notes: [] };
  const rows = topLevelItems.flatMap((scanned): FileRow[] => {
    const { value, lists, error, line } = scanned;
    if (error && (topLevelItems.length === 1 || lists.length > 0)) {
      // Setting it aside as one row would hide the rows inside it.
      throw new DataError(`${reading.name}, line ${line}: the object that starts here is ${error.reason}.`);
    }
    if (Array.isArray(value)) {
      const [items] = lists;
      const isBareTurn = ({ value }: Item): boolean =>
        isFields(value) && Object.keys(value).length === 2 && holdsConversation(value);
      const oneConversation = items.length > 0 && items.every(isBareTurn);
      return oneConversation ? [rowOf(wholeItem(scanned))] : items.map(rowOf);
    }
    const alone = topLevelItems.length < 4 && topLevelItems.filter((other) => !other.error).length === 1;
    return isFields(value) && alone ? unwrap(scanned, value, reading, remarks) : [rowOf(wholeItem(scanned))];
  });
  return { container: "json", rows, ...remarks };
}
