// The columns that could hold a response, by the words in their names.
import { conversationOf, orUndefined } from "../messages.ts";
import { hasWord, indexWordOf, isBookkeeping, WORDS, wordsOf } from "../names.ts";
import { canJoin, cellOf } from "../paths.ts";
import { listNames } from "../values.ts";
import type { ColumnFinder } from "./column-finder.ts";
import { type Doubt, type Draft, most, type Offer, TEXTS } from "./step.ts";

/** The word that says what a column is: "response" in "model_response_2_text". */
function headWord(path: string): string {
  return wordsOf(path).findLast((word) => !WORDS.index.test(word) && !WORDS.text.test(word)) ?? "";
}

export function endsWithAssistant(path: string, columns: ColumnFinder): boolean {
  return most(columns.sample, (row) => {
    const last = orUndefined(() => conversationOf(cellOf(row, path), path))?.at(-1);
    return last?.role === "assistant" && (last.content !== "" || last.tool_calls !== undefined);
  });
}

/**
 * Unused texts that are named as a response is, or as the model that wrote them. With `orAnswers`, also those
 * named as an answer, which beside a response is more likely the reference.
 */
export function namedLikeResponses(draft: Draft, columns: ColumnFinder, orAnswers: boolean): string[] {
  return columns.unused(TEXTS, draft).filter((path) => {
    const head = headWord(path);
    const isNested = columns.parentsOf(path).length > 0;
    if (hasWord(path, WORDS.aside) || path.includes("[") || columns.typeOf(`${path}[]`)) return false;
    if (WORDS.answer.test(head))
      return hasWord(path, WORDS.model) || (orAnswers && !isNested && /^(ans|sol)/.test(head));
    return WORDS.response.test(head) || (WORDS.model.test(head) && !isNested && columns.holdsSentences(path));
  });
}

/** The text of each item, in the nearest lists that are named as responses are: "answers[].text", "replies[]". */
export function listedResponses(draft: Draft, columns: ColumnFinder): string[] {
  const found = columns
    .unused([...TEXTS, "other"], draft)
    .filter((item) => item.endsWith("[]") && !hasWord(item, WORDS.aside))
    .filter((item) => [WORDS.response, WORDS.answer, /^choices$/].some((word) => word.test(headWord(item))))
    .flatMap((item) => {
      if (columns.typeOf(item) !== "other") return [item];
      const texts = columns
        .fieldsOf(item, ...TEXTS)
        .filter((path) => !isBookkeeping(path.slice(item.length)));
      const named = texts.filter((path) =>
        hasWord(path.slice(item.length), WORDS.text, WORDS.response, WORDS.answer),
      );
      return named.length > 0 ? named : texts;
    });
  const depthOf = (path: string): number => path.split("[").length;
  return found.filter((path) => found.every((other) => depthOf(other) >= depthOf(path)));
}

/** Columns whose names differ only in a letter or a number, in its order: "response_a", "response_b", "response_c". */
export function seriesAmong(paths: readonly string[]): string[][] {
  const series = new Map<string, string[]>();
  for (const path of paths) {
    const [words, index] = [wordsOf(path), indexWordOf(path)];
    if (index === undefined) continue;
    const stem = words.with(words.lastIndexOf(index), "#").join(" ");
    series.set(stem, [...(series.get(stem) ?? []), path]);
  }
  const byIndex = (a: string, b: string): number =>
    indexWordOf(a)!.localeCompare(indexWordOf(b)!, "en", { numeric: true });
  return [...series.values()].filter(canJoin).map((each) => each.sort(byIndex));
}

export function chosenOver(chosen: string, rejected: string): Offer {
  return { label: `Pairs: ${chosen} chosen over ${rejected}`, draft: { chosen, rejected } };
}

/** Rows without a label are of this kind, unless a text such as "negative" or "bad_answer" may be their other side. */
export function unlessPaired(
  kind: "demonstration" | "prompt",
  draft: Draft,
  columns: ColumnFinder,
): Draft | Doubt {
  const named = (word: RegExp): string[] =>
    columns
      .unused(TEXTS, draft)
      .filter((path) => /^[^.[]+(\[\])?$/.test(path) && !columns.holdsLabels(path) && hasWord(path, word))
      .filter((path) => [word, WORDS.response, WORDS.answer].some((each) => each.test(headWord(path))))
      .map((path) => path.replace("[]", ""));
  const chosen = kind === "prompt" ? named(WORDS.better)[0] : (draft.response ?? draft.prompt?.at(-1));
  const worse = named(WORDS.worse);
  if (!chosen || worse.length === 0) return { kind };
  return {
    text: `Does ${listNames(worse)} hold rejected responses?`,
    answers: [
      ...worse.map((path) => chosenOver(chosen, path)),
      { label: `No: these are ${kind}s`, draft: { kind } },
    ],
  };
}
