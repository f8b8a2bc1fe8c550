// A label column's cells as numbers. Each file settles its own decimal mark; the column settles its unit.
import { type Label, labelOf, wordOf } from "./labels.ts";
import { RowError } from "./messages.ts";
import { decimalMarkOf, dependsOnMark, numberOf, shownMarkOf } from "./numbers.ts";
import { cellOf, cellsOf } from "./paths.ts";
import type { DecimalMark, Mapping, Row, Table } from "./types.ts";
import { excerpt, isBlank } from "./values.ts";
import { isWithdrawn } from "./votes.ts";

/** 0.35 among percentages may be 35%, and 7 is not out of 5. */
function fits({ amount, unit }: Label, usual: string): boolean {
  if (unit !== "" || usual === "") return unit === usual;
  const number = numberOf(amount)!;
  return usual === "%" ? number === 0 || Math.abs(number) > 1 : number <= Number(usual.slice(1));
}

/** The unit that the most labels fit. */
function usualUnit(labels: readonly Label[]): string {
  const units = [...new Set(["", ...labels.map(({ unit }) => unit)])].slice(0, 20);
  if (units.length === 1) return "";
  const counts = units.map((unit) => labels.filter((label) => fits(label, unit)).length);
  return units[counts.indexOf(Math.max(...counts))];
}

export class LabelColumn {
  /** A number that its file leaves in doubt, if there is one. */
  readonly inDoubt?: Label["amount"];
  readonly #marks: (DecimalMark | undefined)[];
  readonly #unit: string;
  readonly #words: Map<string, number>;

  constructor({ files, rows }: Table, path: string, { decimal, labels = {}, parts }: Partial<Mapping>) {
    let start = 0;
    const byFile = files.map((file) => {
      const own = rows
        .slice(start, (start += file.rows))
        .filter(({ part }) => !part || !parts || parts.includes(part));
      return cellsOf(own, path).flatMap((cell) => labelOf(cell) ?? []);
    });
    const amounts = byFile.map((each) => each.map(({ amount }) => amount));
    // Files that were saved alike, such as shards, vouch for each other.
    const styles = files.map(
      ({ container, notes }) => `${container} ${notes.find((note) => note.startsWith("separated"))}`,
    );
    const byStyle = new Map(
      [...new Set(styles)].map((style) => [
        style,
        decimalMarkOf(amounts.filter((_, file) => styles[file] === style).flat()),
      ]),
    );
    const own = amounts.map(shownMarkOf);
    const likely = own.map((mark, file) => mark ?? byStyle.get(styles[file]));
    // The user's mark answers for the files in doubt. With none in doubt, it corrects those that show no mark.
    const answers = likely.includes(undefined);
    this.#marks = likely.map((mark, file) => (answers ? (mark ?? decimal) : (own[file] ?? decimal ?? mark)));
    this.inDoubt = amounts.flatMap((each, file) =>
      this.#marks[file] ? [] : (each.find(dependsOnMark) ?? []),
    )[0];
    this.#unit = usualUnit(byFile.flat());
    this.#words = new Map(Object.entries(labels).map(([word, value]) => [wordOf(word), value]));
  }

  /** `path` is this column's, with an index for each step. `file` counts in `Table.files`. */
  read(row: Row, path: string, file: number): number {
    const cell = cellOf(row, path);
    const error = (what: string): RowError =>
      new RowError("label", `"${excerpt(cell)}" in "${path}" ${what}`);
    if (isBlank(cell)) throw new RowError("label", `no label in "${path}"`);
    if (isWithdrawn(row, path)) throw error("was discarded");
    const named =
      typeof cell === "string" && this.#words.size > 0 ? this.#words.get(wordOf(cell)) : undefined;
    if (named !== undefined) return named;
    const label = labelOf(cell);
    if (!label) throw error("is not a number");
    if (!fits(label, this.#unit)) throw error("is not on the scale of the column's other labels");
    const mark = this.#marks[file];
    if (!mark && dependsOnMark(label.amount))
      throw error("could be a decimal or thousands; set the decimal mark");
    const number = numberOf(label.amount, mark)!;
    if (Number.isFinite(Math.fround(number))) return number;
    throw new RowError("label", `${number} in "${path}" is too large for a 32-bit float`);
  }
}
