// Metrics and verdicts, for a person.
import { formatCount, formatFixed, formatNumber, formatShare } from "../core/format.ts";
import { FEWEST_PROMPTS } from "./bootstrap.ts";
import { outcomeOf } from "./metrics.ts";
import type { Corrected, Evaluation, Metric, MetricId, Probe, Verdict } from "./types.ts";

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
  if (id === "auc" && !model)
    return { outcome, sentence: "Every row has the same label, so there is no AUC." };
  if (!model || !baseline || !difference)
    return { outcome, sentence: "The errors are too large to compute." };
  const [ours, theirs] = [model, baseline].map(({ value }) => formatMetric(id, value));
  const figures =
    id === "accuracy"
      ? `it gets ${ours} of pairs right, against ${theirs} for picking the ${baselineName === "Shorter wins" ? "shorter" : "longer"} response`
      : id === "auc"
        ? `its AUC is ${ours}, against ${theirs} for ${baselineName.toLowerCase()}`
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

/** Without a full stop. It clears the model only if every probe could be judged. */
export function describeProbes(probes: readonly Pick<Probe, "outcome">[]): string {
  const count = (wanted: Probe["outcome"]): number =>
    probes.filter(({ outcome }) => outcome === wanted).length;
  const [concerns, unclear] = [count("concern"), count("unclear")];
  const found = `${concerns} of ${probes.length} probes found a shortcut`;
  if (unclear === 0) return concerns > 0 ? found : "No probe found a shortcut";
  if (unclear === probes.length) return "No probe could be judged on these rows";
  if (concerns > 0) return `${found}, and ${unclear} could not be judged`;
  return `${unclear} of ${probes.length} probes could not be judged, and the rest found no shortcut`;
}

export function describeMistakes(shown: number, { kind, mistakeCount }: Evaluation): string {
  const all = formatCount(mistakeCount, kind === "pair" ? "mistake" : "error");
  return shown < mistakeCount ? `The worst ${shown} of ${all}` : all;
}

export function describeCorrected({ rows, asGiven }: Corrected, { metrics: [main] }: Evaluation): string {
  const changed = `${formatCount(rows, "label")} here ${rows === 1 ? "was" : "were"} changed in the studio.`;
  if (asGiven === undefined || !main.model) return changed;
  const [before, after] = [asGiven, main.model.value].map((value) => formatMetric(main.id, value));
  return `${changed} ${main.name} is ${after} with the changes, and ${before} by the file's own labels.`;
}
