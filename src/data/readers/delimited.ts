// CSV and TSV. Papa Parse gets one record at a time: given the whole file, a stray quote would swallow the
// rows after it, and rows would have no line numbers.
import Papa from "papaparse";
import { LIMITS, tooMany } from "../limits.ts";
import { mappedColumns } from "../mapping.ts";
import { numberOf } from "../numbers.ts";
import { extentOf, rowsOfGrid } from "./grid.ts";
import { findHeader, type GridRow, HEADER_SEARCH_ROWS, knownNames, namesACell } from "./header.ts";
import { checkRoom, type ReadFile, type Reading, type Remarks } from "./reading.ts";
import { lineBatches } from "./text.ts";

interface Dialect {
  separator: string;
  /** False where quotes are ordinary text. */
  quoted: boolean;
  /** The header's cells; unknown until the header is found. */
  width?: number;
  /** A space after a separator belongs to it. */
  spaced?: boolean;
}

interface Trial {
  separator: string;
  top: GridRow[];
  header?: GridRow;
  fit: number;
}

const SEPARATORS = { ",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars" };
/** For a file of one column: its commas are text. */
const NO_SEPARATOR = "\x1f";
const FENCE = /^```\w*\s*$/;

/** Drops the space after each separator, and leaves quoted cells as they are. */
function withoutSpaces(text: string, separator: string): string {
  return text.replace(new RegExp(`(^(?=")|[${separator}])(?: *("[^"]*(?:""[^"]*)*"?)| )?`, "g"), "$1$2");
}

function parse(
  text: string,
  { separator, spaced }: Dialect,
): { cells: string[]; unclosed: boolean; malformed: boolean } {
  const { data, errors } = Papa.parse<string[]>(
    (spaced ? withoutSpaces(text, separator) : text).replace(/" +$/, '"'),
    {
      delimiter: separator,
      newline: "\n",
    },
  );
  return {
    cells: data[0],
    unclosed: errors.some(({ code }) => code === "MissingQuotes"),
    malformed: errors.some(({ code }) => code === "InvalidQuotes"),
  };
}

/** The record that starts at a line, and the line after it. A record with a bad quote costs one line only. */
function recordAt(lines: readonly string[], start: number, dialect: Dialect): [GridRow, number] {
  const { separator, quoted, spaced, width = Infinity } = dialect;
  const line = start + 1;
  // A file that was appended to another keeps its BOM.
  const first = lines[start].replace(/^\ufeff/, "");
  const split = (): string[] =>
    first.split(separator).map((cell, index) => (spaced && index > 0 ? cell.replace(/^ /, "") : cell));
  if (!quoted || !first.includes('"')) return [{ line, cells: split() }, line];
  let end = line;
  let parsed = parse(first, dialect);
  if (parsed.malformed && split().length === width) return [{ line, cells: split() }, line];
  while (parsed.unclosed && !parsed.malformed && parsed.cells.length <= width && end < lines.length) {
    while (end < lines.length && !lines[end++].replaceAll('""', "").includes('"'));
    parsed = parse([first, ...lines.slice(line, end)].join("\n"), dialect);
  }
  if (!parsed.unclosed && !parsed.malformed) return [{ line, cells: parsed.cells }, end];
  const reason = 'a quoted cell is not closed where it should be; a quote inside one is written ""';
  return [{ line, cells: [first], error: { reason, text: first } }, line];
}

function* records(lines: readonly string[], dialect: Dialect): Generator<GridRow> {
  const { separator, spaced, width } = dialect;
  // For a row with too many cells: "1,000" where separators have a space, or a space before a quote where they have none.
  const other = { ...dialect, separator: spaced ? `${separator} ` : separator, spaced: !spaced };
  for (let start = 0; start < lines.length;) {
    let [record, next] = recordAt(lines, start, dialect);
    if (extentOf(record.cells) > (width ?? Infinity)) {
      const retry = recordAt(lines, start, other);
      if (retry[0].cells.length === width) [record, next] = retry;
    }
    if (extentOf(record.cells) > 0) yield record;
    start = next;
  }
}

/** How well a separator explains the top of the file: known column names first, then rows of the header's width. */
function trySeparator(lines: readonly string[], separator: string): Trial {
  const top: GridRow[] = [];
  for (const record of records(lines, { separator, quoted: true, width: 1000 })) {
    if (top.push(record) === HEADER_SEARCH_ROWS) break;
  }
  const start = findHeader(top);
  const header = top.at(start);
  const names = header?.cells ?? [];
  const even = names.length > 1 ? top.filter(({ cells }) => cells.length === names.length).length : 0;
  return { separator, top, header, fit: knownNames(names) * 2 * HEADER_SEARCH_ROWS + even - start };
}

/**
 * A TSV is often written with no quoting at all. That shows as lines of the right width with a quote that no
 * quoting writer would leave. Quoting shows as lines with a quote and the wrong width, which it then mends.
 */
function hasBareQuotes(lines: readonly string[], header: GridRow): boolean {
  const width = header.cells.length;
  const body = lines.slice(header.line);
  const unquoted = (cell: string): string =>
    /^".*" *$/s.test(cell) ? cell.trimEnd().slice(1, -1).replaceAll('""', "") : cell;
  let lead = 0;
  for (const line of body) {
    if (!line.includes('"')) continue;
    const cells = line.split("\t");
    if (cells.length !== width) lead--;
    else if (cells.some((cell) => unquoted(cell).includes('"'))) lead++;
    else if (cells.some((cell) => cell.length > 2 && cell.includes('""'))) lead--;
  }
  if (lead <= 0) return false;
  const isEven = (quoted: boolean): boolean => {
    for (const { cells } of records(body, { separator: "\t", quoted, width })) {
      if (cells.length !== width) return false;
    }
    return true;
  };
  return isEven(false) || !isEven(true);
}

/** A .txt file holds a prompt on each line, unless it names a column or its lines split evenly as sentences do not. */
function isPromptList({ separator, top, header }: Trial, { name, given = {} }: Reading): boolean {
  const names = header?.cells ?? [];
  if (!/\.txt(\.gz)?$/i.test(name) || knownNames(names) > 0 || namesACell(given, names) || given.header)
    return false;
  if (mappedColumns(given).some((path) => /^column (?!1$)\d+$/i.test(path))) return false;
  const even = top.filter(({ cells }) => cells.length > 1 && cells.length === names.length);
  const isCell = (cell: unknown): boolean => !String(cell).startsWith(" ") || numberOf(cell) !== undefined;
  const isTable =
    separator === "\t" || even.filter(({ cells }) => cells.slice(1).some(isCell)).length > even.length / 2;
  return !isTable || even.length <= top.length / 2;
}

/** None for a list of prompts. */
function findDialect(lines: string[], reading: Reading): Dialect | undefined {
  const declared = blankWrapping(lines);
  const trials = (declared ? [declared] : Object.keys(SEPARATORS)).map((separator) =>
    trySeparator(lines, separator),
  );
  const best = trials.reduce((leader, trial) => (trial.fit > leader.fit ? trial : leader));
  if (isPromptList(best, reading)) return undefined;
  const { separator, header } = best;
  const width = header?.cells.length ?? 0;
  if (!header || width <= 1) return { separator: NO_SEPARATOR, quoted: true, width };
  return {
    separator,
    spaced: header.cells.slice(1).every((name) => String(name).startsWith(" ")),
    quoted: separator !== "\t" || !hasBareQuotes(lines, header),
    width,
  };
}

/** Blanks Excel's `sep=` line and a Markdown fence around the table; gives the separator that was declared. */
function blankWrapping(lines: string[]): string | undefined {
  if (FENCE.test(lines[0])) {
    const last = lines.findLastIndex((line) => line.trim() !== "");
    if (FENCE.test(lines[last])) lines[last] = "";
    lines[0] = "";
  }
  const declared = /^"?sep=([^"])"?$/i.exec(lines[0])?.[1];
  if (declared) lines[0] = "";
  return declared;
}

