import lanesSource from "../../shaders/common/lanes.wgsl?raw";
import common from "../../shaders/common/lora.wgsl?raw";
import downSource from "../../shaders/lora-down.wgsl?raw";
import gradientSource from "../../shaders/lora-gradient.wgsl?raw";
import upSource from "../../shaders/lora-up.wgsl?raw";
import type { DeviceBuffer } from "../gpu/arena.ts";
import type { Dispatch } from "../gpu/dispatch.ts";
import type { Matrix } from "./matrix.ts";
import { defineShader, FLOAT_COST, groupsFor } from "./shader.ts";

/** A [rank, cols] matrix at `matrixStart` that meets the wide columns from `firstCol` on. */
export interface LoraPart {
  firstCol: number;
  cols: number;
  matrixStart: number;
  dropoutKey: number;
}

export interface LoraArguments {
  lanes: number;
  parts: LoraPart[];
  wide: Matrix;
  /** [rows, parts·rank], with the rank padded to a multiple of four. */
  narrow: Matrix;
  scale: number;
  dropoutRate: number;
  prefixHashes: DeviceBuffer;
  /** Where the first row is in `prefixHashes`. */
  firstToken: number;
}

const downShader = defineShader<{ lanes: number }>("lora-down", lanesSource, common, downSource);
const upShader = defineShader("lora-up", common, upSource)({});
const gradientShader = defineShader<{ lanes: number }>("lora-gradient", lanesSource, common, gradientSource);

function coveredCols(parts: LoraPart[]): number {
  return parts.reduce((sum, part) => sum + part.cols, 0);
}

export function partParams({ parts, narrow }: Pick<LoraArguments, "parts" | "narrow">): Dispatch["params"] {
  return {
    rank: narrow.cols / parts.length / 4,
    partCount: parts.length,
    narrowStart: narrow.start / 4,
    parts: parts.flatMap((part) => [part.firstCol / 4, part.cols / 4, part.matrixStart / 4, part.dropoutKey]),
  };
}

function launch(args: LoraArguments, pass: Pick<Dispatch, "shader" | "buffers" | "groups">): Dispatch {
  const { parts, wide, narrow, dropoutRate, prefixHashes, firstToken } = args;
  const rank = narrow.cols / parts.length;
  return {
    ...pass,
    buffers: { prefixHashes, wide: wide.buffer, narrow: narrow.buffer, ...pass.buffers },
    params: {
      rows: wide.rows,
      ...partParams(args),
      wideStart: wide.start / 4,
      wideStride: wide.cols / 4,
      firstToken,
      dropBelow: Math.round(dropoutRate * 65_536),
      scale: args.scale / (1 - dropoutRate),
    },
    cost: FLOAT_COST * wide.rows * coveredCols(parts) * rank,
  };
}

/** narrow = scale · dropout(wide) · matrixᵀ */
export function loraDown(args: LoraArguments, matrices: DeviceBuffer): Dispatch {
  const blocks = Math.ceil(args.wide.rows / 4) * (args.narrow.cols / 4);
  return launch(args, {
    shader: downShader({ lanes: args.lanes }),
    buffers: { matrices },
    groups: groupsFor(blocks * args.lanes),
  });
}

/** wide += scale · dropout(narrow · matrix) */
export function loraUp(args: LoraArguments, matrices: DeviceBuffer): Dispatch {
  const blocks = Math.ceil(args.wide.rows / 4) * (args.wide.cols / 4);
  return launch(args, { shader: upShader, buffers: { matrices }, groups: groupsFor(blocks) });
}

/** gradient += scale · narrowᵀ · dropout(wide) */
export function loraGradient(args: LoraArguments, gradients: DeviceBuffer): Dispatch {
  const blocks = (coveredCols(args.parts) / 4) * (args.narrow.cols / args.parts.length / 4);
  return launch(args, {
    shader: gradientShader({ lanes: args.lanes }),
    buffers: { gradients },
    groups: groupsFor(blocks * args.lanes),
  });
}
