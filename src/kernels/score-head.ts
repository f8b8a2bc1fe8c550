import math from "../../shaders/common/math.wgsl?raw";
import backwardSource from "../../shaders/score-head-backward.wgsl?raw";
import forwardSource from "../../shaders/score-head.wgsl?raw";
import type { DeviceBuffer } from "../gpu/arena.ts";
import type { Dispatch } from "../gpu/dispatch.ts";
import type { Matrix } from "./matrix.ts";
import { defineShader, FLOAT_COST, groupsFor } from "./shader.ts";

const forwardShader = defineShader("score-head", math, forwardSource)({});
const backwardShader = defineShader("score-head-backward", backwardSource)({});

export interface ScoreHeadArguments {
  sequences: number;
  features: Matrix;
  /** For each sequence, its row of `features`. Without it, each row is scored. */
  featureRows?: DeviceBuffer;
  parameters: DeviceBuffer;
  headStart: number;
}

export function scoreHead(args: ScoreHeadArguments & { scores: DeviceBuffer; stamp: number }): Dispatch {
  const { sequences, features, featureRows, parameters, scores, stamp } = args;
  return {
    shader: forwardShader,
    buffers: { features: features.buffer, featureRows, parameters, scores },
    params: {
      sequences,
      cols: features.cols / 4,
      headStart: args.headStart / 4,
      everyRow: !featureRows,
      stamp,
    },
    groups: groupsFor(sequences),
    cost: 2 * FLOAT_COST * sequences * features.cols,
  };
}

export function scoreHeadBackward(
  args: ScoreHeadArguments & {
    hasBias: boolean;
    dScores: DeviceBuffer;
    dFeatures: Matrix;
    gradients: DeviceBuffer;
  },
): Dispatch {
  const { sequences, features, featureRows, parameters, hasBias, dScores, gradients } = args;
  const threads = ((features.rows + 1) * features.cols) / 4;
  return {
    shader: backwardShader,
    buffers: {
      features: features.buffer,
      featureRows,
      parameters,
      dScores,
      dFeatures: args.dFeatures.buffer,
      gradients,
    },
    params: {
      sequences,
      rows: features.rows,
      cols: features.cols / 4,
      headStart: args.headStart / 4,
      hasBias,
      everyRow: !featureRows,
    },
    groups: groupsFor(threads),
    cost: FLOAT_COST * threads * (featureRows ? sequences : 8),
  };
}
