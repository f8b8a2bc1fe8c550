import lanesSource from "../../../../shaders/common/lanes.wgsl?raw";
import weights from "../../../../shaders/common/weights.wgsl?raw";
import source from "../../../../shaders/matmul.wgsl?raw";
import { shardProduct, type WeightFormat } from "../../../ops/matrix.ts";
import type { Matmul } from "../../../ops/ops.ts";
import type { Dispatch } from "../dispatch.ts";
import { loraUp, partParams } from "./lora.ts";
import { MATMUL_VARIANTS, matmulVariant, type Tile, type Variants } from "./variants.ts";
import { defineShader } from "./shader.ts";

/** Dequantising a weight takes as long as multiplying it with this many rows, on SwiftShader. */
const DEQUANTIZING_ROWS: Partial<Record<WeightFormat, number>> = { int8: 2.5, nf4: 5.5 };

const shader = defineShader<Tile & { dtype: WeightFormat; backward: boolean; lora: boolean }>(
  "matmul",
  weights,
  lanesSource,
  source,
);

export function* matmul(op: Matmul, variants: Variants): Iterable<Dispatch> {
  const { input, weight, output, bias, residual, backward = false, accumulate = false } = op;
  // With few rows a dispatch costs more than its work, so LoRA rides on the matmul.
  const lora = op.decoding ? op.lora : undefined;
  if (residual && residual.start !== output.start)
    throw new Error("A residual must line up with its output.");
  const tile = MATMUL_VARIANTS[matmulVariant(op, variants)];
  const tileRows = tile.threadsY * tile.rows;
  const dequantizing = 1 + (DEQUANTIZING_ROWS[weight.dtype] ?? 0) / tileRows;
  for (const shard of weight.shards) {
    const { cols, depth, firstCol, firstDepth } = shardProduct(weight, shard, backward);
    const isFirstPart = firstDepth === 0;
    yield {
      shader: shader({ ...tile, dtype: weight.dtype, backward, lora: lora !== undefined }),
      buffers: {
        input: input.buffer,
        weight: shard.buffer,
        bias: bias?.buffer,
        residual: residual?.buffer,
        output: output.buffer,
        ...(lora && { lowRank: lora.lowRank.buffer, matrices: lora.matrices }),
      },
      params: {
        rows: input.rows,
        cols: cols / 4,
        depth: depth / 4,
        inputStart: (input.start + firstDepth) / 4,
        inputStride: input.cols / 4,
        outputStart: (output.start + firstCol) / 4,
        outputStride: output.cols / 4,
        weightStart: (shard.start ?? 0) / 4,
        biasStart: ((bias?.start ?? 0) + firstCol) / 4,
        hasBias: isFirstPart && bias !== undefined,
        hasResidual: isFirstPart && residual !== undefined,
        accumulate: accumulate || !isFirstPart,
        ...(lora && { ...partParams(lora), firstCol: firstCol / 4, scale: lora.scale }),
      },
      groups: Math.ceil(input.rows / tileRows) * Math.ceil(cols / (4 * tile.threadsX * tile.quads)),
      cost: 2 * Math.max(input.rows, tileRows) * cols * depth * dequantizing,
    };
  }
  if (op.lora && !lora) yield* loraUp({ ...op.lora, activations: output });
}
