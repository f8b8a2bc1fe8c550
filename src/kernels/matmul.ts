import lanesSource from "../../shaders/common/lanes.wgsl?raw";
import weights from "../../shaders/common/weights.wgsl?raw";
import source from "../../shaders/matmul.wgsl?raw";
import type { DeviceBuffer } from "../gpu/arena.ts";
import type { Work } from "../gpu/dispatch.ts";
import { type LoraArguments, partParams } from "./lora.ts";
import type { Matrix, Weight, WeightFormat } from "./matrix.ts";
import { defineShader } from "./shader.ts";

type Tile = {
  threadsX: number;
  threadsY: number;
  /** A thread computes `rows` × 4·`quads` outputs. */
  rows: number;
  quads: number;
  /** The depth, in vec4s, of the tile in workgroup memory; 0 for none. */
  stagedQuads: number;
  /** Threads that split the depth. Above one, a workgroup has THREADS threads in all. */
  lanes: number;
};

export const MATMUL_VARIANTS = {
  "staged-32x32": { threadsX: 8, threadsY: 8, rows: 4, quads: 1, stagedQuads: 4, lanes: 1 },
  "staged-64x64": { threadsX: 16, threadsY: 16, rows: 4, quads: 1, stagedQuads: 4, lanes: 1 },
  "staged-64x128": { threadsX: 32, threadsY: 8, rows: 8, quads: 1, stagedQuads: 4, lanes: 1 },
  "registers-8x4": { threadsX: 8, threadsY: 8, rows: 8, quads: 1, stagedQuads: 0, lanes: 1 },
  "registers-16x8": { threadsX: 8, threadsY: 1, rows: 16, quads: 2, stagedQuads: 0, lanes: 1 },
  "registers-16x16": { threadsX: 8, threadsY: 1, rows: 16, quads: 4, stagedQuads: 0, lanes: 1 },
  "few-rows": { threadsX: 8, threadsY: 1, rows: 4, quads: 2, stagedQuads: 0, lanes: 1 },
  "few-rows-split": { threadsX: 4, threadsY: 1, rows: 4, quads: 1, stagedQuads: 0, lanes: 16 },
} satisfies Record<string, Tile>;

export type MatmulVariant = keyof typeof MATMUL_VARIANTS;

/** For decoding, where each branch brings one row. */
export function fewRowsVariant(lanes: number): MatmulVariant {
  return lanes === 1 ? "few-rows" : "few-rows-split";
}

export function isFewRows(variant: MatmulVariant): boolean {
  return variant.startsWith("few-rows");
}

/** Dequantising a weight takes as long as multiplying it with this many rows, on SwiftShader. */
const DEQUANTIZING_ROWS: Partial<Record<WeightFormat, number>> = { int8: 2.5, nf4: 5.5 };

const shader = defineShader<Tile & { dtype: WeightFormat; backward: boolean; lora: boolean }>(
  "matmul",
  weights,
  lanesSource,
  source,
);

export interface MatmulArguments {
  variant: MatmulVariant;
  /** Forward is output = input · weightᵀ; backward is output = input · weight. */
  backward?: boolean;
  input: Matrix;
  weight: Weight;
  output: Matrix;
  bias?: DeviceBuffer;
  /** Laid out as `output` is. */
  residual?: Matrix;
  accumulate?: boolean;
  /** Forward only: does the work of `loraUp` too, without dropout. */
  lora?: Pick<LoraArguments, "parts" | "narrow" | "scale"> & { matrices: DeviceBuffer };
}

export function* matmul(args: MatmulArguments): Work {
  const { input, weight, output, bias, residual, lora, backward = false, accumulate = false } = args;
  if (residual && residual.start !== output.start)
    throw new Error("A residual must line up with its output.");
  const tile = MATMUL_VARIANTS[args.variant];
  const tileRows = tile.threadsY * tile.rows;
  const dequantizing = 1 + (DEQUANTIZING_ROWS[weight.dtype] ?? 0) / tileRows;
  for (const shard of weight.shards) {
    // Forward, a shard gives some output columns. Backward, it gives part of every sum.
    const [cols, depth] = backward ? [weight.cols, shard.rows] : [shard.rows, weight.cols];
    const [firstCol, firstDepth] = backward ? [0, shard.firstRow] : [shard.firstRow, 0];
    const isFirstPart = firstDepth === 0;
    yield {
      shader: shader({ ...tile, dtype: weight.dtype, backward, lora: lora !== undefined }),
      buffers: {
        input: input.buffer,
        weight: shard.buffer,
        bias,
        residual: residual?.buffer,
        output: output.buffer,
        ...(lora && { narrow: lora.narrow.buffer, matrices: lora.matrices }),
      },
      params: {
        rows: input.rows,
        cols: cols / 4,
        depth: depth / 4,
        inputStart: (input.start + firstDepth) / 4,
        inputStride: input.cols / 4,
        outputStart: (output.start + firstCol) / 4,
        outputStride: output.cols / 4,
        biasStart: firstCol / 4,
        hasBias: isFirstPart && bias !== undefined,
        hasResidual: isFirstPart && residual !== undefined,
        accumulate: accumulate || !isFirstPart,
        ...(lora && { ...partParams(lora), scale: lora.scale }),
      },
      groups: Math.ceil(input.rows / tileRows) * Math.ceil(cols / (4 * tile.threadsX * tile.quads)),
      cost: 2 * Math.max(input.rows, tileRows) * cols * depth * dequantizing,
    };
  }
}