export async function readDelimited(chunks: AsyncIterable<string>, reading: Reading): Promise<ReadFile> {
  const { name, pacer } = reading;
  const lines: string[] = [];
  for await (const batch of lineBatches(chunks, name)) {
    if (lines.length + batch.length > LIMITS.cells) throw tooMany(name, LIMITS.cells, "line");
    for (const line of batch) lines.push(line);
  }
  const table = findDialect(lines, reading);
  const dialect = table ?? { separator: NO_SEPARATOR, quoted: false };
  const grid: GridRow[] = [];
  let cells = 0;
  for (const record of records(lines, dialect)) {
    // A slice keeps its whole chunk alive, so cells are copied and lines let go, or the file would be held twice.
    record.cells = structuredClone(record.cells);
    lines.fill("", (grid.at(-1)?.line ?? 1) - 1, record.line);
    checkRoom(reading, { rows: grid.push(record) - HEADER_SEARCH_ROWS });
    if ((cells += record.cells.length) > LIMITS.cells) throw tooMany(name, LIMITS.cells, "cell");
    if (pacer.due) await pacer.pause({ label: `Parsing ${name}`, done: record.line, total: lines.length });
  }
  if (!table) {
    const rows = grid.map(({ line, cells }) => ({ line, fields: { "column 1": cells.join(NO_SEPARATOR) } }));
    return { container: "csv", rows, notes: ["a prompt on each line"] };
  }
  const { separator, quoted } = table;
  const remarks: Remarks = {
    notes: separator === ";" || separator === "|" ? [`separated by ${SEPARATORS[separator]}`] : [],
  };
  if (!quoted) remarks.notes.push("quotes read as text");
  const rows = await rowsOfGrid(grid, reading, remarks);
  return { container: separator === "\t" ? "tsv" : "csv", rows, ...remarks };
}
