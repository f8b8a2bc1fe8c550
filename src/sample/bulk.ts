// Best-of-n over many prompts: the run, its summary, and training data made from it.
import { DataError } from "../core/errors.ts";
import type { DemonstrationExample, Example, Message, PairExample } from "../core/example.ts";
import type { JobOptions } from "../core/job.ts";
import { hash, seededRandom } from "../core/random.ts";
import { mean } from "../core/statistics.ts";
import { TemplateError } from "../hub/chat-template.ts";
import { bestCandidate, type BestOf, type BestOfNSampler, type Candidate, sampleAndRank } from "./best-of.ts";
import { averageCurves, comparableCurves, type CurvePoint } from "./curve.ts";
import type { Sampling } from "./policy.ts";
import { ServerError } from "./server-client.ts";

/** How far the best of all candidates leads a single sample: the mean over prompts, and its 95% interval. */
export interface Gain {
  mean: number;
  /** Missing with one prompt. */
  interval?: [low: number, high: number];
}

export interface BulkSummary {
  /** The prompts in the curve: those with a scored candidate. */
  prompts: number;
  curve: CurvePoint[];
  rewardGain?: Gain;
  judgeGain?: Gain;
}

const RESAMPLES = 1000;

/** Each prompt once, in order: scored rows and pairs often repeat theirs. */
export function distinctPrompts(examples: readonly Example[]): Message[][] {
  return [...new Map(examples.map(({ prompt }) => [JSON.stringify(prompt), prompt])).values()];
}

/** With one seed for all, every prompt would draw the same random numbers. The first keeps the seed given. */
export function samplingAt(sampling: Sampling, position: number): Sampling {
  return position === 0 ? sampling : { ...sampling, seed: hash(sampling.seed, position) };
}

/** Any other error, such as a server that is down, would fail every prompt after it too. */
function isOfPrompt(error: unknown): error is Error {
  if (error instanceof ServerError) return error.facts.isOfPrompt ?? false;
  return error instanceof TemplateError || error instanceof DataError;
}

/**
 * Yields each prompt's result as it is ready, so a stop or a failure loses none that are finished, and `start` goes
 * on after them. A prompt that is refused is skipped with its reason. If all are, the first refusal is thrown.
 */
export async function* bestOfEach(
  sampler: BestOfNSampler,
  prompts: readonly Message[][],
  sampling: Sampling,
  { signal, onProgress, start = 0 }: JobOptions & { start?: number } = {},
): AsyncGenerator<BestOf> {
  const report = (done: number): void =>
    onProgress?.({ label: "Sampling prompts", done, total: prompts.length });
  const waiting: BestOf[] = [];
  let hasAnswer = start > 0;
  let refusal: Error | undefined;
  for (let position = start; position < prompts.length; position++) {
    const prompt = prompts[position];
    report(position);
    try {
      waiting.push(await sampleAndRank(sampler, prompt, samplingAt(sampling, position), { signal }));
      hasAnswer = true;
    } catch (error) {
      if (!isOfPrompt(error)) throw error;
      refusal ??= error;
      waiting.push({ prompt, candidates: [], curve: [], reason: error.message });
    }
    if (hasAnswer) yield* waiting.splice(0);
  }
  if (refusal && !hasAnswer) throw refusal;
  report(prompts.length);
}

/** A percentile bootstrap over prompts. */
function gainOf(curves: CurvePoint[][], scorer: "reward" | "judge"): Gain | undefined {
  if (curves[0]?.[0][scorer] === undefined) return undefined;
  const gains = curves.map((curve) => curve.at(-1)![scorer]! - curve[0][scorer]!);
  if (gains.length === 1) return { mean: gains[0] };
  const random = seededRandom(gains.length);
  const means = Float64Array.from({ length: RESAMPLES }, () =>
    mean(gains.map(() => gains[Math.floor(random() * gains.length)])),
  ).sort();
  return { mean: mean(gains), interval: [means[RESAMPLES * 0.025], means[RESAMPLES * 0.975 - 1]] };
}

export function summarize(results: readonly Pick<BestOf, "curve">[]): BulkSummary {
  const curves = comparableCurves(results.map(({ curve }) => curve));
  return {
    prompts: curves.length,
    curve: averageCurves(curves),
    rewardGain: gainOf(curves, "reward"),
    judgeGain: gainOf(curves, "judge"),
  };
}

/** A response that is blank, or was cut at the length limit, would teach a policy to write such ones. */
function bestWhole(result: BestOf): Candidate | undefined {
  const candidates = result.candidates.filter(({ text, truncated }) => !truncated && text.trim() !== "");
  return bestCandidate({ ...result, candidates });
}

/** SFT data: each prompt with its best whole response. `examplesFile` of data/export-rows.ts writes it. */
export function demonstrationsOf(results: readonly BestOf[]): DemonstrationExample[] {
  return results.flatMap((result) => {
    const best = bestWhole(result);
    return best ? [{ kind: "demonstration", prompt: result.prompt, response: best.text }] : [];
  });
}

/** Each prompt's best whole response against its worst that is not blank. A tie gives no pair. */
export function pairsOf(results: readonly BestOf[]): PairExample[] {
  return results.flatMap((result) => {
    const best = bestWhole(result);
    const worst = result.candidates.findLast(({ score, text }) => score !== undefined && text.trim() !== "");
    if (!best || !worst || best.score === worst.score) return [];
    return [{ kind: "pair", prompt: result.prompt, chosen: best.text, rejected: worst.text }];
  });
}
