// Where a table starts, and whether its first row names the columns.
import { labelOf } from "../labels.ts";
import { mappedColumns } from "../mapping.ts";
import { isKnownName, plainName } from "../names.ts";
import { numberOf } from "../numbers.ts";
import type { Mapping } from "../types.ts";
import { isBlank, textOf } from "../values.ts";
import { isSideWord } from "../votes.ts";
import type { FileRow } from "./reading.ts";

export interface GridRow {
  line: number;
  cells: unknown[];
  /** By column, what a sheet shows for a cell that is not text. */
  shown?: Map<number, string>;
  error?: FileRow["error"];
}

/** The header is looked for among this many rows. */
export const HEADER_SEARCH_ROWS = 30;
/** Four words, or a closing mark: more likely a prompt than a column's name. */
const SENTENCE = /^\s*(\S+\s+){3}\S|[.?!。？！\]]\s*$/;
const NO_VALUE = /^(|na|nan|none|null)$/;

export function knownNames(cells: readonly unknown[]): number {
  return cells.filter((cell) => typeof cell === "string" && isKnownName(cell)).length;
}

export function filledCount({ cells }: GridRow): number {
  return cells.filter((cell) => !isBlank(cell)).length;
}

export function namesACell(given: Partial<Mapping>, cells: readonly unknown[]): boolean {
  const names = mappedColumns(given).flatMap((path) => [path, ...path.split("|")].map(plainName));
  return cells.some((cell) => !isBlank(cell) && names.includes(plainName(textOf(cell))));
}

/** The index of the header, or of the first full row if there is none. A title fills fewer cells than a row. */
export function findHeader(grid: readonly GridRow[]): number {
  const top = grid.slice(0, HEADER_SEARCH_ROWS);
  const known = top.map(({ cells }) => knownNames(cells));
  const filled = top.map(filledCount);
  // Data can hold such words too, so below other full rows only a row of nothing but names is a header.
  const startsTable = (index: number): boolean =>
    filled.slice(0, index).filter((count) => count >= filled[index]).length <= 1 ||
    (known[index] === filled[index] && known.slice(0, index).every((count) => count === 0));
  const named = known.findIndex(
    (count, index) => count >= 2 && count >= (known[index + 1] ?? 0) && startsTable(index),
  );
  if (named >= 0) return named;
  if (known[0] === 1 && filled[0] === 1) return 0;
  const usual = filled.toSorted((a, b) => a - b)[Math.floor(filled.length / 2)];
  // pandas leaves the header of its index column empty.
  const full = filled.findIndex(
    (count, index) => count + Number(usual > 2 && isBlank(top[index].cells[0])) >= usual,
  );
  const withName = known.indexOf(1);
  return withName >= 0 && withName <= full + 1 && (usual === 1 || filled[withName] > 1)
    ? withName
    : Math.max(full, 0);
}

function isLabel(cell: unknown): boolean {
  return labelOf(cell) !== undefined || isSideWord(cell);
}

/** What the user said comes first, then names that Merit knows, then whether the row is like those below it. */
export function judgeFirstRow(
  grid: readonly GridRow[],
  top: number,
  given: Partial<Mapping>,
): { isHeader: boolean; isCertain: boolean } {
  const { cells } = grid[top];
  const known = knownNames(cells);
  const certainly = (isHeader: boolean): ReturnType<typeof judgeFirstRow> => ({ isHeader, isCertain: true });
  if (known >= 2 && (given.header !== false || known === filledCount(grid[top]))) return certainly(true);
  if (given.header !== undefined) return { isHeader: given.header, isCertain: false };
  if (namesACell(given, cells)) return certainly(true);
  const mapped = mappedColumns(given).map(plainName);
  if (cells.some((cell, index) => !isBlank(cell) && mapped.includes(`column${index + 1}`)))
    return certainly(false);
  // pandas numbers the columns that have no names.
  if (cells.length > 1 && cells.every((cell, index) => numberOf(cell) === index)) return certainly(true);

  const below = grid.slice(top + 1, top + HEADER_SEARCH_ROWS);
  const overLabels = cells.filter((cell, index) => {
    const column = below.map((row) => row.cells[index]).filter((each) => !isBlank(each));
    return !NO_VALUE.test(plainName(textOf(cell))) && column.filter(isLabel).length > column.length / 2;
  });
  // "Helpful" or "Correct" may head a column of labels as well as stand in it.
  const isValue = (cell: unknown): boolean =>
    isLabel(cell) && (!/^\p{L}+$/u.test(textOf(cell)) || below.some((row) => row.cells.includes(cell)));
  if (overLabels.some((cell) => !isLabel(cell))) return certainly(true);
  if (overLabels.some(isValue)) return { isHeader: false, isCertain: false };
  const isProse = known === 0 && cells.some((cell) => SENTENCE.test(textOf(cell)));
  return { isHeader: !isProse, isCertain: known > 0 && known === filledCount(grid[top]) };
}
