// Rows and a mapping to examples. Every row comes out as an example or as set aside, with its reason.
import { MeritError } from "../core/errors.ts";
import { type Example, type PairExample, repliesOf, responsesOf } from "../core/example.ts";
import type { JobOptions } from "../core/job.ts";
import { cellOf, cellsOf, itemCount } from "./columns.ts";
import { mappedColumns, numberColumns, usedParts } from "./mapping.ts";
import { RowFault } from "./messages.ts";
import { decimalMarkOf, dependsOnMark, numberOf, truthOf } from "./numbers.ts";
import { Pacer } from "./pacer.ts";
import { textsOf, type CellReader } from "./row-texts.ts";
import type { Dataset, DecimalMark, LabelOptions, Mapping, Origin, Row, SetAside, Table } from "./types.ts";
import { excerpt, isBlank } from "./values.ts";
import { highestOf, winnerOf, type Verdict } from "./winners.ts";

type Refusal = Omit<SetAside, keyof Origin>;

interface Rules extends LabelOptions {
  mapping: Mapping;
  /** By column; none where its numbers leave the mark in doubt. */
  marks: Map<string, DecimalMark | undefined>;
}

/** One response may echo its prompt by chance; when nearly all pairs do, the file repeats it by design. */
const REPEATING_SHARE = 0.9;

function numberIn(cell: CellReader, column: string, { marks }: Rules): number {
  const value = cell(column);
  if (isBlank(value)) throw new RowFault("label", `no label in "${column}"`);
  const mark = marks.get(column);
  if (!mark && dependsOnMark(value)) {
    throw new RowFault(
      "label",
      `"${excerpt(value)}" in "${column}" could be a decimal or thousands; set the decimal mark`,
    );
  }
  const number = numberOf(value, mark) ?? truthOf(value);
  if (number === undefined) throw new RowFault("label", `"${excerpt(value)}" in "${column}" is not a number`);
  if (Number.isFinite(Math.fround(number))) return number;
  throw new RowFault("label", `${number} in "${column}" is too large for a 32-bit float`);
}

function verdictIn(cell: CellReader, rules: Rules): Verdict {
  const { winner, coding } = rules.mapping;
  if (!winner) return "first";
  return coding === "highest"
    ? highestOf(winner.map((column) => numberIn(cell, column, rules)))
    : winnerOf(winner.map(cell), rules.mapping);
}

function pairOf(unlabelled: PairExample, cell: CellReader, rules: Rules): PairExample | Refusal {
  const { margin } = rules.mapping;
  const verdict = verdictIn(cell, rules);
  if (verdict === "tie")
    return rules.labelsOptional ? unlabelled : { cause: "tie", reason: "a tie", tied: unlabelled };
  const pair =
    verdict === "first"
      ? unlabelled
      : { ...unlabelled, chosen: unlabelled.rejected, rejected: unlabelled.chosen };
  return margin === undefined || isBlank(cell(margin))
    ? pair
    : { ...pair, margin: numberIn(cell, margin, rules) };
}

function exampleOf(cell: CellReader, rules: Rules): Example | Refusal {
  const { kind, value = [] } = rules.mapping;
  let unlabelled: Example | undefined;
  try {
    const { prompt, responses } = textsOf(cell, rules.mapping);
    if (kind === "prompt") return { kind, prompt };
    const [response, rejected] = responses;
    if (kind === "pair")
      return pairOf((unlabelled = { kind, prompt, chosen: response, rejected }), cell, rules);
    unlabelled = { kind: "demonstration", prompt, response };
    if (kind === "demonstration" || value.length === 0) return unlabelled;
    const sum = value.reduce(
      (total, { column, weight }) => total + weight * numberIn(cell, column, rules),
      0,
    );
    return { kind, prompt, response, value: sum };
  } catch (error) {
    if (!(error instanceof RowFault)) throw error;
    return rules.labelsOptional && unlabelled ? unlabelled : { cause: error.cause, reason: error.reason };
  }
}

function refusalOf({ fault, part }: Row, { parts }: Mapping): Refusal | undefined {
  if (part !== undefined && parts && !parts.includes(part))
    return { cause: "part", reason: `"${part}" was not chosen` };
  return fault && { cause: "unreadable", reason: fault.reason };
}

function removeRepeatedPrompts(pairs: readonly PairExample[]): void {
  const askedIn = ({ prompt }: PairExample): string => prompt.at(-1)?.content.trimEnd() ?? "";
  const repeating = pairs.filter((pair) => {
    const asked = askedIn(pair);
    return (
      asked !== "" && repliesOf(pair).every((reply) => typeof reply === "string" && reply.startsWith(asked))
    );
  });
  if (repeating.length < REPEATING_SHARE * pairs.length) return;
  for (const pair of repeating) {
    const { length } = askedIn(pair);
    [pair.chosen, pair.rejected] = responsesOf(pair).map((text) => text.slice(length).trimStart());
  }
}

function checkComplete(
  { kind, prompt, response, value, chosen, rejected, winner = [], coding }: Mapping,
  labelsOptional = false,
): void {
  const needs = (what: string): MeritError => new MeritError(`The column mapping needs ${what}.`);
  if (kind === "pair" && !(chosen && rejected)) throw needs("a column for each of the two responses");
  if (coding === "highest" && ![2, 3].includes(winner.length))
    throw needs("a winner column for each response, and at most one more for ties, to find the highest");
  if (kind !== "pair" && prompt.length === 0 && !response) throw needs("a prompt column");
  if (kind === "scored" && !value?.length && !labelsOptional) throw needs("a label column");
}

export async function buildDataset(
  table: Table,
  chosenMapping: Mapping,
  job: JobOptions & LabelOptions = {},
): Promise<Dataset> {
  const mapping = usedParts(chosenMapping);
  checkComplete(mapping, job.labelsOptional);
  const marks = new Map(
    numberColumns(mapping).map((path) => [path, mapping.decimal ?? decimalMarkOf(cellsOf(table.rows, path))]),
  );
  const rules = { mapping, marks, labelsOptional: job.labelsOptional };
  const listPaths = mappedColumns(mapping).filter((path) => path.includes("[]"));
  const dataset: Dataset = { table, mapping, examples: [], origins: [], setAside: [], outcomes: [] };

  const record = (origin: Origin, result: Example | Refusal): void => {
    if ("reason" in result) {
      const setAside = { ...origin, ...result };
      dataset.setAside.push(setAside);
      dataset.outcomes.push(setAside);
    } else {
      const kept = { ...origin, example: dataset.examples.push(result) - 1 };
      dataset.origins.push(kept);
      dataset.outcomes.push(kept);
    }
  };
  await new Pacer(job).map("Making examples", table.rows, (row, index) => {
    const refusal = refusalOf(row, mapping);
    const items = refusal ? undefined : itemCount(row, listPaths);
    if (!items) record({ row: index }, refusal ?? exampleOf((path) => cellOf(row, path), rules));
    for (let item = 0; item < (items ?? 0); item++) {
      record(
        { row: index, item },
        exampleOf((path) => cellOf(row, path, item), rules),
      );
    }
  });
  if (mapping.prompt.length > 0) {
    const ties = dataset.setAside.flatMap(({ tied }) => tied ?? []);
    removeRepeatedPrompts([...dataset.examples.filter((example) => example.kind === "pair"), ...ties]);
  }
  return dataset;
}
