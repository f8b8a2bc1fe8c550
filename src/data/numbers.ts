// Labels as people type them and spreadsheets save them. `Number()` alone would read "" as 0 and "0x10" as 16.
import type { DecimalMark } from "./types.ts";

const LONGEST_NUMBER = 48;
const TRUTH = new Map([
  ...["true", "yes", "good", "correct", "pass"].map((word) => [word, 1] as const),
  ...["false", "no", "bad", "incorrect", "fail"].map((word) => [word, 0] as const),
]);
const FORMS = {
  ".": /^[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:[, ']\d{3})+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/,
  ",": /^[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:[. ']\d{3})+)(?:,\d+)?|,\d+)(?:e[+-]?\d+)?$/,
};

function tidy(text: string): string {
  return text.normalize("NFKC").trim().toLowerCase().replace("\u2212", "-");
}

function readWith(text: string, mark: DecimalMark): number | undefined {
  if (!FORMS[mark].test(text)) return undefined;
  const value = Number(
    mark === "." ? text.replace(/[, ']/g, "") : text.replace(/[. ']/g, "").replace(",", "."),
  );
  return Number.isFinite(value) ? value : undefined;
}

export function truthOf(cell: unknown): number | undefined {
  if (typeof cell === "boolean") return Number(cell);
  return typeof cell === "string" && cell.length <= LONGEST_NUMBER ? TRUTH.get(tidy(cell)) : undefined;
}

/** A finite number, or none. `mark` decides only what could be read both ways, such as "1,234". */
export function numberOf(cell: unknown, mark: DecimalMark = "."): number | undefined {
  if (typeof cell === "number") return Number.isFinite(cell) ? cell : undefined;
  if (typeof cell !== "string" || cell.length > LONGEST_NUMBER) return undefined;
  const text = tidy(cell);
  return readWith(text, mark) ?? readWith(text, mark === "." ? "," : ".");
}

/** Whether the decimal mark changes what a cell means. */
export function dependsOnMark(cell: unknown): boolean {
  return numberOf(cell, ".") !== numberOf(cell, ",");
}

/** The marks that some number needs in order to be one, and those of the numbers that could be read both ways. */
function marksIn(cells: readonly unknown[]): { shown: Set<DecimalMark>; inDoubt: Set<DecimalMark> } {
  const shown = new Set<DecimalMark>();
  const inDoubt = new Set<DecimalMark>();
  for (const cell of cells) {
    if (typeof cell !== "string" || numberOf(cell) === undefined) continue;
    const text = tidy(cell);
    const marks = (text.match(/[.,]/g) ?? []) as DecimalMark[];
    if (marks.length === 0) continue;
    if (dependsOnMark(text)) inDoubt.add(marks[0]);
    else {
      const mark = readWith(text, ".") === undefined ? "," : ".";
      if (marks.length > 1) return { shown: new Set([mark]), inDoubt: new Set() };
      shown.add(mark);
    }
  }
  return { shown, inDoubt };
}

/** The mark to read a column with; none if its numbers leave a cell such as "1,234" in doubt. */
export function decimalMarkOf(cells: readonly unknown[]): DecimalMark | undefined {
  const { shown, inDoubt } = marksIn(cells);
  if (shown.has(",")) return inDoubt.has(".") ? undefined : ",";
  return inDoubt.has(",") ? undefined : ".";
}

/** As `decimalMarkOf`, but only if one of the numbers proves it. */
export function shownMarkOf(cells: readonly unknown[]): DecimalMark | undefined {
  return marksIn(cells).shown.size > 0 ? decimalMarkOf(cells) : undefined;
}
