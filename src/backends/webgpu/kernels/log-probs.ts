import lanesSource from "../../../../shaders/common/lanes.wgsl?raw";
import math from "../../../../shaders/common/math.wgsl?raw";
import common from "../../../../shaders/common/targets.wgsl?raw";
import backwardSource from "../../../../shaders/log-probs-backward.wgsl?raw";
import forwardSource from "../../../../shaders/log-probs.wgsl?raw";
import sumsSource from "../../../../shaders/sequence-sums.wgsl?raw";
import type { LogProbOperands, LogProbs, LogProbsBackward, SequenceSums } from "../../../ops/training.ts";
import type { Dispatch } from "../dispatch.ts";
import type { Variants } from "./variants.ts";
import { vocabularyLanes } from "./decoding.ts";
import { defineShader, FLOAT_COST, groupsFor } from "./shader.ts";

const forwardShader = defineShader<{ lanes: number; entropy: boolean }>(
  "log-probs",
  math,
  lanesSource,
  common,
  forwardSource,
);
const backwardShader = defineShader<{ byTarget: boolean }>("log-probs-backward", common, backwardSource);
const sumsShader = defineShader("sequence-sums", sumsSource)({});

function launch(
  { logits, firstReadout, vocab, temperature = 1, buffers }: LogProbOperands,
  pass: Pick<Dispatch, "shader" | "buffers" | "groups">,
): Dispatch {
  return {
    ...pass,
    buffers: { logits: logits.buffer, ...buffers, ...pass.buffers },
    params: { rows: logits.rows, firstReadout, vocab, stride: logits.cols / 4, logitScale: 1 / temperature },
    cost: 4 * FLOAT_COST * logits.rows * logits.cols,
  };
}

export function* logProbs(op: LogProbs, variants: Variants): Iterable<Dispatch> {
  const { entropies } = op;
  const lanes = vocabularyLanes(variants.lanes, op.vocab);
  yield launch(op, {
    shader: forwardShader({ lanes, entropy: entropies !== undefined }),
    buffers: { logProbs: op.logProbs, entropies },
    groups: groupsFor(op.logits.rows * lanes),
  });
}

export function* logProbsBackward(op: LogProbsBackward): Iterable<Dispatch> {
  yield launch(op, {
    shader: backwardShader({ byTarget: op.byTarget ?? false }),
    buffers: { dScores: op.dScores },
    groups: groupsFor((op.logits.rows * op.logits.cols) / 4),
  });
}

export function* sequenceSums({ sequences, targets, sentinel, buffers }: SequenceSums): Iterable<Dispatch> {
  yield {
    shader: sumsShader,
    buffers,
    params: { sequences, sentinel },
    groups: groupsFor(sequences),
    cost: 2 * FLOAT_COST * targets,
  };
}
