// Drivers have bugs. Before a variant is used on a new device, it must get known answers right at shapes
// that leave every tile part empty.
import type { Dtype } from "../../architectures/types.ts";
import { seededRandom } from "../../core/random.ts";
import { Arena, growBuffer } from "../../ops/arena.ts";
import { type Matrix, reserveMatrix, reserveWeight, type WeightFormat } from "../../ops/matrix.ts";
import type { Op } from "../../ops/ops.ts";
import {
  BLOCK_FORMATS,
  BLOCK_WEIGHTS,
  dequantizeBlocks,
  isQuantized,
  quantizeBlocks,
} from "../../ops/quantize.ts";
import { referenceAttention, referenceMatmul, referenceNorm } from "../../ops/reference.ts";
import type { Gpu } from "./gpu.ts";
import { dispatchesOf } from "./kernels/index.ts";
import type { AttentionVariant, MatmulVariant, Variants } from "./kernels/variants.ts";

const TOLERANCE = 1e-4;

/** Stands in for the variants that a trial's ops do not use. */
export const ANY_VARIANTS: Variants = {
  matmulForward: "registers-8x4",
  matmulBackward: "registers-8x4",
  attention: "direct",
  lanes: 1,
};

/** Multiples of 1/64 in [−1, 1), which bf16 holds exactly. */
function testValues(count: number): Float32Array<ArrayBuffer> {
  const random = seededRandom(count);
  return new Float32Array(count).map(() => Math.floor(random() * 128 - 64) / 64);
}

/** Truncates, which is exact for `testValues`. */
function stored(values: Float32Array<ArrayBuffer>, dtype: Dtype): ArrayBufferView {
  if (dtype === "f32") return values;
  const toHalf = (bits: number): number =>
    bits === 0 ? 0 : ((bits >>> 16) & 0x8000) | (((bits & 0x7fffffff) >>> 13) - ((127 - 15) << 10));
  return Uint16Array.from(new Uint32Array(values.buffer), dtype === "f16" ? toHalf : (bits) => bits >>> 16);
}

/** A shard in `dtype`, and the weights that it stands for. */
function testWeights(count: number, dtype: WeightFormat): { weights: Float32Array; shard: ArrayBufferView } {
  if (!isQuantized(dtype)) return { weights: testValues(count), shard: stored(testValues(count), dtype) };
  const blocks = quantizeBlocks(testValues(BLOCK_WEIGHTS * Math.ceil(count / BLOCK_WEIGHTS)), dtype);
  return {
    weights: dequantizeBlocks(blocks, dtype).subarray(0, count),
    shard: Int32Array.of(...new Int32Array(BLOCK_FORMATS[dtype].header.buffer), ...blocks),
  };
}

class Trial {
  readonly arena = new Arena();
  readonly uploads = new Map<Matrix["buffer"], ArrayBufferView>();

  matrix(rows: number, cols: number, values?: ArrayBufferView): Matrix {
    const matrix = reserveMatrix(this.arena, "self-test", rows, cols);
    if (values) this.uploads.set(matrix.buffer, values);
    return matrix;
  }

  async passes(
    gpu: Gpu,
    variants: Partial<Variants>,
    work: Op[],
    expectations: [Matrix, Float64Array][],
  ): Promise<boolean> {
    await gpu.allocate(this.arena, { purpose: "the self-test" });
    try {
      for (const [buffer, values] of this.uploads) gpu.write(buffer, values);
      await gpu.queue.run(dispatchesOf(work, { ...ANY_VARIANTS, ...variants }));
      for (const [{ buffer }, expected] of expectations) {
        const actual = await gpu.read(buffer, expected.length);
        if (!expected.every((value, at) => Math.abs(actual[at] - value) <= TOLERANCE * (1 + Math.abs(value))))
          return false;
      }
      return true;
    } catch {
      // A variant that does not compile has failed; a lost device is not the variant's to absorb.
      gpu.check();
      return false;
    } finally {
      this.arena.dispose();
    }
  }
}

