// A mapping made for one table, applied to another: more rows of the same data, or a validation file.
import { MeritError } from "../core/errors.ts";
import { detectMapping } from "./detect.ts";
import { LabelColumn } from "./label-reader.ts";
import { numberColumns, usedParts, withPaths } from "./mapping.ts";
import { plainName } from "./names.ts";
import type { Dataset, Mapping, Question, Table } from "./types.ts";
import { listNames } from "./values.ts";

function needsMark(table: Table, mapping: Mapping): boolean {
  const unmarked = { ...mapping, decimal: undefined };
  return numberColumns(mapping).some((path) => new LabelColumn(table, path, unmarked).inDoubt !== undefined);
}

/** The parts of a mapping that detection would not have given: what the user chose. */
function choicesIn(mapping: Mapping, table: Table): Partial<Mapping> {
  const usual: Record<string, unknown> = { ...detectMapping(table).mapping };
  const chosen = Object.entries(mapping).filter(
    ([key, part]) => JSON.stringify(part) !== JSON.stringify(usual[key]),
  );
  return { kind: mapping.kind, ...Object.fromEntries(chosen) };
}

/** "score" also reads "Score", where a table has that. */
function withSpellings(path: string, { columns }: Table): string {
  const names = path.split("|");
  const alike = columns.filter(
    (column) =>
      !names.includes(column.path) && names.some((name) => plainName(name) === plainName(column.path)),
  );
  const has = (name: string): boolean => columns.some((column) => column.path === name);
  const all = [...names, ...alike.map((column) => column.path)];
  return all.some(has) ? all.filter(has).join("|") : path;
}

/**
 * The ways to read `to` as `from` is read: the mapping itself, and then, if the table allows it, the user's
 * choices with the rest detected again, as for columns that are named differently. No choice is ever replaced.
 */
export function carryMapping(
  mapping: Mapping,
  from: Table,
  to: Table,
): { same: Mapping; detected?: Mapping } {
  // A mark that answered for one file says nothing of another.
  const decimal = needsMark(from, mapping) && !needsMark(to, mapping) ? undefined : mapping.decimal;
  const same = usedParts(withPaths({ ...mapping, decimal }, (path) => withSpellings(path, to)));
  try {
    const given = withPaths({ ...choicesIn(mapping, from), decimal }, (path) => withSpellings(path, to));
    const { mapping: detected, question } = detectMapping(to, { given });
    return question ? { same } : { same, detected };
  } catch (error) {
    // The table lacks a chosen column.
    if (error instanceof MeritError) return { same };
    throw error;
  }
}

const KINDS: Record<Mapping["kind"], string> = {
  scored: "scored responses",
  pair: "pairs",
  demonstration: "demonstrations",
  prompt: "prompts",
};

/** Files that were added to a data set can hold another kind of example, or leave their decimal mark in doubt. */
export function questionAboutAdded({ table, mapping }: Dataset, added: Table): Question | undefined {
  const own = detectMapping(added);
  if (own.question || own.mapping.kind === mapping.kind) {
    const { question } = detectMapping(table, { given: mapping });
    return question?.choices.some(({ given }) => given.decimal !== mapping.decimal) ? question : undefined;
  }
  const [earlier, later] = [KINDS[mapping.kind], KINDS[own.mapping.kind]];
  return {
    text:
      `${listNames(added.files.map(({ name }) => name))} holds ${later}, and the earlier rows are ${earlier}. ` +
      "A data set is of one kind, and rows that do not fit it are set aside. Which should it be?",
    choices: [
      { label: `Keep the ${earlier}`, mapping, given: mapping },
      { label: `Use the ${later}`, mapping: own.mapping, given: own.mapping },
    ],
    others: [],
  };
}
