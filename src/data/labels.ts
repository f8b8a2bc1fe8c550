// Labels as people type them: "80%", "4/5", "5 - Excellent", "★★★", "thumbs_up".
import { plainName } from "./names.ts";
import { numberOf, truthOf } from "./numbers.ts";

/** A label without its decoration. The unit is "%", the top of its scale as in "/5", or nothing. */
export interface Label {
  /** As typed, because its file decides the decimal mark. */
  amount: string | number;
  unit: string;
}

const LONGEST_LABEL = 120;
const NUMBER = String.raw`(?<amount>[+−-]?\d+(?:[.,]\d+)*)`;
const TYPED_FORMS = [
  String.raw`${NUMBER} ?(?<percent>%|percent)`,
  String.raw`${NUMBER} ?(?:/|(?:stars? )?(?:out )?of) ?(?<top>\d+)(?: stars?)?`,
  String.raw`${NUMBER} ?(?:stars?|points?|pts?|[★⭐$€£])`,
  String.raw`[$€£] ?${NUMBER}`,
  String.raw`${NUMBER}(?: ?[-–—:=(]|[.),]) ?\p{L}.*`,
  String.raw`\p{L}[\p{L} ,'/-]* ?[(\[]${NUMBER}[)\]]`,
  String.raw`(?:score|rating|grade) ?[:=] ?${NUMBER}(?: ?/ ?(?<top>\d+))?`,
  String.raw`(?:rating: )?\[\[${NUMBER}\]\]`,
].map((form) => new RegExp(`^${form}$`, "iu"));

/** Words for 0 and for 1. A judgement is about the response whatever its column is called; a flag may not be. */
const JUDGEMENTS = [
  /^((thumbs?)?down(voted?)?|disliked?|(un|not)helpful|[👎🙁😞])$/u,
  /^((thumbs?)?up(voted?)?|liked?|helpful|[👍🙂😀])$/u,
];
const FLAGS = [
  /^(n|neg(ative)?|wrong|failed|reject(ed)?|undesirable|unsafe|nein|non|não|falsch|faux|falso|[✗✘❌])$/u,
  /^(y|pos(itive)?|passed|accept(ed)?|approved?|desirable|safe|ja|oui|s[iíì]|sim|wahr|vrai|verdadei?ro|vero|[✓✔✅])$/u,
];

/** From worst to best, as `plainName` leaves them. Words of one step share a pattern. */
const SCALES = [
  [
    "terrible|awful|very(poor|bad)",
    "poor|bad",
    "fair|ok(ay)?|average|neutral|acceptable",
    "good",
    "verygood|great",
    "excellent|perfect",
  ],
  ["stronglydisagree", "disagree", "neutral|neither.*", "agree", "stronglyagree"],
  ["very(dis|un)satisfied", "(dis|un)satisfied", "neutral", "satisfied", "verysatisfied"],
  ["verylow", "low", "medium|mid|moderate", "high", "veryhigh"],
  ["no|incorrect|wrong|negative", "neutral|partly.*|partial.*|somewhat", "yes|correct|positive"],
  ["f", "e", "d", "c", "b", "a"],
].map((steps) => steps.map((step) => new RegExp(`^(${step})$`)));

/** A word whatever its case and spacing, or an emoji whatever its skin tone. */
export function wordOf(cell: string): string {
  return plainName(cell) || cell.replace(/\s|\p{Emoji_Modifier}|\p{Variation_Selector}/gu, "");
}

function indexAmong(patterns: readonly RegExp[], cell: string): number | undefined {
  const word = wordOf(cell);
  const index = patterns.findIndex((pattern) => pattern.test(word));
  return index < 0 ? undefined : index;
}

export function isJudgement(cell: unknown): boolean {
  return typeof cell === "string" && indexAmong(JUDGEMENTS, cell) !== undefined;
}

export function labelOf(cell: unknown): Label | undefined {
  const plain = numberOf(cell) === undefined ? truthOf(cell) : (cell as Label["amount"]);
  if (plain !== undefined) return { amount: plain, unit: "" };
  if (typeof cell !== "string" || cell.length > LONGEST_LABEL) return undefined;
  const text = cell.normalize("NFKC").trim();
  for (const form of TYPED_FORMS) {
    const { amount, percent, top } = form.exec(text)?.groups ?? {};
    if (numberOf(amount) !== undefined) return { amount, unit: percent ? "%" : top ? `/${top}` : "" };
  }
  const stars = /^([★⭐]+)☆*$/u.exec(wordOf(text));
  const amount = stars?.[1].length ?? indexAmong(JUDGEMENTS, text) ?? indexAmong(FLAGS, text);
  return amount === undefined ? undefined : { amount, unit: "" };
}

/** Words that rate, as "Poor" and "Agree" do. "Low" or "B" may tell anything. */
export function isRating(words: readonly string[]): boolean {
  return SCALES.slice(0, 3).some((steps) => words.every((word) => indexAmong(steps, word) !== undefined));
}

/** The words from worst to best, if they are all of one familiar scale. */
export function inScaleOrder(words: readonly string[]): string[] | undefined {
  const scale = SCALES.find((steps) => words.every((word) => indexAmong(steps, word) !== undefined));
  return scale && words.toSorted((a, b) => indexAmong(scale, a)! - indexAmong(scale, b)!);
}
