// Rows from a grid of cells, as a delimited file or a sheet gives it: their columns' names, and what is not data.
import { formatCount } from "../../core/format.ts";
import { plainName } from "../names.ts";
import { numberOf } from "../numbers.ts";
import { excerpt, isBlank, textOf } from "../values.ts";
import { filledCount, findHeader, type GridRow, judgeFirstRow } from "./header.ts";
import { unreadableRow, type FileRow, type Reading, type Remarks } from "./reading.ts";

const TOTALS = /^\s*((grand |sub)?totals?|sum|average|mean):?\s*$/i;

/** The number of cells up to the last that holds something. */
export function extentOf(cells: readonly unknown[]): number {
  return cells.findLastIndex((cell) => !isBlank(cell)) + 1;
}

function columnNames(cells: readonly unknown[], width: number): string[] {
  const taken = new Set<string>();
  return Array.from({ length: width }, (_, index) => {
    const name = isBlank(cells[index]) ? `column ${index + 1}` : textOf(cells[index]).trim();
    const unique = taken.has(name) ? `${name} (column ${index + 1})` : name;
    taken.add(unique);
    return unique;
  });
}

/** Where files were joined end to end, a later header may spell the names differently, reorder them or add some. */
function laterHeader(cells: readonly unknown[], header: readonly unknown[]): unknown[] | undefined {
  if (!cells.every((cell) => typeof cell === "string" && cell.length < 80) || extentOf(cells) < 2)
    return header.every((name, index) => name === cells[index]) ? [...header] : undefined;
  const plain = header.map((name) => plainName(textOf(name)));
  const places = cells.map((cell) => plain.indexOf(plainName(cell as string)));
  const shared = new Set(places.filter((place) => place >= 0 && plain[place] !== "")).size;
  if (shared < Math.min(Math.max(2, extentOf(header) - 1), new Set(plain.filter(Boolean)).size))
    return undefined;
  return cells.map((cell, index) =>
    plain[index] === plain[places[index]] ? header[index] : (header[places[index]] ?? cell),
  );
}

/** `grid` holds no blank rows. Where cells cannot slip into the wrong column, as in a sheet, unnamed ones are kept. */
export async function rowsOfGrid(
  grid: readonly GridRow[],
  { pacer, given = {} }: Reading,
  remarks: Remarks,
  keepUnnamed = false,
): Promise<FileRow[]> {
  if (grid.length === 0) return [];
  const top = findHeader(grid);
  const { isHeader, isCertain } = judgeFirstRow(grid, top, given);
  const header = grid[top].cells;
  // Above rows without a header, only a lone cell is a title: anything more is a row with a cell missing.
  const start = isHeader
    ? top
    : grid.findIndex((row) => filledCount(row) >= Math.min(2, filledCount(grid[top])));
  if (start > 0) remarks.notes.push(`${formatCount(start, "row")} above the table skipped`);
  if (!isHeader) remarks.notes.push("no header");
  if (!isCertain) remarks.firstRow ??= { text: excerpt(header.map(textOf).join(", "), 60), isHeader };
  const body = grid.slice(isHeader ? start + 1 : start);
  const used = body.reduce((most, { cells }) => Math.max(most, extentOf(cells)), extentOf(header));
  const namesOf = (cells: readonly unknown[]): string[] =>
    columnNames(isHeader ? cells : [], keepUnnamed ? used : Math.min(used, cells.length));
  let names = namesOf(header);

  const errorOf = (cells: unknown[], isLast: boolean): string | undefined => {
    const later = isHeader && laterHeader(cells, header);
    if (later) {
      names = namesOf(later);
      return "repeats the header";
    }
    if (extentOf(cells) > names.length) {
      return `${cells.length} cells under a header of ${names.length}; a text that holds the separator needs quotes`;
    }
    const texts = isLast ? cells.filter((cell) => !isBlank(cell) && numberOf(cell) === undefined) : [];
    return names.length > 2 && texts.length === 1 && TOTALS.test(textOf(texts[0]))
      ? "a row of totals"
      : undefined;
  };
  return pacer.map("Naming columns", body, ({ line, cells, shown, error }, index): FileRow => {
    if (error) return { line, fields: {}, error };
    const reason = errorOf(cells, index === body.length - 1);
    if (reason) return unreadableRow(line, reason, JSON.stringify(cells));
    const fields = Object.fromEntries(
      cells.slice(0, names.length).map((cell, column) => [names[column], cell]),
    );
    if (!shown) return { line, fields };
    return {
      line,
      fields,
      shown: Object.fromEntries([...shown].map(([column, text]) => [names[column], text])),
    };
  });
}
