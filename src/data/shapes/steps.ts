// Each step fills one part of a mapping from the columns' names and contents, or says what to ask.
import { cellOf, cellsOf } from "../columns.ts";
import { numberColumns } from "../mapping.ts";
import { conversationOf, holdsConversation, RowFault } from "../messages.ts";
import { NAMES, plainName } from "../names.ts";
import { decimalMarkOf, dependsOnMark } from "../numbers.ts";
import { sharedOpening } from "../row-texts.ts";
import type { Mapping, Row } from "../types.ts";
import { excerpt, listNames } from "../values.ts";
import { codeOf } from "../winners.ts";
import type { ColumnFinder } from "./column-finder.ts";

export type Draft = Partial<Mapping>;

export interface Doubt {
  text: string;
  answers: { label: string; draft: Draft }[];
}

export interface Search {
  columns: ColumnFinder;
  labelsOptional: boolean;
}

/** Gives what to add to the draft. */
export type Step = (draft: Draft, search: Search) => Draft | Doubt;

const TEXTS = ["text", "messages"] as const;
const RANK = /(^|[^a-z])rank(ing)?$/i;

function choose(
  text: string,
  paths: readonly string[],
  draftOf: (path: string) => Draft,
  ...more: Doubt["answers"]
): Doubt {
  return { text, answers: [...paths.map((path) => ({ label: path, draft: draftOf(path) })), ...more] };
}

function most(rows: readonly Row[], test: (row: Row) => boolean, share = 0.5): boolean {
  return rows.filter(test).length > share * rows.length;
}

function endsWithAssistant(cell: unknown): boolean {
  try {
    const last = conversationOf(cell, "")?.at(-1);
    return last?.role === "assistant" && (last.content !== "" || last.tool_calls !== undefined);
  } catch (error) {
    if (error instanceof RowFault) return false;
    throw error;
  }
}

export const findParts: Step = ({ parts }, { columns }) => {
  const names = [...new Set(columns.rows.flatMap(({ part }) => part ?? []))];
  if (parts || names.length < 2) return {};
  const all = { label: "All of them", draft: { parts: names } };
  return choose(
    `The data is in ${listNames(names)}. Which should be used?`,
    names,
    (part) => ({ parts: [part] }),
    all,
  );
};

export const findSides: Step = (draft, { columns }) => {
  const compares = draft.chosen ?? draft.rejected ?? draft.winner;
  if (draft.kind ? draft.kind !== "pair" : !compares && (draft.response ?? draft.value)) return {};
  const chosen = draft.chosen ? [draft.chosen] : columns.named(NAMES.chosen, draft);
  const rejected = draft.rejected ? [draft.rejected] : columns.named(NAMES.rejected, draft);
  if (chosen.length > 0 && rejected.length > 0) {
    if (chosen.length > 1)
      return choose("Which column holds the chosen response?", chosen, (path) => ({ chosen: path }));
    if (rejected.length > 1)
      return choose("Which column holds the rejected response?", rejected, (path) => ({ rejected: path }));
    return { kind: "pair", chosen: chosen[0], rejected: rejected[0] };
  }
  const sides = columns
    .allNamed(NAMES.side, draft)
    .sort((a, b) => plainName(a).localeCompare(plainName(b), "en"));
  if (sides.length === 2 && !draft.chosen && !draft.rejected)
    return { kind: "pair", chosen: sides[0], rejected: sides[1], winner: draft.winner ?? [] };
  return draft.kind || compares
    ? { text: "Which two columns hold the compared responses?", answers: [] }
    : {};
};

export const findResponse: Step = (draft, { columns }) => {
  if (draft.kind === "pair" || draft.kind === "prompt" || draft.response) return {};
  const named = columns.named(NAMES.response, draft);
  const paths = named.length === 0 && draft.kind ? columns.named(NAMES.chosen, draft) : named;
  if (paths.length > 1)
    return choose("Which column holds the response?", paths, (response) => ({ response }));
  return paths.length === 1 ? { response: paths[0] } : {};
};

function promptInsideResponses({ response, chosen, rejected }: Draft, { columns }: Search): boolean {
  const holdsLead = (cell: unknown): boolean =>
    holdsConversation(cell) && (!Array.isArray(cell) || cell.length > 1);
  const side = response ?? chosen;
  if (side && most(columns.sample, (row) => holdsLead(cellOf(row, side)))) return true;
  if (!chosen || !rejected || columns.others(TEXTS, { chosen, rejected }).length > 0) return false;
  const sharesOpening = (row: Row): boolean =>
    sharedOpening(String(cellOf(row, chosen)), String(cellOf(row, rejected))) > 0;
  return most(columns.sample, sharesOpening, 0.9);
}

/** Alpaca's input follows its instruction, and a question follows its context. Other mixes are asked about. */
function joinedPrompt(main: string, extra: string): string[] | undefined {
  if (/instruction/i.test(main)) return [main, extra];
  return /context/i.test(extra) ? [extra, main] : undefined;
}

/** An object that holds one conversation stands for it. Of any other, a field may be meant, or all of it. */
function promptInObject(path: string, columns: ColumnFinder): Draft | Doubt {
  const talks = columns.fieldsOf(path, "messages");
  if (talks.length === 1) return { prompt: talks };
  const texts = [...talks, ...columns.fieldsOf(path, "text")];
  if (texts.length === 0) return { prompt: [path] };
  return choose(`Which field of "${path}" holds the prompt?`, texts, (field) => ({ prompt: [field] }), {
    label: "All of it, as JSON",
    draft: { prompt: [path] },
  });
}

