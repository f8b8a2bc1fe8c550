import source from "../../shaders/rope.wgsl?raw";
import type { DeviceBuffer } from "../gpu/arena.ts";
import type { Dispatch } from "../gpu/dispatch.ts";
import type { DecoderConfig, Llama3RopeScaling } from "../hub/types.ts";
import type { HeadShape } from "./attention.ts";
import type { Matrix } from "./matrix.ts";
import { defineShader, FLOAT_COST, groupsFor } from "./shader.ts";

const shader = defineShader<{ stores: boolean }>("rope", source);

/** Llama 3 slows the long wavelengths by `factor`, keeps the short ones, and blends in between. */
function scaledFrequency(frequency: number, scaling: Llama3RopeScaling): number {
  const turns = (scaling.originalMaxPositions * frequency) / (2 * Math.PI);
  const blend =
    (turns - scaling.lowFrequencyFactor) / (scaling.highFrequencyFactor - scaling.lowFrequencyFactor);
  const kept = Math.min(1, Math.max(0, blend));
  return frequency * (kept + (1 - kept) / scaling.factor);
}

/** [positions, headDim]. Angles are rounded to f32 as PyTorch rounds them, which shows at far positions. */
export function ropeTable(
  { rope, headDim }: Pick<DecoderConfig, "rope" | "headDim">,
  positions: number,
): Float32Array {
  const half = headDim / 2;
  const table = new Float32Array(positions * headDim);
  for (let d = 0; d < half; d++) {
    const plain = 1 / Math.fround(rope.theta ** Math.fround(d / half));
    const frequency = Math.fround(rope.scaling ? scaledFrequency(plain, rope.scaling) : plain);
    for (let position = 0; position < positions; position++) {
      const angle = Math.fround(position * frequency);
      table[position * headDim + d] = Math.cos(angle);
      table[position * headDim + half + d] = Math.sin(angle);
    }
  }
  return table;
}

export interface RopeArguments {
  shape: HeadShape;
  table: DeviceBuffer;
  positions: DeviceBuffer;
  qkv: Matrix;
  backward?: boolean;
}

/** With a `store`, it does the work of `cacheStore` too, which saves a decoded token a dispatch. */
export function rope(
  args: RopeArguments,
  store?: { cache: Matrix; slots: DeviceBuffer; slotOffset: number },
): Dispatch {
  const { shape, table, positions, qkv } = args;
  const rotatedHeads = shape.heads + shape.kvHeads;
  const heads = store ? rotatedHeads + shape.kvHeads : rotatedHeads;
  const halfQuads = shape.headDim / 8;
  return {
    shader: shader({ stores: store !== undefined }),
    buffers: { table, positions, qkv: qkv.buffer, slots: store?.slots, cache: store?.cache.buffer },
    params: {
      tokens: qkv.rows,
      stride: qkv.cols / 4,
      heads,
      queryHeads: shape.heads,
      rotatedHeads,
      halfQuads,
      slotOffset: store?.slotOffset ?? 0,
      direction: args.backward ? -1 : 1,
    },
    groups: groupsFor(qkv.rows * heads * halfQuads),
    cost: 3 * FLOAT_COST * qkv.rows * qkv.cols,
  };
}
