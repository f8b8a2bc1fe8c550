// The step that finds the responses that a row compares.
import { hasWord, NAMES, plainName, WORDS, wordsOf } from "../names.ts";
import { canJoin, joinedPath } from "../paths.ts";
import type { ColumnFinder } from "./column-finder.ts";
import { scoredBy } from "./label-steps.ts";
import { endsWithAssistant, listedResponses, seriesAmong } from "./responses.ts";
import { choose, type Doubt, type Draft, type Search, type Step, TEXTS } from "./step.ts";
import { columnsBySide, evidentWinners } from "./winner-steps.ts";

/** Under its usual names, or that word with others that say no more: "chosen_messages", "rejected_2". */
function columnsOfSide(side: "chosen" | "rejected", draft: Draft, columns: ColumnFinder): string[] {
  if (draft[side]) return [draft[side]];
  const named = columns.named(NAMES[side], draft);
  const plain = [WORDS[side], WORDS.response, WORDS.answer, WORDS.text, WORDS.index];
  const worded = columns
    .others([...TEXTS, "other"], draft)
    .filter((path) => !/[.[]/.test(path) && hasWord(path, WORDS[side]) && !named.includes(path))
    .filter((path) => wordsOf(path).every((word) => plain.some((each) => each.test(word))));
  return named.length === 0 ? worded : [...named, ...worded.filter((path) => hasWord(path, WORDS.index))];
}

function chosenAndRejected(found: Record<"chosen" | "rejected", string[]>): Draft | Doubt {
  for (const side of ["chosen", "rejected"] as const) {
    const likely = found[side];
    const all = canJoin(likely)
      ? [{ label: "All of them, a pair each", draft: { [side]: joinedPath(likely) } }]
      : [];
    if (likely.length > 1)
      return choose(
        `Which column holds the ${side} response?`,
        { likely },
        (path) => ({ [side]: path }),
        ...all,
      );
  }
  return { kind: "pair", chosen: found.chosen[0], rejected: found.rejected[0] };
}

/** A rejected response stands against the row's own response, or against the last turn of its conversation. */
function againstRejected(rejected: string[], draft: Draft, search: Search): Draft | Doubt | undefined {
  const { columns, promptsOnly } = search;
  const isText = rejected.every((path) => !columns.holdsLabels(path) && columns.sampleCells(path).length > 0);
  const responses = columns.named(NAMES.response, draft);
  const chosen =
    responses.length > 0
      ? responses
      : columns.named(NAMES.conversation, draft).filter((path) => endsWithAssistant(path, columns));
  if (!isText || chosen.length === 0 || promptsOnly) return undefined;
  const [label] = columns.named(NAMES.value, draft);
  if (!label || draft.kind || draft.rejected) return chosenAndRejected({ chosen, rejected });
  const answers = [
    { label: `Pairs: ${chosen[0]} over ${rejected[0]}`, draft: { kind: "pair" as const } },
    { label: `Scored by ${label}`, draft: scoredBy(label) },
  ];
  return { text: `The rows have both a label and "${rejected[0]}". Which should be learnt?`, answers };
}

/** "response_a" and "response_b", with any more of their series. */
function lettered(draft: Draft, columns: ColumnFinder): string[] | undefined {
  const named = columns
    .allNamed(NAMES.side, draft)
    .sort((a, b) => plainName(a).localeCompare(plainName(b), "en"));
  const series = seriesAmong(
    columns
      .others(TEXTS, draft)
      .filter((path) => !path.includes("[") && hasWord(path, WORDS.response, WORDS.answer, WORDS.text)),
  );
  if (named.length === 2) return series.find((each) => named.every((path) => each.includes(path))) ?? named;
  return series.length === 1 && columns.named(NAMES.response, draft).length === 0 ? series[0] : undefined;
}

/** More than two responses are scored one by one if each has a score, and compared if the row picks one. */
function amongSeveral(responses: string, draft: Draft, columns: ColumnFinder): Draft | undefined {
  const compared = {
    kind: "pair" as const,
    chosen: responses,
    rejected: responses,
    winner: draft.winner ?? [],
  };
  if (draft.kind ?? draft.winner) return compared;
  const scores = columnsBySide(compared, columns);
  const isList = responses.includes("[]");
  if (evidentWinners(compared, columns).length > 0 && !(isList && scores.some(({ isMerit }) => isMerit)))
    return compared;
  if (isList || scores.length === 0) return undefined;
  return scores.some(({ stem }) => stem.startsWith("winner")) ? compared : { response: responses };
}

export const findSides: Step = (draft, search) => {
  const { columns } = search;
  const compares = draft.chosen ?? draft.rejected ?? draft.winner;
  if (draft.kind ? draft.kind !== "pair" : !compares && (draft.response ?? draft.value)) return {};
  const [chosen, rejected] = (["chosen", "rejected"] as const).map((side) =>
    columnsOfSide(side, draft, columns),
  );
  if (chosen.length > 0 && rejected.length > 0) return chosenAndRejected({ chosen, rejected });
  const sides = (draft.chosen ?? draft.rejected) ? undefined : lettered(draft, columns);
  if (sides?.length === 2)
    return { kind: "pair", chosen: sides[0], rejected: sides[1], winner: draft.winner ?? [] };
  const listed = (draft.chosen ?? draft.rejected) ? [] : listedResponses(draft, columns);
  const several = sides
    ? joinedPath(sides)
    : listed.length === 1 &&
      columns
        .named(NAMES.response, draft)
        .every((path) => path.includes("[]") || listed[0].startsWith(path)) &&
      listed[0];
  const found =
    (several && amongSeveral(several, draft, columns)) ||
    (rejected.length > 0 && againstRejected(rejected, draft, search));
  if (found) return found;
  if (!draft.kind && !compares) return {};
  const side = draft.chosen ? "rejected" : "chosen";
  const others = columns
    .unused(TEXTS, draft)
    .map((path) => ({ label: `${side}: ${path}`, draft: { [side]: path } }));
  return { text: "Which two columns hold the compared responses?", answers: [], others };
};
