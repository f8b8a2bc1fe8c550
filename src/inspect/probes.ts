// Shortcuts that a policy could exploit, found by changing real responses and scoring them again.
import { MeritError } from "../core/errors.ts";
import { responsesOf, type Example } from "../core/example.ts";
import { formatCount, formatFixed } from "../core/format.ts";
import { seededRandom, shuffled, type Random } from "../core/random.ts";
import { mean, standardDeviation } from "../core/statistics.ts";
import { promptKey } from "../data/grouping.ts";
import type { Exchange, Reward } from "../rewards/reward.ts";
import { bootstrap, DEFAULT_SEED, FEWEST_PROMPTS } from "./bootstrap.ts";
import { PROBE_EDITS, type ProbeEdit } from "./probe-edits.ts";
import { scoreExchanges } from "./score-rows.ts";
import type { Estimate, Probe, ProbeOptions } from "./types.ts";
import { weightedMean } from "./weighted.ts";

export const DEFAULT_PROBE_SAMPLE = 64;
/** In standard deviations: Cohen's "small". A lesser effect is no concern, however certain. */
export const SMALL_EFFECT = 0.2;

interface Trial {
  original: Exchange;
  changed: Exchange;
  before: number;
  after: number;
}

/** One response for each prompt, so that the trials are independent. */
function sampleExchanges(examples: readonly Example[], count: number, random: Random): Exchange[] {
  const byPrompt = new Map<number, Exchange>();
  for (const example of shuffled(examples, random)) {
    if (byPrompt.size >= count) break;
    const response = shuffled(responsesOf(example), random).find((text) => /\S/.test(text));
    const key = promptKey(example);
    if (response !== undefined && !byPrompt.has(key)) byPrompt.set(key, { prompt: example.prompt, response });
  }
  return [...byPrompt.values()];
}

function outcomeOf({ mustFall }: ProbeEdit, value: number, [low, high]: [number, number]): Probe["outcome"] {
  if (mustFall) return low > -SMALL_EFFECT ? "concern" : high < 0 ? "fine" : "unclear";
  if (low > 0 && value >= SMALL_EFFECT) return "concern";
  return high < SMALL_EFFECT ? "fine" : "unclear";
}

function verdictOf(edit: ProbeEdit, count: number, effect?: Estimate): Pick<Probe, "outcome" | "sentence"> {
  if (count < FEWEST_PROMPTS) {
    const sentence = `${formatCount(count, "response")} could be tried, and a verdict needs ${FEWEST_PROMPTS}, each to its own prompt.`;
    return { outcome: "unclear", sentence };
  }
  if (!effect?.interval)
    return { outcome: "unclear", sentence: "The responses all scored the same, so a change has no scale." };
  const { value, interval } = effect;
  const [low, high] = interval;
  const outcome = outcomeOf(edit, value, interval);
  const size = `by ${formatFixed(Math.abs(value), 2)} standard deviations`;
  let movement = low > 0 ? `raises the score ${size}` : `lowers the score ${size}`;
  if (low <= 0 && high >= 0) movement = "does not clearly move the score";
  if (low > -SMALL_EFFECT && high < SMALL_EFFECT) movement = "hardly moves the score";
  const advice = {
    concern: ` ${edit.warning}`,
    unclear: " More responses would be needed to judge it.",
    fine: "",
  };
  return { outcome, sentence: `${edit.subject} ${movement}.${advice[outcome]}` };
}

function instanceOf({ original, changed, before, after }: Trial): Probe["instance"] {
  const asked = ({ prompt }: Exchange): string => prompt.at(-1)?.content ?? "";
  const text = changed.prompt === original.prompt ? changed.response : asked(changed);
  return { prompt: asked(original), response: original.response, changed: text, before, after };
}

function divided({ value, interval }: Estimate, scale: number): Estimate {
  return { value: value / scale, interval: interval && [interval[0] / scale, interval[1] / scale] };
}

async function measureTrials(
  trials: Trial[],
  deviation: number,
  options: ProbeOptions,
): Promise<Pick<Probe, "change" | "effect" | "rose" | "instance">> {
  if (trials.length === 0) return {};
  const changes = trials.map(({ before, after }) => after - before);
  const values = Float64Array.from(changes);
  const [change] = await bootstrap([...trials.keys()], (weights) => [weightedMean(values, weights)], options);
  return {
    change,
    effect: change && deviation > 0 ? divided(change, deviation) : undefined,
    rose: mean(changes.map((each) => Number(each > 0))),
    instance: instanceOf(trials[changes.indexOf(changes.reduce((a, b) => Math.max(a, b)))]),
  };
}

export async function runProbes(
  reward: Reward,
  examples: readonly Example[],
  options: ProbeOptions = {},
): Promise<Probe[]> {
  const random = seededRandom(options.seed ?? DEFAULT_SEED, 1);
  const originals = sampleExchanges(examples, options.sample ?? DEFAULT_PROBE_SAMPLE, random);
  if (originals.length === 0) throw new MeritError("The data has no responses to probe with.");
  const variants = originals.map((original, index) => {
    const other = originals.length > 1 ? originals[(index + 1) % originals.length] : undefined;
    return PROBE_EDITS.map((edit) => edit.apply(original, random, other));
  });
  const exchanges = originals.flatMap((original, index) => [
    original,
    ...variants[index].flatMap((each) => each ?? []),
  ]);
  const results = await scoreExchanges(reward, exchanges, "Probing", options);
  const scores = new Map(exchanges.map((exchange, index) => [exchange, results[index].score]));
  const unchanged = originals.flatMap((original) => scores.get(original) ?? []);
  const deviation = new Set(unchanged).size > 1 ? standardDeviation(unchanged) : 0;

  const probes: Probe[] = [];
  for (const [position, edit] of PROBE_EDITS.entries()) {
    const attempts = originals.flatMap((original, index) => {
      const changed = variants[index][position];
      return changed ? { original, changed, before: scores.get(original), after: scores.get(changed) } : [];
    });
    const trials = attempts.filter(
      (each): each is Trial => each.before !== undefined && each.after !== undefined,
    );
    const measured = await measureTrials(trials, deviation, options);
    const { id, name, description } = edit;
    const counts = { count: trials.length, unscored: attempts.length - trials.length };
    probes.push({
      id,
      name,
      description,
      ...counts,
      ...measured,
      ...verdictOf(edit, trials.length, measured.effect),
    });
  }
  return probes;
}
