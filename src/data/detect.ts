// Works out a mapping from the columns' names and contents. Where two readings are plausible, it asks.
import { DataError } from "../core/errors.ts";
import { comparesList } from "./items.ts";
import { byScores, numberColumns, usedParts, withPaths } from "./mapping.ts";
import { holdsConversation } from "./messages.ts";
import { NAMES } from "./names.ts";
import { cellOf } from "./paths.ts";
import { ColumnFinder } from "./shapes/column-finder.ts";
import { asAttributes, findDecimalMark, findLabelWords, findValue, scoredBy } from "./shapes/label-steps.ts";
import { findExtras, findPrompt } from "./shapes/prompt-steps.ts";
import { findResponse, findUnnamedResponse } from "./shapes/response-steps.ts";
import { findSides } from "./shapes/side-steps.ts";
import { choose, type Doubt, type Draft, type Offer, type Search, type Step } from "./shapes/step.ts";
import { findExchanges, findTurns, turnColumns } from "./shapes/turn-steps.ts";
import { findCoding, findWinner } from "./shapes/winner-steps.ts";
import type { Answer, Choice, Detection, DetectOptions, Mapping, Table } from "./types.ts";
import { isFields, listNames } from "./values.ts";

const MOST_CHOICES = 12;
const MOST_OTHERS = 100;

function partsOf({ rows }: Table): string[] {
  return [...new Set(rows.flatMap(({ part }) => part ?? []))];
}

const findParts: Step = ({ parts }, { columns }) => {
  const names = partsOf(columns.whole);
  if (parts || names.length < 2) return {};
  return choose(
    `The data is in ${listNames(names)}. Which should be used?`,
    { likely: names, possible: columns.whole.files.flatMap(({ leftOut = [] }) => leftOut) },
    (part) => ({ parts: [part] }),
    { label: "All of them", draft: { parts: names } },
  );
};

const STEPS = [
  findParts,
  findExchanges,
  findSides,
  findWinner,
  findCoding,
  findResponse,
  findPrompt,
  findExtras,
  findTurns,
  findUnnamedResponse,
  findValue,
  findLabelWords,
  findDecimalMark,
];

/** Runs every step, also past a doubt, so that the draft holds all that is certain. */
function complete(given: Draft, search: Search): { mapping: Mapping; doubt?: Doubt } {
  let draft = given;
  let doubt: Doubt | undefined;
  for (const step of STEPS) {
    const found = step(draft, search);
    if ("answers" in found) doubt ??= found;
    draft = { ...draft, ...("answers" in found ? found.start : found) };
  }
  return {
    mapping: usedParts({ ...draft, kind: draft.kind ?? "scored", prompt: draft.prompt ?? [] }),
    doubt,
  };
}

function checkParts(table: Table, given: readonly string[] = []): void {
  const parts = partsOf(table);
  const unknown = given.find((part) => !parts.includes(part));
  if (unknown !== undefined && parts.length > 0)
    throw new DataError(`There is no part "${unknown}". The parts are ${listNames(parts)}.`);
}

/** A question about columns may come of a first row that was taken the wrong way. */
function withFirstRow(doubt: Doubt, given: Draft, { files }: Table): Doubt {
  const { text, isHeader } = files.find(({ firstRow }) => firstRow)?.firstRow ?? {};
  if (
    text === undefined ||
    given.header !== undefined ||
    given.prompt ||
    doubt.answers.some(({ draft }) => draft.parts)
  )
    return doubt;
  const other = {
    label: `The first row is ${isHeader ? "data, not a header" : "a header"}`,
    draft: { header: !isHeader },
  };
  return {
    ...doubt,
    text: `${doubt.text} The first row ("${text}") was taken for ${isHeader ? "a header" : "data"}.`,
    answers: [...doubt.answers, other],
  };
}

function shapeName(mapping: Mapping, { columns, labelsOptional }: Search): string {
  const { kind, prompt, response, chosen, winner } = mapping;
  const [row] = columns.sample;
  const texts = [...prompt, response ?? chosen].map((path) => path && row && cellOf(row, path));
  const what = {
    scored: mapping.turns
      ? "Scored turns"
      : mapping.attributes
        ? "Responses with attributes"
        : "Scored responses",
    pair: winner ? "Two responses and a winner" : "Pairs",
    demonstration: labelsOptional ? "Responses" : "Demonstrations",
    prompt: "Prompts",
  }[kind];
  if (texts.some((cell) => Array.isArray(cell) && isFields(cell[0]) && "from" in cell[0]))
    return `${what} (ShareGPT)`;
  if (texts.some((cell) => typeof cell === "string" && /^\s*Human:/.test(cell)))
    return `${what} (hh-rlhf transcripts)`;
  if (texts.some((cell) => Array.isArray(cell) && holdsConversation(cell))) return `${what} (messages)`;
  return prompt.length > 1 && prompt.some((path) => /instruction/i.test(path)) ? `${what} (Alpaca)` : what;
}

