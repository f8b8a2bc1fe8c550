export function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** Of the values themselves, not of a population that they sample. */
export function standardDeviation(values: readonly number[]): number {
  const centre = mean(values);
  return Math.sqrt(mean(values.map((value) => (value - centre) ** 2)));
}

/** Estimates the population's. Zero for a single value. */
export function sampleVariance(values: readonly number[]): number {
  const { length } = values;
  return length > 1 ? (standardDeviation(values) ** 2 * length) / (length - 1) : 0;
}

export function meanSquaredError(predictions: readonly number[], labels: readonly number[]): number {
  return mean(labels.map((label, index) => (predictions[index] - label) ** 2));
}

/** NaN if either side is constant. */
export function pearson(xs: readonly number[], ys: readonly number[]): number {
  if ([xs, ys].some((values) => values.every((value) => value === values[0]))) return NaN;
  const [xMean, yMean] = [mean(xs), mean(ys)];
  const covariance = mean(xs.map((x, index) => (x - xMean) * (ys[index] - yMean)));
  return covariance / (standardDeviation(xs) * standardDeviation(ys));
}

/** From 1; equal values share the mean of their ranks. */
export function ranks(values: readonly number[]): number[] {
  const order = [...values.keys()].sort((a, b) => values[a] - values[b]);
  const result = new Array<number>(values.length);
  for (let first = 0, end = 1; first < order.length; first = end++) {
    while (end < order.length && values[order[end]] === values[order[first]]) end++;
    for (const index of order.slice(first, end)) result[index] = (first + end + 1) / 2;
  }
  return result;
}

export function spearman(xs: readonly number[], ys: readonly number[]): number {
  return pearson(ranks(xs), ranks(ys));
}

export function sigmoid(logit: number): number {
  return 1 / (1 + Math.exp(-logit));
}

/** The cross-entropy of σ(logit) against a share from 0 to 1. */
export function logisticLoss(logit: number, share: number): number {
  const tail = Math.log1p(Math.exp(-Math.abs(logit)));
  return share * Math.max(-logit, 0) + (1 - share) * Math.max(logit, 0) + tail;
}

/** The chance that a row labelled 1 outscores one labelled 0, a tie counting half. NaN without both. */
export function auc(scores: readonly number[], labels: readonly number[]): number {
  const positives = ranks(scores).filter((_, row) => labels[row] === 1);
  return (mean(positives) - (positives.length + 1) / 2) / (labels.length - positives.length);
}

export function finiteOrAbsent(value: number): number | undefined {
  return Number.isFinite(value) ? value : undefined;
}
