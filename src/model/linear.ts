// y = Wx + b + scale · B·A·dropout(x), for the projections of one fused matmul.
import { hash } from "../core/random.ts";
import { type Matrix, sliceRows, sliceWeight, type Weight } from "../ops/matrix.ts";
import type { LoraOperands, Work } from "../ops/ops.ts";
import { type LayerMemory, roleOf, type Rows } from "./pass.ts";
import type { Linear } from "./weights.ts";

export interface LinearCall {
  linear: Linear;
  input: Matrix;
  rows: Rows;
  /** Where `input` begins among `rows`, if it is a chunk. */
  firstRow?: number;
  /** Only these outputs are made. They must be whole projections. */
  outputs?: { first: number; count: number };
}

interface Lora extends Record<"a" | "b", Omit<LoraOperands, "activations">> {
  shard: number;
}

function weightOf({ linear: { weight }, outputs }: LinearCall): Weight {
  return outputs ? sliceWeight(weight, outputs.first, outputs.count) : weight;
}

/** Both halves' `lowRank` is A·dropout(x), which is kept for the backward pass. */
function loraOf(
  memory: LayerMemory,
  { linear, input, rows, firstRow = 0, outputs }: LinearCall,
): Lora | undefined {
  const { parameters, training } = memory.pass;
  const { first, count } = outputs ?? { first: 0, count: Infinity };
  const group = parameters.groups.get(linear.projections[0].path);
  const projections = group?.projections.filter(
    ({ firstOutput }) => firstOutput >= first && firstOutput < first + count,
  );
  if (!group || !projections?.length) return undefined;
  const reduced = memory.saved(
    `reduced ${roleOf(linear)} ${first}`,
    rows.count,
    projections.length * parameters.paddedRank,
  );
  const common = {
    lowRank: sliceRows(reduced, firstRow, input.rows),
    matrices: parameters.shards[group.shard],
    prefixHashes: rows.prefixHashes,
    firstToken: firstRow,
  };
  const aParts = projections.map(({ inputs, aStart, path }) => ({
    firstCol: 0,
    cols: inputs,
    matrixStart: aStart,
    dropoutKey: training
      ? hash(training.dropoutKey, ...Array.from(path, (letter) => letter.charCodeAt(0)))
      : 0,
  }));
  const bParts = projections.map(({ firstOutput, outputs: cols, bStart }) => ({
    firstCol: firstOutput - first,
    cols,
    matrixStart: bStart,
    dropoutKey: 0,
  }));
  return {
    shard: group.shard,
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
  if (lora) yield { op: "loraDown", ...lora.a, activations: input };
  if (!output) return;
  const bias = linear.bias && {
    buffer: linear.bias,
    start: call.outputs?.first ?? 0,
    rows: 1,
    cols: output.cols,
  };
  const { decoding } = memory.pass;
  yield { op: "matmul", input, weight: weightOf(call), bias, residual, output, lora: lora?.b, decoding };
}

/** Without a `dInput`, finds only LoRA's gradients. */
export function* linearBackward(
  memory: LayerMemory,
  call: LinearCall & { dOutput: Matrix; dInput?: Matrix; accumulate?: boolean },
): Work {
  const { input, dOutput, dInput, accumulate } = call;
  const { training } = memory.pass;
  if (dInput)
    yield {
      op: "matmul",
      backward: true,
      input: dOutput,
      weight: weightOf(call),
      output: dInput,
      accumulate,
    };
  const lora = loraOf(memory, call);
  if (!lora || !training) return;
  const { a, b } = lora;
  const gradients = training.gradients[lora.shard];
  const dReduced = memory.scratch("dReduced", b.lowRank.rows, b.lowRank.cols);
  yield { op: "loraGradient", ...b, activations: dOutput, matrices: gradients };
  yield { op: "loraDown", ...b, activations: dOutput, lowRank: dReduced };
  yield { op: "loraGradient", ...a, activations: input, lowRank: dReduced, matrices: gradients };
  if (dInput) yield { op: "loraUp", ...a, activations: dInput, lowRank: dReduced };
}
