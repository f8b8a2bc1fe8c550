// Statistics of a resample, given as how often each row was drawn. Plain loops: these run 10⁸ times.

export function weightedMean(values: Float64Array, weights: Float64Array): number {
  let [sum, total] = [0, 0];
  for (let row = 0; row < values.length; row++) {
    sum += weights[row] * values[row];
    total += weights[row];
  }
  return sum / total;
}

/** NaN if either side is constant over the rows drawn. */
export function weightedPearson(xs: Float64Array, ys: Float64Array, weights: Float64Array): number {
  // Measured from a drawn row, a constant is exactly zero and a large offset costs no precision.
  const origin = weights.findIndex((weight) => weight > 0);
  const [xOrigin, yOrigin] = [xs[origin], ys[origin]];
  let [total, xSum, ySum, xx, yy, xy] = [0, 0, 0, 0, 0, 0];
  for (let row = 0; row < xs.length; row++) {
    const weight = weights[row];
    const x = xs[row] - xOrigin;
    const y = ys[row] - yOrigin;
    total += weight;
    xSum += weight * x;
    ySum += weight * y;
    xx += weight * x * x;
    yy += weight * y * y;
    xy += weight * x * y;
  }
  const spread = Math.sqrt(xx - xSum ** 2 / total) * Math.sqrt(yy - ySum ** 2 / total);
  return Math.max(-1, Math.min(1, (xy - (xSum * ySum) / total) / spread));
}

/** Sorts once, then ranks any resample in linear time. Each call overwrites the last one's result. */
export function weightedRanker(values: Float64Array): (weights: Float64Array) => Float64Array {
  const distinct = [...new Set(values.slice().sort())];
  const levels = new Map(distinct.map((value, level) => [value, level]));
  const levelOf = Uint32Array.from(values, (value) => levels.get(value)!);
  const byLevel = new Float64Array(distinct.length);
  const ranks = new Float64Array(values.length);
  return (weights) => {
    byLevel.fill(0);
    for (let row = 0; row < ranks.length; row++) byLevel[levelOf[row]] += weights[row];
    for (let level = 0, below = 0; level < byLevel.length; level++) {
      const count = byLevel[level];
      byLevel[level] = below + (count + 1) / 2;
      below += count;
    }
    for (let row = 0; row < ranks.length; row++) ranks[row] = byLevel[levelOf[row]];
    return ranks;
  };
}

/** `labels` are 0 or 1. NaN unless both are drawn. */
export function weightedAuc(scores: Float64Array, labels: Float64Array): (weights: Float64Array) => number {
  const rank = weightedRanker(scores);
  return (weights) => {
    const ranks = rank(weights);
    let [total, positives, sum] = [0, 0, 0];
    for (let row = 0; row < ranks.length; row++) {
      total += weights[row];
      positives += weights[row] * labels[row];
      sum += weights[row] * labels[row] * ranks[row];
    }
    return (sum - (positives * (positives + 1)) / 2) / (positives * (total - positives));
  };
}
