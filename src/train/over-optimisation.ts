// Over-optimisation: the reward that a policy is trained on goes on rising, and a second scorer does not follow.
// The two have their own units, so each is measured in its own noise from step to step.
import { mean } from "../core/statistics.ts";
import type { MetricsLine } from "./metrics.ts";

const FEWEST_STEPS_AVERAGED = 5;
const WINDOWS = 10;
/** In standard errors, since the second scorer's peak: the reward's rise, and that and the scorer's fall together. */
const LEAST_RISE = 2;
const LEAST_GAP = 8;

/** Running means, in units of the standard error of a difference between two of them. */
function smoothed(values: number[], width: number): number[] {
  const noise = Math.sqrt(mean(values.slice(1).map((value, at) => (value - values[at]) ** 2)) / 2);
  const error = noise * Math.sqrt(2 / width) || 1;
  return values.slice(width - 1).map((_, first) => mean(values.slice(first, first + width)) / error);
}

/** The step at which the second scorer peaked, if the reward has clearly left it behind since. */
export function overOptimisedSince(lines: readonly MetricsLine[]): number | undefined {
  const steps = lines.flatMap((line) =>
    "reward" in line && line.judge !== undefined ? { ...line, judge: line.judge } : [],
  );
  const width = Math.max(FEWEST_STEPS_AVERAGED, Math.floor(steps.length / WINDOWS));
  if (steps.length < 2 * width) return undefined;
  const [rewards, judged] = (["reward", "judge"] as const).map((name) =>
    smoothed(
      steps.map((line) => line[name]),
      width,
    ),
  );
  const peak = judged.reduce((best, value, at) => (value > judged[best] ? at : best), 0);
  const last = judged.length - 1;
  const [rise, fall] = [rewards[last] - rewards[peak], judged[peak] - judged[last]];
  return rise >= LEAST_RISE && rise + fall >= LEAST_GAP ? steps[peak + (width >> 1)].step : undefined;
}
