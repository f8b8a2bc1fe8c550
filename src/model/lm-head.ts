// Scores a sequence by the summed log-probability of its targets. Logits exist only for tokens that have a
// target, and only a chunk of them at a time; the backward pass makes each chunk again.
import type { DeviceBuffer } from "../ops/arena.ts";
import { type Matrix, pieces, sliceRows, type Weight } from "../ops/matrix.ts";
import type { Op, Work } from "../ops/ops.ts";
import type { LogProbOperands } from "../ops/training.ts";
import type { Pass } from "./pass.ts";

/** 110 tokens of Qwen's vocabulary. */
const CHUNK_BYTES = 64 * 2 ** 20;

export interface LmHead {
  weight: Weight;
  features: Matrix;
}

/** Where each readout's targets begin. */
export function targetStartsOf({ workspace, forest }: Pass): DeviceBuffer {
  return workspace.buffer("targetStarts", forest.readouts + 1);
}

/** For each readout, in a pass that scores tokens. */
export function entropiesOf({ workspace, forest }: Pass): DeviceBuffer {
  return workspace.buffer("entropies", forest.readouts);
}

function chunksOf(pass: Pass, { weight }: LmHead): LogProbOperands[] {
  const { workspace, forest, config, limits, perToken } = pass;
  const buffers = {
    targetStarts: targetStartsOf(pass),
    targets: workspace.buffer("targets", 2 * (forest.targets ?? 0)),
    logSumExp: workspace.buffer("logits' logSumExp", forest.readouts),
  };
  const chunkRows = Math.max(1, Math.floor(Math.min(CHUNK_BYTES, limits.shardBytes) / (4 * weight.rows)));
  return pieces(forest.readouts, chunkRows).map(({ first, count }) => ({
    logits: workspace.matrix("logits", count, weight.rows),
    firstReadout: first,
    vocab: config.vocab,
    temperature: perToken?.temperature,
    buffers,
  }));
}

function project({ weight, features }: LmHead, { logits, firstReadout }: LogProbOperands): Op {
  return { op: "matmul", input: sliceRows(features, firstReadout, logits.rows), weight, output: logits };
}

export function* lmHeadForward(
  pass: Pass,
  head: LmHead,
  { scores, sentinel }: { scores: DeviceBuffer; sentinel: number },
): Work {
  const { workspace, perToken } = pass;
  const { sequences, targets = 0 } = pass.forest;
  const results = perToken
    ? { logProbs: scores, entropies: entropiesOf(pass) }
    : { logProbs: workspace.buffer("logProbs", targets) };
  for (const chunk of chunksOf(pass, head)) {
    yield project(head, chunk);
    yield { op: "logProbs", ...chunk, ...results };
  }
  if (perToken) return;
  const buffers = {
    sequenceStarts: workspace.buffer("sequenceStarts", sequences + 1),
    sequenceTargets: workspace.buffer("sequenceTargets", targets),
    logProbs: results.logProbs,
    scores,
  };
  yield { op: "sequenceSums", sequences, targets, sentinel, buffers };
}

export function* lmHeadBackward(
  pass: Pass,
  head: LmHead,
  { dScores, dFeatures }: { dScores: DeviceBuffer; dFeatures: Matrix },
): Work {
  // The last chunk's logits are still in place.
  for (const [index, chunk] of chunksOf(pass, head).reverse().entries()) {
    if (index > 0) yield project(head, chunk);
    yield { op: "logProbsBackward", ...chunk, dScores, byTarget: pass.perToken !== undefined };
    const output = sliceRows(dFeatures, chunk.firstReadout, chunk.logits.rows);
    yield { op: "matmul", backward: true, input: chunk.logits, weight: head.weight, output };
  }
}
