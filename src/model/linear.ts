// y = Wx + b + scale · B·A·dropout(x), for the projections of one fused matmul.
import { hash } from "../core/random.ts";
import type { DeviceBuffer } from "../gpu/arena.ts";
import type { Work } from "../gpu/dispatch.ts";
import { type LoraArguments, loraDown, loraGradient, loraUp } from "../kernels/lora.ts";
import { isFewRows, matmul } from "../kernels/matmul.ts";
import { type Matrix, sliceRows } from "../kernels/matrix.ts";
import { type LayerMemory, roleOf, type Rows } from "./pass.ts";
import type { Linear } from "./weights.ts";

export interface LinearCall {
  linear: Linear;
  input: Matrix;
  rows: Rows;
  /** Where `input` begins among `rows`, if it is a chunk. */
  firstRow?: number;
}

interface Lora {
  shard: number;
  matrices: DeviceBuffer;
  /** A·dropout(x), kept for the backward pass. */
  reduced: Matrix;
  a: Omit<LoraArguments, "wide" | "narrow">;
  b: Omit<LoraArguments, "wide" | "narrow">;
}

function loraOf(memory: LayerMemory, { linear, input, rows, firstRow = 0 }: LinearCall): Lora | undefined {
  const { parameters, training, tuning } = memory.pass;
  const group = parameters.groups.get(linear.projections[0].path);
  if (!group) return undefined;
  const { shard, projections } = group;
  const reduced = memory.saved(
    `reduced ${roleOf(linear)}`,
    rows.count,
    projections.length * parameters.paddedRank,
  );
  const common = { lanes: tuning.lanes, prefixHashes: rows.prefixHashes, firstToken: firstRow };
  const aParts = projections.map(({ inputs, aStart, path }) => ({
    firstCol: 0,
    cols: inputs,
    matrixStart: aStart,
    dropoutKey: hash(training?.dropoutKey ?? 0, ...Array.from(path, (letter) => letter.charCodeAt(0))),
  }));
  const bParts = projections.map(({ firstOutput, outputs, bStart }) => ({
    firstCol: firstOutput,
    cols: outputs,
    matrixStart: bStart,
    dropoutKey: 0,
  }));
  return {
    shard,
    matrices: parameters.shards[shard],
    reduced: sliceRows(reduced, firstRow, input.rows),
    a: { ...common, parts: aParts, scale: 1, dropoutRate: training?.dropoutRate ?? 0 },
    b: { ...common, parts: bParts, scale: parameters.scale, dropoutRate: 0 },
  };
}

/** Without an `output`, leaves only what the backward pass needs. */
export function* linearForward(
  memory: LayerMemory,
  call: LinearCall & { output?: Matrix; residual?: Matrix },
): Work {
  const { linear, input, output, residual } = call;
  const lora = loraOf(memory, call);
  if (lora) yield loraDown({ ...lora.a, wide: input, narrow: lora.reduced }, lora.matrices);
  if (!output) return;
  const variant = memory.pass.tuning.matmulForward;
  const up = lora && { ...lora.b, narrow: lora.reduced, matrices: lora.matrices };
  // With few rows a dispatch costs more than its work, so LoRA rides on the matmul.
  const isFused = isFewRows(variant);
  yield* matmul({ variant, input, ...linear, residual, output, lora: isFused ? up : undefined });
  if (up && !isFused) yield loraUp({ ...up, wide: output }, up.matrices);
}

/** Without a `dInput`, finds only LoRA's gradients. */
export function* linearBackward(
  memory: LayerMemory,
  call: LinearCall & { dOutput: Matrix; dInput?: Matrix; accumulate?: boolean },
): Work {
  const { linear, input, dOutput, dInput, accumulate } = call;
  const { tuning, training } = memory.pass;
  if (dInput) {
    yield* matmul({
      variant: tuning.matmulBackward,
      backward: true,
      input: dOutput,
      weight: linear.weight,
      output: dInput,
      accumulate,
    });
  }
  const lora = loraOf(memory, call);
  if (!lora || !training) return;
  const gradients = training.gradients[lora.shard];
  const dReduced = memory.scratch("dReduced", lora.reduced.rows, lora.reduced.cols);
  yield loraGradient({ ...lora.b, wide: dOutput, narrow: lora.reduced }, gradients);
  yield loraDown({ ...lora.b, wide: dOutput, narrow: dReduced }, lora.matrices);
  yield loraGradient({ ...lora.a, wide: input, narrow: dReduced }, gradients);
  if (dInput) yield loraUp({ ...lora.a, wide: dInput, narrow: dReduced }, lora.matrices);
}
