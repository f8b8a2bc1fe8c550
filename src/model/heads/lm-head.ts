// A policy's head, which scores by the log-probability of the targets. Logits exist only for tokens that have a
// target, and only a chunk of them at a time; the backward pass makes each chunk again.
import { pieces } from "../../core/pieces.ts";
import type { DeviceBuffer } from "../../ops/arena.ts";
import { type Matrix, sliceRows, type Weight } from "../../ops/matrix.ts";
import type { Work } from "../../ops/ops.ts";
import type { LogProbOperands } from "../../ops/training.ts";
import { dFeaturesOf, featuresOf } from "../layers.ts";
import type { Pass } from "../pass.ts";
import type { Head } from "./head.ts";

/** 110 tokens of Qwen's vocabulary. */
const CHUNK_BYTES = 64 * 2 ** 20;

/** Where each readout's targets begin. */
export function targetStartsOf({ workspace, forest }: Pass): DeviceBuffer {
  return workspace.buffer("targetStarts", forest.readouts + 1);
}

/** For each readout, in a pass that scores tokens. */
export function entropiesOf({ workspace, forest }: Pass): DeviceBuffer {
  return workspace.buffer("entropies", forest.readouts);
}

function chunksOf(pass: Pass, weight: Weight, temperature?: number): LogProbOperands[] {
  const { workspace, forest, config, limits } = pass;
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
    temperature,
    buffers,
  }));
}

function uncappedOf({ workspace }: Pass, { rows, cols }: Matrix): Matrix {
  return workspace.matrix("uncapped logits", rows, cols);
}

export function* projectLogits(pass: Pass, input: Matrix, weight: Weight, logits: Matrix): Work {
  const cap = pass.config.logitCap;
  const output = cap ? uncappedOf(pass, logits) : logits;
  yield { op: "matmul", input, weight, output, decoding: pass.decoding };
  if (cap) yield { op: "activate", kind: "tanh", cap, input: output, output: logits };
}

function project(pass: Pass, weight: Weight, { logits, firstReadout }: LogProbOperands): Work {
  return projectLogits(pass, sliceRows(featuresOf(pass), firstReadout, logits.rows), weight, logits);
}

function* backward(
  pass: Pass,
  weight: Weight,
  dScores: DeviceBuffer,
  byTarget: boolean,
  temperature?: number,
): Work {
  // The last chunk's logits are still in place.
  for (const [index, chunk] of chunksOf(pass, weight, temperature).reverse().entries()) {
    if (index > 0) yield* project(pass, weight, chunk);
    yield { op: "logProbsBackward", ...chunk, dScores, byTarget };
    const { logits: dOutput, firstReadout } = chunk;
    const cap = pass.config.logitCap;
    const dInput = cap ? pass.workspace.matrix("dUncapped", dOutput.rows, dOutput.cols) : dOutput;
    if (cap)
      yield { op: "activateBackward", kind: "tanh", cap, input: uncappedOf(pass, dOutput), dOutput, dInput };
    const output = sliceRows(dFeaturesOf(pass), firstReadout, dOutput.rows);
    yield { op: "matmul", backward: true, input: dInput, weight, output };
  }
}

/** For SFT and DPO: a sequence's score is the sum over its targets. */
export function sequenceLmHead(weight: Weight): Head {
  return {
    pooling: "targets",
    outputs: "sequences",
    *forward(pass, { scores, sentinel }) {
      const { workspace } = pass;
      const { sequences, targets = 0 } = pass.forest;
      const logProbs = workspace.buffer("logProbs", targets);
      for (const chunk of chunksOf(pass, weight)) {
        yield* project(pass, weight, chunk);
        yield { op: "logProbs", ...chunk, logProbs };
      }
      const buffers = {
        sequenceStarts: workspace.buffer("sequenceStarts", sequences + 1),
        sequenceTargets: workspace.buffer("sequenceTargets", targets),
        logProbs,
        scores,
      };
      yield { op: "sequenceSums", sequences, targets, sentinel, buffers };
    },
    backward: (pass, dScores) => backward(pass, weight, dScores, false),
  };
}

/** For GRPO and PPO: a score for each target, at the temperature at which it was sampled. */
export function tokenLmHead(weight: Weight, temperature: number): Head {
  return {
    pooling: "targets",
    outputs: "targets",
    *forward(pass, { scores }) {
      for (const chunk of chunksOf(pass, weight, temperature)) {
        yield* project(pass, weight, chunk);
        yield { op: "logProbs", ...chunk, logProbs: scores, entropies: entropiesOf(pass) };
      }
    },
    backward: (pass, dScores) => backward(pass, weight, dScores, true, temperature),
  };
}
