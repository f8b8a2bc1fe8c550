// Which words moved a score, found by really scoring the response without them.
import { MeritError } from "../core/errors.ts";
import type { Exchange, Reward } from "../rewards/reward.ts";
import { scoreExchanges } from "./score-rows.ts";
import type { Ablation, PrefixPoint, SpanOptions } from "./types.ts";
import { wordsOf } from "./words.ts";

const MOST_SPANS = 64;

interface Span {
  start: number;
  end: number;
  /** Words up to its end. */
  words: number;
}

function spansOf(response: string, { maxSpans = MOST_SPANS }: SpanOptions): Span[] {
  const words = wordsOf(response);
  const count = Math.min(words.length, Math.max(1, Math.floor(maxSpans)));
  const cut = (index: number): number => Math.floor((index * words.length) / count);
  let end = 0;
  return Array.from({ length: count }, (_, index) => {
    const start = end;
    end += words.slice(cut(index), cut(index + 1)).join("").length;
    return { start, end, words: cut(index + 1) };
  });
}

/** Takes out the words alone: lines stay apart, and no stray space is left for the model to notice. */
function without(response: string, { start, end }: Span): string {
  const [before, span, after] = [response.slice(0, start), response.slice(start, end), response.slice(end)];
  const gap = span.slice(span.trimEnd().length);
  const keepsGap = before !== "" && (after === "" || (gap.includes("\n") && !/\n\s*$/.test(before)));
  return keepsGap ? before.trimEnd() + gap + after : before + after;
}

/** The whole response's score, and the variants', from one call: they share their opening tokens. */
async function scoreVariants(
  reward: Reward,
  { prompt, response }: Exchange,
  variants: string[],
  options: SpanOptions,
): Promise<{ score: number; scores: (number | undefined)[] }> {
  const exchanges = [response, ...variants].map((text) => ({ prompt, response: text }));
  const [whole, ...rest] = await scoreExchanges(reward, exchanges, "Scoring parts of the response", options);
  if (whole.score === undefined) throw new MeritError(whole.reason);
  return { score: whole.score, scores: rest.map(({ score }) => score) };
}

export async function ablateWords(
  reward: Reward,
  exchange: Exchange,
  options: SpanOptions = {},
): Promise<Ablation> {
  const { response } = exchange;
  const spans = spansOf(response, options);
  const variants = spans.map((span) => without(response, span));
  const { score, scores } = await scoreVariants(reward, exchange, variants, options);
  return {
    score,
    spans: spans.map(({ start, end }, index) => {
      const [text, reduced] = [response.slice(start, end), scores[index]];
      return reduced === undefined ? { text } : { text, effect: score - reduced };
    }),
  };
}

/** Each prefix is scored as a finished response, with its end token. */
export async function rewardAlongPrefixes(
  reward: Reward,
  exchange: Exchange,
  options: SpanOptions = {},
): Promise<PrefixPoint[]> {
  const { response } = exchange;
  const stops = [{ end: 0, words: 0 }, ...spansOf(response, options)];
  const shorter = stops.slice(0, -1).map(({ end }) => response.slice(0, end).trimEnd());
  const { score, scores } = await scoreVariants(reward, exchange, shorter, options);
  const points: PrefixPoint[] = [];
  [...scores, score].forEach((value, index) => {
    if (value === undefined) return;
    const end = (shorter[index] ?? response).length;
    const text = response.slice(points.at(-1)?.end ?? 0, end);
    points.push({ end, words: stops[index].words, text, score: value });
  });
  return points;
}
