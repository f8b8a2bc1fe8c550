// What to change after a run that did not work: the first cause that its curves and settings bear out.
import { formatNumber } from "../../core/format.ts";
import { mean } from "../../core/statistics.ts";
import { baselineOf, type EvalMetrics, type MetricsLine, validationScore } from "../metrics.ts";
import { latestSteps, untrainedLoss } from "./divergence.ts";
import { FEWEST_ROWS, type RunContext, Z_95 } from "./types.ts";

/** A rate this many times the default, or that share of it, is suspect. */
const RATE_FACTOR = 3;
/** Past this accuracy by length alone, a model has little left to show. */
const DECIDED_BY_LENGTH = 0.9;
/** A model that only learns slowly does not leave its held-out loss this far above an untrained one's. */
const OVERSHOOT = 1.25;

function ratioOf({ learningRate = NaN, defaultLearningRate = NaN }: RunContext): number {
  return learningRate / defaultLearningRate;
}

function changeRate(verb: "Lower" | "Raise", { learningRate, defaultLearningRate }: RunContext): string {
  return `${verb} the learning rate: it was ${learningRate}, and the default for this model is ${defaultLearningRate}.`;
}

function lowerRate({ learningRate }: RunContext, factor: number): string {
  return `Lower the learning rate${learningRate ? `, say to ${Number((learningRate / factor).toPrecision(2))}` : ""}.`;
}

function hasOvershot(last: EvalMetrics, untrained: number): boolean {
  if ("eval_baseline_mse" in last) return last.eval_mse > OVERSHOOT * last.eval_baseline_mse;
  return last.eval_loss > OVERSHOOT * ("eval_baseline_loss" in last ? last.eval_baseline_loss : untrained);
}

export function adviceAfterDivergence(context: RunContext): string {
  return ratioOf(context) > RATE_FACTOR ? changeRate("Lower", context) : lowerRate(context, 10);
}

export function adviceAfterFailure(lines: readonly MetricsLine[], context: RunContext): string {
  const validations = lines.filter((line) => "eval_rows" in line).filter(({ step }) => step > 0);
  const last = validations.at(-1)!;
  const trainingLoss = mean(latestSteps(lines).map(({ loss }) => loss));
  const untrained = untrainedLoss(lines, context);
  const hasFitted = trainingLoss < untrained / 2;
  if ("eval_accuracy" in last) {
    const { favours, accuracy } = baselineOf(last);
    if (
      context.objective !== "dpo" &&
      accuracy >= DECIDED_BY_LENGTH &&
      last.eval_accuracy >= DECIDED_BY_LENGTH
    )
      return `Length alone decides nearly all of these pairs, so they cannot show that it learnt more. Add pairs in which the ${favours} response loses.`;
    const isReversed =
      last.eval_rows >= FEWEST_ROWS && last.eval_accuracy < 0.5 - Z_95 / Math.sqrt(last.eval_rows);
    if (hasFitted && isReversed)
      return "It fits the training pairs and reverses the held-out ones. Check that chosen and rejected are not swapped in either.";
  }
  if (ratioOf(context) > RATE_FACTOR) return changeRate("Lower", context);
  if ("eval_reward" in last)
    return "Read the policy's samples. Then raise beta, train for fewer steps, or improve the reward model.";
  if (hasFitted) {
    const best = validations.reduce((a, b) => (validationScore(b) > validationScore(a) ? b : a));
    const earlier = best === last ? "" : `, or use the checkpoint of step ${best.step}, which validated best`;
    return `It fits the training rows (loss ${formatNumber(trainingLoss)}) but not the held-out ones. Add rows or train for fewer epochs${earlier}.`;
  }
  if (ratioOf(context) < 1 / RATE_FACTOR) return changeRate("Raise", context);
  if (hasOvershot(last as EvalMetrics, untrained))
    return `The held-out loss is well above an untrained model's, so the steps may be too large. ${lowerRate(context, 4)}`;
  return "It does not fit the training rows yet either. Try more epochs, more rows or a larger model.";
}
