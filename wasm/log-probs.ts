// The softmax over the vocabulary, and its gradient. An item is a row of logits, and `targets` are (token, sequence) pairs.
import {
  add,
  exp,
  float,
  largest,
  madd,
  mul,
  quad,
  setFloat,
  setQuad,
  splat,
  sub,
  tokensAt,
  total,
  word,
} from "./simd";

export const LOWEST: f32 = -3e38;
/** Sums in f32 are kept this short, and are added up in f64. */
export const RUN: usize = 64;

/** The padding past the vocabulary may hold anything. @inline */
export function logitsAt(row: usize, col: usize, vocab: usize): v128 {
  return v128.bitselect(quad(row, col), splat(LOWEST), i32x4.lt_s(tokensAt(col), i32x4.splat(<i32>vocab)));
}

export function peakOf(row: usize, cols: usize, vocab: usize): f32 {
  let peaks = splat(LOWEST);
  for (let col: usize = 0; col < cols; col++) peaks = f32x4.pmax(peaks, logitsAt(row, col, vocab));
  return largest(peaks);
}

export function logProbs(
  first: usize,
  end: usize,
  cols: usize,
  vocab: usize,
  firstReadout: usize,
  logitScale: f32,
  logits: usize,
  targetStarts: usize,
  targets: usize,
  logSumExp: usize,
  logProbs: usize,
  entropies: usize,
): void {
  for (let index = first; index < end; index++) {
    const row = logits + 16 * index * cols;
    const peak = peakOf(row, cols, vocab);
    let mass: f64 = 0;
    let weightedGap: f64 = 0;
    for (let start: usize = 0; start < cols; start += RUN) {
      let masses = splat(0);
      let weightedGaps = splat(0);
      for (let col = start; col < min(cols, start + RUN); col++) {
        const gap = f32x4.pmax(
          mul(sub(logitsAt(row, col, vocab), splat(peak)), splat(logitScale)),
          splat(LOWEST),
        );
        const weights = exp(gap);
        masses = add(masses, weights);
        weightedGaps = madd(weights, gap, weightedGaps);
      }
      mass += total(masses);
      weightedGap += total(weightedGaps);
    }
    const readout = firstReadout + index;
    const normaliser = <f64>peak * logitScale + Math.log(mass);
    setFloat(logSumExp, readout, <f32>normaliser);
    if (entropies) setFloat(entropies, readout, <f32>(Math.log(mass) - weightedGap / mass));
    for (let at = word(targetStarts, readout); at < word(targetStarts, readout + 1); at++)
      setFloat(logProbs, at, <f32>(<f64>float(row, word(targets, 2 * at)) * logitScale - normaliser));
  }
}

export function logProbsBackward(
  first: usize,
  end: usize,
  cols: usize,
  vocab: usize,
  firstReadout: usize,
  logitScale: f32,
  logits: usize,
  targetStarts: usize,
  targets: usize,
  logSumExp: usize,
  dScores: usize,
  byTarget: bool,
): void {
  for (let index = first; index < end; index++) {
    const row = logits + 16 * index * cols;
    const readout = firstReadout + index;
    const firstTarget = word(targetStarts, readout);
    const endTarget = word(targetStarts, readout + 1);
    let weights: f32 = 0;
    for (let at = firstTarget; at < endTarget; at++)
      weights += float(dScores, byTarget ? at : word(targets, 2 * at + 1));
    const offset = splat(-float(logSumExp, readout));
    for (let col: usize = 0; col < cols; col++)
      setQuad(
        row,
        col,
        mul(exp(madd(logitsAt(row, col, vocab), splat(logitScale), offset)), splat(-weights * logitScale)),
      );
    for (let at = firstTarget; at < endTarget; at++) {
      const token = word(targets, 2 * at);
      setFloat(
        row,
        token,
        float(row, token) + float(dScores, byTarget ? at : word(targets, 2 * at + 1)) * logitScale,
      );
    }
  }
}
