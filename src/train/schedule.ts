// What each step trains on and at what rate: functions of the step alone, with no state to save.
import { seededRandom, shuffled } from "../core/random.ts";
import type { Settings } from "../core/settings.ts";

const DECAYS: Record<Settings["schedule"], (progress: number) => number> = {
  constant: () => 1,
  linear: (progress) => 1 - progress,
  cosine: (progress) => 0.5 * (1 + Math.cos(Math.PI * progress)),
};

/** As in transformers, the first step of a warm-up has a rate of zero. */
export function learningRateAt(
  stepsDone: number,
  totalSteps: number,
  {
    learningRate,
    warmupSteps,
    schedule,
  }: { learningRate: number; warmupSteps: number; schedule: Settings["schedule"] },
): number {
  if (stepsDone < warmupSteps) return (learningRate * stepsDone) / warmupSteps;
  return learningRate * DECAYS[schedule]((stepsDone - warmupSteps) / Math.max(1, totalSteps - warmupSteps));
}

export function stepsPerEpoch(rows: number, batchSize: number): number {
  return Math.ceil(rows / batchSize);
}

/** Each epoch has its own shuffle, and its last batch may be short. */
export function batchesOf<T>(
  rows: readonly T[],
  { seed, batchSize }: { seed: number; batchSize: number },
): (stepsDone: number) => T[] {
  const steps = stepsPerEpoch(rows.length, batchSize);
  let current: { epoch: number; order: T[] } | undefined;
  return (stepsDone) => {
    const epoch = Math.floor(stepsDone / steps);
    if (current?.epoch !== epoch) current = { epoch, order: shuffled(rows, seededRandom(seed, epoch)) };
    const first = (stepsDone % steps) * batchSize;
    return current.order.slice(first, first + batchSize);
  };
}

/** How many of its validation prompts GRPO or PPO answers, and how often, for 100 to 200 samples if it can. */
export function validationSampling(available: number): { prompts: number; samplesEach: number } {
  const prompts = Math.min(available, 200);
  return { prompts, samplesEach: Math.min(4, Math.ceil(100 / prompts)) };
}
