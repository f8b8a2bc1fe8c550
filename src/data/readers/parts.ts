// A workbook's sheets, or a JSON object's lists: which of them may hold the data.
import { labelOf } from "../labels.ts";
import { isKnownName } from "../names.ts";
import { isBlank, listNames } from "../values.ts";
import type { FileRow, Reading, Remarks } from "./reading.ts";

const SAMPLE_ROWS = 50;

/** How many of a part's columns hold mostly texts, and whether any holds labels. */
function buildOf(rows: readonly FileRow[]): { texts: number; hasLabel: boolean } {
  const lead = new Map<string, number>();
  for (const [name, cell] of rows.slice(0, SAMPLE_ROWS).flatMap(({ fields }) => Object.entries(fields))) {
    if (!isBlank(cell)) lead.set(name, (lead.get(name) ?? 0) + (labelOf(cell) ? -1 : 1));
  }
  const texts = [...lead.values()].filter((count) => count > 0).length;
  return { texts, hasLabel: texts < lead.size };
}

/** It has the columns that the other's examples need, or it has texts and far more rows. */
function couldStandIn(rows: readonly FileRow[], other: readonly FileRow[]): boolean {
  const [own, needed] = [buildOf(rows), buildOf(other)];
  if (own.texts < 2) return own.texts >= needed.texts && rows.length > other.length;
  if (rows.length >= Math.max(20, 3 * other.length)) return true;
  return needed.hasLabel ? own.hasLabel || own.texts > 3 : own.texts >= Math.min(needed.texts, 3);
}

/**
 * A part is left out, with a note, only if Merit knows none of its columns and it could not stand in for a part
 * whose columns Merit knows. Where several remain, each row names its own and the user is asked.
 */
export function joinParts(parts: Map<string, FileRow[]>, { given }: Reading, remarks: Remarks): FileRow[] {
  const filled = [...parts].filter(([, rows]) => rows.length > 0);
  const known = filled
    .map(([, rows]) => rows)
    .filter((rows) => rows.some(({ fields }) => Object.keys(fields).some(isKnownName)));
  const used = filled.filter(
    ([name, rows]) =>
      known.length === 0 ||
      given?.parts?.includes(name) ||
      known.some((other) => other === rows || couldStandIn(rows, other)),
  );
  const leftOut = filled.filter((part) => !used.includes(part)).map(([name]) => name);
  if (leftOut.length > 0) {
    remarks.notes.push(`left out ${listNames(leftOut)}, with no known column`);
    remarks.leftOut = leftOut;
  }
  return used.length === 1
    ? used[0][1]
    : used.flatMap(([part, rows]) => rows.map((row) => ({ ...row, part })));
}
