// Metrics and verdicts, for a person.
import { formatCount, formatFixed, formatNumber, formatShare } from "../core/format.ts";
import { FEWEST_PROMPTS } from "./bootstrap.ts";
import { outcomeOf } from "./metrics.ts";
import type { Metric, MetricId, Verdict } from "./types.ts";

export function formatMetric(id: MetricId, value: number): string {
  if (id === "accuracy") return formatShare(value);
  return id === "mse" ? formatNumber(value) : formatFixed(value, 3);
}

/** Model less baseline; for accuracy, in percentage points. */
export function formatDifference(id: MetricId, value: number): string {
  return `${value > 0 ? "+" : ""}${id === "accuracy" ? formatFixed(100 * value, 1) : formatMetric(id, value)}`;
}

const OPENINGS: Record<Verdict["outcome"], string> = {
  better: "The model beats the baseline",
  worse: "The model does worse than the baseline",
  unclear: "This data cannot tell the model from the baseline",
};

export function verdictOf(metrics: readonly Metric[], prompts: number): Verdict {
  const { id, baselineName, model, baseline, difference } = metrics[0];
  const outcome = outcomeOf(metrics[0]);
  if (!model || !baseline || !difference)
    return { outcome, sentence: "The errors are too large to compute." };
  const [ours, theirs] = [model, baseline].map(({ value }) => formatMetric(id, value));
  const figures =
    id === "accuracy"
      ? `it gets ${ours} of pairs right, against ${theirs} for picking the ${baselineName === "Shorter wins" ? "shorter" : "longer"} response`
      : `its mean squared error is ${ours}, against ${theirs} for always predicting the mean`;
  if (!difference.interval) {
    const sentence = `With ${formatCount(prompts, "prompt")} it is too soon to say, as an interval needs ${FEWEST_PROMPTS}. So far ${figures}.`;
    return { outcome, sentence };
  }
  const [gap, low, high] = [difference.value, ...difference.interval].map((end) => formatDifference(id, end));
  const unit = id === "accuracy" ? " points" : "";
  const sentence = `${OPENINGS[outcome]}: ${figures} (a difference of ${gap}${unit}; 95% interval ${low} to ${high}).`;
  // A model trained on pairs, or on other units, can order responses well and still miss every label.
  const order = metrics.find((metric) => metric.id === "spearman")?.model;
  if (outcome === "better" || !order?.interval || order.interval[0] <= 0) return { outcome, sentence };
  const hint = `Its order does follow the labels (Spearman ${formatMetric("spearman", order.value)}), so its scale may be off.`;
  return { outcome, sentence: `${sentence} ${hint}` };
}
