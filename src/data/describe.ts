// A data set and its audit, as lines of text.
import type { Example } from "../core/example.ts";
import { formatCount, shellQuoted } from "../core/format.ts";
import { placeOf } from "./columns.ts";
import { formatMapping } from "./mapping-text.ts";
import type { Answer, Audit, Dataset, Detection, Question, Table } from "./types.ts";
import { excerpt, listNames } from "./values.ts";

const MOST_LISTED = 5;
const NOUNS: Record<Example["kind"], string> = {
  scored: "scored response",
  pair: "pair",
  demonstration: "demonstration",
  prompt: "prompt",
};

/** Why a file that reads well by itself gets a question: the command wants another kind of row. */
export function describeMismatch(needed: Example["kind"], { mapping, question }: Detection): string[] {
  if (question || mapping.kind === needed) return [];
  return [`This needs ${NOUNS[needed]}s, but the data reads as ${NOUNS[mapping.kind]}s.`];
}

export function describeQuestion({ text, choices, others }: Question, { columns }: Table): string {
  const linesOf = (answers: Answer[]): string[] =>
    answers.map(
      ({ label, given }) => `  --map ${shellQuoted(formatMapping(given))}   # ${excerpt(label, 200)}`,
    );
  const answers = linesOf(choices);
  const listed = columns
    .slice(0, 40)
    .map(({ path, type, sample }) => `  ${excerpt(path, 60)} (${type}): ${excerpt(sample)}`);
  const how =
    answers.length > 0
      ? ["Answer with one of:", ...answers]
      : ["Name it with --map, as in response=answer,value=score or first=a,second=b,winner=vote"];
  const rest = others.length > 0 ? ["Or, less likely:", ...linesOf(others)] : [];
  return [text, ...how, ...rest, "The columns:", ...listed].join("\n");
}

function describeSetAside({ table, setAside }: Dataset): string[] {
  const count = (cause: string): number => setAside.filter((row) => row.cause === cause).length;
  const errors = setAside.filter(({ cause }) => cause !== "tie" && cause !== "part");
  return [
    ...(count("tie") > 0 ? [formatCount(count("tie"), "tie")] : []),
    ...(count("part") > 0 ? [`${formatCount(count("part"), "row")} in parts that were not chosen`] : []),
    ...errors.slice(0, MOST_LISTED).map(({ row, reason }) => `${placeOf(table.rows[row])}: ${reason}`),
    ...(errors.length > MOST_LISTED
      ? [`and ${errors.length - MOST_LISTED} more; "merit data --set-aside FILE" saves them all`]
      : []),
  ].map((line) => `  ${line}`);
}

export function describeDataset(dataset: Dataset, shape: string, labelsOptional = false): string[] {
  const { table, mapping, examples, setAside, unused, unlabelledTurns } = dataset;
  const noun = labelsOptional && mapping.kind === "demonstration" ? "response" : NOUNS[mapping.kind];
  return [
    ...table.files.map(
      ({ name, container, notes, rows }) =>
        `${name}: ${formatCount(rows, "row")} (${[container.toUpperCase(), ...notes].join(", ")})`,
    ),
    `${shape}: --map ${shellQuoted(formatMapping(mapping))}`,
    ...(unused.length > 0 ? [`Not used: ${listNames(unused, 40)}`] : []),
    `${formatCount(examples.length, noun)}, ${setAside.length.toLocaleString("en-US")} set aside${setAside.length > 0 ? ":" : ""}`,
    ...describeSetAside(dataset),
    ...(unlabelledTurns
      ? [`${formatCount(unlabelledTurns, "turn")} without a label, read only as context`]
      : []),
  ];
}

export function describeAudit(
  { distinctPrompts, winners, labels, attributes = {}, findings }: Audit,
  { table, origins }: Dataset,
): string[] {
  const round = (value: number): number => Number(value.toPrecision(4));
  const prompts = formatCount(distinctPrompts, "distinct prompt");
  return [
    winners?.ties ? `${prompts} (${winners.distinctPrompts}, counting ties)` : prompts,
    ...(winners
      ? [`Winners: ${winners.first} first, ${winners.second} second, ${formatCount(winners.ties, "tie")}`]
      : []),
    ...(labels
      ? [`Labels from ${round(labels.min)} to ${round(labels.max)}, mean ${round(labels.mean)}`]
      : []),
    ...Object.entries(attributes).map(
      ([name, { count, min, max, mean, lengthCorrelation }]) =>
        `${excerpt(name, 60)}: ${formatCount(count, "label")}` +
        (count > 0 ? ` from ${round(min)} to ${round(max)}, mean ${round(mean)}` : "") +
        (lengthCorrelation === undefined ? "" : `, correlation with length ${lengthCorrelation.toFixed(2)}`),
    ),
    ...findings.map(({ id, severity, message, examples }) => {
      const first =
        id === "longer-wins" ? "" : ` (First at ${placeOf(table.rows[origins[examples[0]].row])}.)`;
      return `${severity === "warning" ? "Warning" : "Note"}: ${message}${first}`;
    }),
  ];
}