function alternativesTo(mapping: Mapping, search: Search): Choice[] {
  const { kind, system, prompt, parts, header, response, chosen, winner } = mapping;
  const shared = { system, prompt, parts, header };
  const drafts: [string, Draft][] = [];
  if (kind === "pair") {
    const answers = [
      ...search.columns.named(NAMES.response, mapping),
      ...(chosen && !winner ? [chosen] : []),
    ];
    for (const path of answers)
      drafts.push([`Demonstrations, from "${path}"`, { kind: "demonstration", response: path }]);
  } else if (kind !== "prompt") {
    const others = mapping.turns ? [] : search.columns.others(["number", "boolean"], mapping);
    const all = asAttributes([...numberColumns(mapping), ...others], search.columns);
    if (others.length > 0 && all.draft.attributes!.length > 1)
      drafts.push([all.label, { response, ...all.draft }]);
    for (const path of [...((!mapping.turns && mapping.attributes) || []), ...others]) {
      drafts.push([`Scored by "${path}"`, { response, ...scoredBy(path) }]);
    }
    for (const path of turnColumns(mapping, search.columns))
      drafts.push([`Each turn, scored by "${path}"`, { response, turns: true, ...scoredBy(path) }]);
    if (kind === "scored") drafts.push(["Demonstrations", { kind: "demonstration", response }]);
  }
  if (kind !== "prompt" && prompt.length > 0) drafts.push(["Prompts alone", { kind: "prompt" }]);
  return drafts
    .slice(0, MOST_CHOICES)
    .map(([label, draft]) => ({ label, mapping: usedParts({ kind, ...shared, ...draft }) }));
}

/**
 * A choice answers one question. To find whether another follows, detect again with `given: choice.given`,
 * after reading the table again with it if it has `header` or `parts`.
 * Throws a MeritError if `given` names a column that does not exist.
 */
export function detectMapping(
  table: Table,
  { given = {}, labelsOptional = false, promptsOnly = false, takesRanks = false }: DetectOptions = {},
): Detection {
  checkParts(table, given.parts);
  const columns = new ColumnFinder(table, given.parts);
  const search = { columns, labelsOptional, promptsOnly, takesRanks };
  const asked = withPaths(given, (path) => columns.resolve(path));
  const { mapping, doubt } = complete(asked, search);
  if (!doubt)
    return { shape: shapeName(mapping, search), mapping, alternatives: alternativesTo(mapping, search) };
  const { text, answers, others = [] } = withFirstRow(doubt, asked, table);
  const overflow = answers.slice(MOST_CHOICES - 3, -3);
  const answerOf = ({ label, draft }: Offer, isLikely = true): Answer => {
    const answered = { ...asked, ...draft };
    return {
      label,
      given: answered,
      mapping: isLikely ? complete(answered, search).mapping : usedParts({ ...mapping, ...draft }),
    };
  };
  const question = {
    text,
    choices: answers.filter((offer) => !overflow.includes(offer)).map((offer) => answerOf(offer)),
    others: [...overflow, ...others].slice(0, MOST_OTHERS).map((offer) => answerOf(offer, false)),
  };
  return { shape: "Not settled", mapping, question, alternatives: [] };
}

/**
 * The reading as rated responses, where that serves the pairwise objective better than `pairs` does: the rows hold
 * no pairs, or they list responses with a number for each, which are then computed once.
 */
export function ratedInstead(table: Table, given: Draft, pairs: Detection): Detection | undefined {
  const likely = pairs.question ? pairs.question.choices[0]?.mapping : pairs.mapping;
  const isRated = !likely || (comparesList(likely) && byScores(likely));
  if (!isRated && !pairs.question) return undefined;
  const rated = detectMapping(table, { given, takesRanks: true });
  return rated.mapping.kind === "scored" && (!rated.question || (isRated && pairs.question))
    ? rated
    : undefined;
}
