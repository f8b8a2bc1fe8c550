import lanesSource from "../../shaders/common/lanes.wgsl?raw";
import math from "../../shaders/common/math.wgsl?raw";
import common from "../../shaders/common/targets.wgsl?raw";
import backwardSource from "../../shaders/log-probs-backward.wgsl?raw";
import forwardSource from "../../shaders/log-probs.wgsl?raw";
import sumsSource from "../../shaders/sequence-sums.wgsl?raw";
import type { DeviceBuffer } from "../gpu/arena.ts";
import type { Dispatch } from "../gpu/dispatch.ts";
import { vocabularyLanes } from "./decoding.ts";
import type { Matrix } from "./matrix.ts";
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

export interface LogProbArguments {
  /** Of the picks from `firstPick` on. */
  logits: Matrix;
  firstPick: number;
  vocab: number;
  temperature?: number;
  buffers: Record<"targetStarts" | "targets" | "logSumExp", DeviceBuffer>;
}

function launch(
  { logits, firstPick, vocab, temperature = 1, buffers }: LogProbArguments,
  pass: Pick<Dispatch, "shader" | "buffers" | "groups">,
): Dispatch {
  return {
    ...pass,
    buffers: { logits: logits.buffer, ...buffers, ...pass.buffers },
    params: { rows: logits.rows, firstPick, vocab, stride: logits.cols / 4, logitScale: 1 / temperature },
    cost: 4 * FLOAT_COST * logits.rows * logits.cols,
  };
}

export function logProbs(
  args: LogProbArguments & { lanes: number; logProbs: DeviceBuffer; entropies?: DeviceBuffer },
): Dispatch {
  const { entropies } = args;
  const lanes = vocabularyLanes(args.lanes, args.vocab);
  return launch(args, {
    shader: forwardShader({ lanes, entropy: entropies !== undefined }),
    buffers: { logProbs: args.logProbs, entropies },
    groups: groupsFor(args.logits.rows * lanes),
  });
}

/** Overwrites the logits with their gradient. */
export function logProbsBackward(
  args: LogProbArguments & { dScores: DeviceBuffer; byTarget?: boolean },
): Dispatch {
  const { rows, cols } = args.logits;
  return launch(args, {
    shader: backwardShader({ byTarget: args.byTarget ?? false }),
    buffers: { dScores: args.dScores },
    groups: groupsFor((rows * cols) / 4),
  });
}

export function sequenceSums(args: {
  sequences: number;
  targets: number;
  stamp: number;
  buffers: Record<"sequenceStarts" | "sequenceTargets" | "logProbs" | "scores", DeviceBuffer>;
}): Dispatch {
  const { sequences, stamp, buffers } = args;
  return {
    shader: sumsShader,
    buffers,
    params: { sequences, stamp },
    groups: groupsFor(sequences),
    cost: 2 * FLOAT_COST * args.targets,
  };
}
