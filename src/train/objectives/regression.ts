import { mean, meanSquaredError, pearson, spearman, standardDeviation } from "../../core/statistics.ts";
import type { Row } from "./objective.ts";
import { rowObjective } from "./rows.ts";

/** A decoder's head has no bias, so its weights must reach the labels' mean as well as their spread. */
const GREATEST_SCALED_MEAN = 10;

function labelsOf(rows: readonly Row[]): number[] {
  return rows.map(({ target }) => target);
}

export const regression = rowObjective({
  trains: "reward",
  kind: "scored",
  needs: "scored responses, such as {input, output, value}",
  targetOf: (example) => (example.kind === "scored" ? example.value : NaN),
  unitsOf(rows) {
    const labels = labelsOf(rows);
    const scale = Math.max(standardDeviation(labels), Math.abs(mean(labels)) / GREATEST_SCALED_MEAN);
    return { mean: mean(labels), scale: scale || 1 };
  },
  loss: (args) => ({ op: "rowLoss", kind: "regression", ...args }),
  evaluate(scores, { validation, train }) {
    const labels = labelsOf(validation);
    const trainingMean = mean(labelsOf(train));
    const error = meanSquaredError(scores, labels);
    return {
      eval_loss: error,
      eval_mse: error,
      eval_baseline_mse: meanSquaredError(
        labels.map(() => trainingMean),
        labels,
      ),
      eval_pearson: pearson(scores, labels),
      eval_spearman: spearman(scores, labels),
    };
  },
});
