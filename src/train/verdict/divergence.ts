// Whether the optimiser has wrecked the model, going by the latest steps alone: a spike that passed is no divergence.
import { formatCount, formatNumber } from "../../core/format.ts";
import { mean } from "../../core/statistics.ts";
import type { MetricsLine, RolloutStep, StepMetrics } from "../metrics.ts";
import type { RunContext } from "./types.ts";

/** How many times an untrained model's loss counts as a blow-up. */
const BLOW_UP = 3;
/** In nats a token. */
const RUNAWAY_KL = 1;

/** The last quarter, and at least five. */
export function latestSteps(lines: readonly MetricsLine[]): StepMetrics[] {
  const steps = lines.filter((line) => "loss" in line);
  return steps.slice(-Math.max(5, Math.ceil(steps.length / 4)));
}

/** The first batch may be an easy one, so the loss of a guess is the least that this gives. */
export function untrainedLoss(
  lines: readonly MetricsLine[],
  { objective, labelVariance }: RunContext,
): number {
  const validation = lines.find((line) => "eval_loss" in line);
  const ofMean = validation && "eval_baseline_mse" in validation ? validation.eval_baseline_mse : undefined;
  const guesses = {
    regression: labelVariance ?? ofMean,
    binary: Math.LN2,
    pairwise: Math.LN2,
    dpo: Math.LN2,
    sft: 1,
  };
  const guess = guesses[objective as keyof typeof guesses] ?? ofMean ?? NaN;
  const first = lines.find((line) => "loss" in line)?.loss ?? NaN;
  return Math.max(guess, first, ofMean ?? 0, validation?.step === 0 ? validation.eval_loss : 0);
}

/** A policy's loss says nothing here, and it may rightly move far if its reward rises. */
function collapseOf(first: RolloutStep, latest: RolloutStep[]): string | undefined {
  const [kl, reward] = [mean(latest.map((line) => line.kl)), mean(latest.map((line) => line.reward))];
  if (!(kl > RUNAWAY_KL && reward < first.reward)) return undefined;
  return `The policy moved ${formatNumber(kl)} nats a token from where it began, and its reward fell from ${formatNumber(first.reward)} to ${formatNumber(reward)}.`;
}

/** What shows that the run has diverged, in a sentence, if it has. */
export function divergenceOf(lines: readonly MetricsLine[], context: RunContext): string | undefined {
  const latest = latestSteps(lines);
  const finite = latest.filter(({ loss, skipped }) => Number.isFinite(loss) && !skipped);
  if (finite.length < latest.length / 2)
    return `The loss or its gradient was not finite in ${latest.length - finite.length} of the last ${formatCount(latest.length, "step")}.`;
  const rollout = lines.find((line) => "reward" in line);
  if (rollout) return collapseOf(rollout, finite as RolloutStep[]);

  const heldOut = lines.findLast((line) => "eval_loss" in line);
  if (heldOut && !Number.isFinite(heldOut.eval_loss)) return "The loss on the held-out rows is not finite.";
  const untrained = untrainedLoss(lines, context);
  const isBlownUp = (loss: number): boolean => loss > BLOW_UP * untrained;
  const losses = finite.map(({ loss }) => loss);
  const against = `An untrained model's is about ${formatNumber(untrained)}.`;
  // One hard batch is not enough.
  if (isBlownUp(mean(losses)) && losses.filter(isBlownUp).length > 1)
    return `The loss of the last ${losses.length} steps averages ${formatNumber(mean(losses))}. ${against}`;
  // With a low training loss, this would be overfitting.
  if (heldOut && heldOut.step >= latest[0]?.step && isBlownUp(heldOut.eval_loss) && mean(losses) >= untrained)
    return `The loss on the held-out rows is ${formatNumber(heldOut.eval_loss)}. ${against}`;
  return undefined;
}
