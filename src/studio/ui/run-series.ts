// The figures of a run that can be drawn, by name.
import { smoothed } from "../worker/runs/curves.ts";
import type { Charts, HeldOutLine } from "../worker/runs/state.ts";
import { formatFigure, formatPercent } from "./numbers.ts";

export interface Series {
  x: number[];
  y: (number | null)[];
}

type KeysOf<T> = T extends unknown ? keyof T : never;
export type HeldOutKey = KeysOf<HeldOutLine>;

export function valueIn(line: HeldOutLine | undefined, key: HeldOutKey): number | undefined {
  return (line as Partial<Record<HeldOutKey, number>> | undefined)?.[key] ?? undefined;
}

/** Undefined if no validation has it. */
export function heldOutSeries(heldOut: HeldOutLine[], key: HeldOutKey): Series | undefined {
  const lines = heldOut.filter((line) => valueIn(line, key) !== undefined);
  return lines.length > 0
    ? { x: lines.map(({ step }) => step), y: lines.map((line) => valueIn(line, key)!) }
    : undefined;
}

export interface Metric {
  label: string;
  seriesOf: (charts: Charts) => Series | undefined;
  /** Measured now and then, and not at every step. */
  isHeldOut?: boolean;
  isShare?: boolean;
}

function ofSteps(label: string, pick: (curves: Charts["curves"]) => Series["y"] | undefined): Metric {
  return {
    label,
    seriesOf: ({ curves }) => {
      const y = pick(curves);
      return y?.some((value) => value !== null) ? { x: curves.steps, y } : undefined;
    },
  };
}

function ofValidations(label: string, key: HeldOutKey): Metric {
  return { label, seriesOf: ({ heldOut }) => heldOutSeries(heldOut, key), isHeldOut: true };
}

/** Of each kind, the one that says most comes first. */
export const METRICS: Record<string, Metric> = {
  reward: ofSteps("Reward, smoothed", ({ rollouts }) => rollouts && smoothed(rollouts.reward)),
  loss: ofSteps("Loss, smoothed", ({ smoothedLoss }) => smoothedLoss),
  judge: ofSteps("Second scorer", ({ rollouts }) => rollouts && smoothed(rollouts.judge)),
  kl: ofSteps("KL from the start", ({ rollouts }) => rollouts?.kl),
  length: ofSteps("Length", ({ rollouts }) => rollouts?.length),
  entropy: ofSteps("Entropy", ({ rollouts }) => rollouts?.entropy),
  clipped: { ...ofSteps("Clip fraction", ({ rollouts }) => rollouts?.clip_fraction), isShare: true },
  rate: ofSteps("Learning rate", ({ learningRate }) => learningRate),
  norm: ofSteps("Gradient norm", ({ gradNorm }) => gradNorm),
  "held-out-reward": ofValidations("Held-out reward", "eval_reward"),
  "held-out-judge": ofValidations("Held-out second scorer", "eval_judge"),
  accuracy: { ...ofValidations("Held-out accuracy", "eval_accuracy"), isShare: true },
  mse: ofValidations("Held-out squared error", "eval_mse"),
  auc: ofValidations("Held-out AUC", "eval_auc"),
  spearman: ofValidations("Held-out Spearman", "eval_spearman"),
  perplexity: ofValidations("Held-out perplexity", "eval_perplexity"),
  "held-out-loss": ofValidations("Held-out loss", "eval_loss"),
};

/** The one figure by which a validation is known. */
export function headlineOf(line: HeldOutLine): { label: string; value: string } {
  if ("eval_reward" in line) return { label: "Reward", value: formatFigure(line.eval_reward) };
  if ("eval_accuracy" in line) return { label: "Accuracy", value: formatPercent(line.eval_accuracy) };
  if ("eval_auc" in line) return { label: "AUC", value: formatFigure(line.eval_auc) };
  if ("eval_mse" in line) return { label: "Squared error", value: formatFigure(line.eval_mse) };
  return { label: "Perplexity", value: formatFigure(line.eval_perplexity) };
}