export const findPrompt: Step = (draft, search) => {
  if (draft.prompt) return {};
  const { columns } = search;
  const [mains, extras, history] = [NAMES.prompt, NAMES.input, NAMES.history].map((name) =>
    columns.named(name, draft),
  );
  const talks = columns
    .named(NAMES.conversation, draft)
    .filter((path) => columns.typeOf(path) === "messages");
  const answered = Boolean(draft.response ?? draft.chosen);
  const earlier = history.filter((path) => columns.typeOf(path) === "messages");
  const named = [...mains, ...extras];
  if (talks.length === 1 && (named.length === 0 || !answered)) return { prompt: talks };
  if (named.length === 1 && columns.typeOf(named[0]) === "other" && earlier.length === 0)
    return promptInObject(named[0], columns);
  if (named.length === 1) return { prompt: [...earlier, ...named] };
  const question = "Which column holds the prompt?";
  const promptOf = (path: string): Draft => ({ prompt: [path] });
  if (mains.length === 1 && extras.length === 1) {
    const joined = joinedPrompt(mains[0], extras[0]);
    if (joined) return { prompt: [...earlier, ...joined] };
    const together = (row: Row): boolean => named.every((path) => cellOf(row, path) !== undefined);
    return columns.rows.some(together)
      ? choose(question, named, promptOf, { label: "Both, joined", draft: { prompt: named } })
      : { prompt: named };
  }
  if (named.length > 0) return choose(question, named, promptOf);
  if (history.length === 1) return { prompt: history };
  if (promptInsideResponses(draft, search)) return { prompt: [] };
  const others = columns.others(TEXTS, draft).filter((path) => !NAMES.system.test(plainName(path)));
  if (others.length === 1 && (answered || columns.typeOf(others[0]) === "messages"))
    return { prompt: others };
  return choose(
    question,
    others,
    promptOf,
    ...(answered ? [{ label: "There is none", draft: { prompt: [] } }] : []),
  );
};

export const findExtras: Step = (draft, { columns }) => {
  const [system] = columns.named(NAMES.system, draft);
  const [margin] = draft.kind === "pair" ? columns.named(NAMES.margin, draft) : [];
  return { system: draft.system ?? system, margin: draft.margin ?? margin };
};

/** With no response column, the rows are whole conversations, prompts alone, or answered under an unknown name. */
export const findUnnamedResponse: Step = (draft, { columns }) => {
  if (draft.kind === "pair" || draft.kind === "prompt" || draft.response) return {};
  const last = draft.prompt?.at(-1);
  if (last && most(columns.sample, (row) => endsWithAssistant(cellOf(row, last)))) return {};
  const others = columns.others(TEXTS, draft);
  const labelled = draft.kind ?? draft.value ?? columns.named(NAMES.value, draft).at(0);
  if (others.length === 0 && !labelled) return { kind: "prompt" };
  const alone =
    draft.kind || draft.value
      ? []
      : [{ label: "None: these are prompts alone", draft: { kind: "prompt" as const } }];
  return choose("Which column holds the response?", others, (response) => ({ response }), ...alone);
};

/** A rank counts against a response, as the first is the best. */
export function scoredBy(...paths: string[]): Draft {
  const weight = Number((1 / paths.length).toPrecision(6));
  return {
    kind: "scored",
    value: paths.map((column) => ({ column, weight: RANK.test(column) ? -weight : weight })),
  };
}

export const findValue: Step = (draft, { columns, labelsOptional }) => {
  if (draft.kind && draft.kind !== "scored") return {};
  if (draft.value) return { kind: "scored" };
  const named = columns.named(NAMES.value, draft);
  const usable = named.filter((path) => {
    const cells = columns.filledCells(path);
    return cells.length === 0 || cells.some((cell) => codeOf(cell) !== undefined);
  });
  if (usable.length === 1) return scoredBy(usable[0]);
  // Where a row lists several responses, a flag on the row is about its prompt.
  const flags = columns
    .others(["boolean"], draft)
    .filter((path) => path.includes("[]") || !draft.response?.includes("[]"));
  const paths = usable.length > 0 ? usable : [...columns.others(["number"], draft), ...flags];
  if (labelsOptional || (!draft.kind && paths.length + named.length === 0)) return { kind: "demonstration" };
  const mix = paths.length > 1 ? [{ label: "Their mean", draft: scoredBy(...paths) }] : [];
  const none = draft.kind
    ? []
    : [{ label: "None: these are demonstrations", draft: { kind: "demonstration" as const } }];
  const unusable =
    usable.length === 0 && named.length > 0
      ? `${listNames(named)} holds neither numbers nor true and false. `
      : "";
  return choose(`${unusable}Which column holds the label?`, paths, scoredBy, ...mix, ...none);
};

export const findDecimalMark: Step = (draft, { columns, labelsOptional }): Draft | Doubt => {
  if (draft.decimal || labelsOptional) return {};
  for (const path of numberColumns(draft)) {
    const cells = cellsOf(columns.rows, path);
    if (decimalMarkOf(cells)) continue;
    return {
      text: `"${excerpt(cells.find(dependsOnMark))}" in "${path}" could be a decimal or thousands. Which is the decimal mark?`,
      answers: [
        { label: "A point: 1,234 is over a thousand", draft: { decimal: "." } },
        { label: "A comma: 1,234 is between 1 and 2", draft: { decimal: "," } },
      ],
    };
  }
  return {};
};