function productPasses(
  gpu: Gpu,
  variants: Partial<Variants>,
  { backward, decoding, dtype }: { backward: boolean; decoding?: boolean; dtype: WeightFormat },
): Promise<boolean> {
  const [rows, depth, cols] = [70, 44, 132];
  const trial = new Trial();
  const inputs = testValues(rows * depth);
  const { weights, shard } = testWeights(depth * cols, dtype);
  const shape = backward ? { rows: depth, cols } : { rows: cols, cols: depth };
  const weight = reserveWeight(trial.arena, "self-test", { dtype, ...shape }, Number.MAX_SAFE_INTEGER);
  growBuffer(weight.shards[0].buffer, shard.byteLength);
  trial.uploads.set(weight.shards[0].buffer, shard);
  const output = trial.matrix(rows, cols);
  const op: Op = {
    op: "matmul",
    backward,
    decoding,
    input: trial.matrix(rows, depth, inputs),
    weight,
    output,
  };
  return trial.passes(gpu, variants, [op], [[output, referenceMatmul(inputs, weights, { depth, backward })]]);
}

export function matmulPasses(
  gpu: Gpu,
  variant: MatmulVariant,
  backward: boolean,
  dtype: WeightFormat = "bf16",
): Promise<boolean> {
  return productPasses(gpu, { matmulForward: variant, matmulBackward: variant }, { backward, dtype });
}

export function attentionPasses(gpu: Gpu, variant: AttentionVariant, headDim = 32): Promise<boolean> {
  const shape = { heads: 2, kvHeads: 1, headDim };
  const [tokens, qkvCols, outputCols] = [38, 4 * headDim, 2 * headDim];
  // A trunk of 9 tokens with branches that end at 20 and at 38.
  const ranges = Uint32Array.from({ length: 2 * tokens }, (_, at) =>
    at % 2 === 0 ? at / 2 : at > 18 && at < 40 ? 20 : tokens,
  );
  const values = { qkv: testValues(tokens * qkvCols), dOutput: testValues(tokens * outputCols), ranges };
  const trial = new Trial();
  const [qkv, dQkv] = [trial.matrix(tokens, qkvCols, values.qkv), trial.matrix(tokens, qkvCols)];
  const args = {
    shape,
    visiblePairs: tokens ** 2 / 2,
    queries: qkv,
    keyValues: qkv,
    ranges: trial.matrix(tokens, 2, ranges).buffer,
    dOutput: trial.matrix(tokens, outputCols, values.dOutput),
    output: trial.matrix(tokens, outputCols),
    logSumExp: trial.matrix(tokens, shape.heads).buffer,
    deltas: trial.matrix(tokens, shape.heads).buffer,
    dQueries: dQkv,
    dKeyValues: dQkv,
  };
  const expected = referenceAttention(shape, values);
  return trial.passes(
    gpu,
    { attention: variant },
    [
      { op: "attention", ...args },
      { op: "attentionBackward", ...args },
    ],
    [
      [args.output, expected.output],
      [dQkv, expected.dQkv],
    ],
  );
}

export async function lanesPass(gpu: Gpu, lanes: Variants["lanes"]): Promise<boolean> {
  const [rows, cols, rank, epsilon] = [19, 140, 4, 1e-5];
  const trial = new Trial();
  const [inputs, weight, factors] = [testValues(rows * cols), testValues(cols), testValues(rank * cols)];
  const input = trial.matrix(rows, cols, inputs);
  const [normed, lowRank, restored, gradient] = [
    [rows, cols],
    [rows, rank],
    [rows, cols],
    [rank, cols],
  ].map(([height, width]) => trial.matrix(height, width));
  const matrices = trial.matrix(rank, cols, factors).buffer;
  const parts = [{ firstCol: 0, cols, matrixStart: 0, dropoutKey: 0 }];
  const lora = {
    matrices,
    parts,
    activations: input,
    lowRank,
    scale: 1,
    dropoutRate: 0,
    prefixHashes: input.buffer,
    firstToken: 0,
  };
  const work: Op[] = [
    { op: "norm", norm: { weight: trial.matrix(1, cols, weight).buffer, epsilon }, input, output: normed },
    { op: "loraDown", ...lora },
    { op: "loraUp", ...lora, activations: restored },
    { op: "loraGradient", ...lora, matrices: gradient.buffer },
  ];
  const reduced = referenceMatmul(inputs, factors, { depth: cols, backward: false });
  const byRank = referenceMatmul(factors, inputs, { depth: cols, backward: false });
  const rowSumsPass = await trial.passes(gpu, { lanes }, work, [
    [normed, referenceNorm(inputs, { weight, epsilon })],
    [restored, referenceMatmul(reduced, factors, { depth: rank, backward: true })],
    [gradient, referenceMatmul(byRank, inputs, { depth: rows, backward: true })],
  ]);
  return rowSumsPass && productPasses(gpu, { lanes }, { backward: false, decoding: true, dtype: "bf16" });
}
