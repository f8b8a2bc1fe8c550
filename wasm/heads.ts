// From features, or from their targets' log-probabilities, to each sequence's score.
import { clear, dot, float, madd, quad, setFloat, setQuad, splat, word } from "./simd";

/** An item is a sequence. The bias follows the weight. */
export function scoreHead(
  first: usize,
  end: usize,
  sequences: usize,
  cols: usize,
  features: usize,
  featureRows: usize,
  weight: usize,
  scores: usize,
  sentinel: f32,
): void {
  for (let sequence = first; sequence < end; sequence++) {
    const row = featureRows ? word(featureRows, sequence) : sequence;
    setFloat(scores, sequence, dot(features + 16 * row * cols, weight, cols) + float(weight, 4 * cols));
  }
  if (first == 0) setFloat(scores, sequences, sentinel);
}

/** Equal sequences share a feature row, so all of it is one item. */
export function scoreHeadBackward(
  _first: usize,
  _end: usize,
  sequences: usize,
  rows: usize,
  cols: usize,
  features: usize,
  featureRows: usize,
  weight: usize,
  dScores: usize,
  dFeatures: usize,
  gradient: usize,
  hasBias: bool,
): void {
  clear(dFeatures, rows * cols);
  for (let sequence: usize = 0; sequence < sequences; sequence++) {
    const start = (featureRows ? word(featureRows, sequence) : sequence) * cols;
    const dScore = float(dScores, sequence);
    for (let col: usize = 0; col < cols; col++) {
      setQuad(dFeatures, start + col, madd(splat(dScore), quad(weight, col), quad(dFeatures, start + col)));
      setQuad(gradient, col, madd(splat(dScore), quad(features, start + col), quad(gradient, col)));
    }
    if (hasBias) setFloat(gradient, 4 * cols, float(gradient, 4 * cols) + dScore);
  }
}

export function sequenceSums(
  first: usize,
  end: usize,
  sequences: usize,
  sequenceStarts: usize,
  sequenceTargets: usize,
  logProbs: usize,
  scores: usize,
  sentinel: f32,
): void {
  for (let sequence = first; sequence < end; sequence++) {
    let sum: f64 = 0;
    for (let at = word(sequenceStarts, sequence); at < word(sequenceStarts, sequence + 1); at++)
      sum += float(logProbs, word(sequenceTargets, at));
    setFloat(scores, sequence, <f32>sum);
  }
  if (first == 0) setFloat(scores, sequences, sentinel);
}
