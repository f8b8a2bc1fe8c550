// Weights in 8 or 4 bits. A tensor is flattened and cut into blocks of 64; a block is stored as its f32
// scale and then its codes, lowest bits first. This is no op, because GPUs differ in how a division
// rounds, and an adapter must meet the same base on every device.
import type { Quantization } from "../hub/types.ts";

export const BLOCK_WEIGHTS = 64;

/** QLoRA's NormalFloat: sixteen quantiles of a normal distribution, scaled to [−1, 1], with an exact zero. */
export const NF4_LEVELS = Float32Array.of(
  ...[-1, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453, -0.28444138169288635],
  ...[-0.18477343022823334, -0.09105003625154495, 0, 0.07958029955625534, 0.16093020141124725],
  ...[0.24611230194568634, 0.33791524171829224, 0.44070982933044434, 0.5626170039176941],
  ...[0.7229568362236023, 1],
);

/** Keeps the inverse of an all-zero block's scale finite. */
const LEAST_SCALE = 1e-38;
/** Added to a small f64 and taken off again, it leaves the nearest whole number, or the even one on a tie. */
const ROUNDER = 2 ** 52 + 2 ** 51;

/** A value above bound i has a code above i. */
const NF4_BOUNDS = NF4_LEVELS.map((level, code) => (level + (NF4_LEVELS[code + 1] ?? Infinity)) / 2);
/** The code at the start of each 1/32 of [−1, 1]. None holds two bounds, so one comparison settles the rest. */
const NF4_GUESSES = Uint8Array.from({ length: 65 }, (_, cell) =>
  NF4_BOUNDS.findIndex((bound) => cell / 32 - 1 <= bound),
);

/** Writes the codes of the block at `start`, whose largest magnitude is `largest`, and gives its scale. */
type Encoder = (
  values: Float32Array,
  start: number,
  largest: number,
  words: Int32Array,
  at: number,
) => number;

const encodeInt8: Encoder = (values, start, largest, words, at) => {
  const scale = Math.fround(largest / 127);
  const inverse = Math.fround(1 / Math.max(scale, LEAST_SCALE));
  for (let next = start; next < start + BLOCK_WEIGHTS;) {
    let word = 0;
    for (let shift = 0; shift < 32; shift += 8)
      word |= ((Math.fround(values[next++] * inverse) + ROUNDER - ROUNDER) & 0xff) << shift;
    words[at++] = word;
  }
  return scale;
};

const encodeNf4: Encoder = (values, start, largest, words, at) => {
  const inverse = Math.fround(1 / Math.max(largest, LEAST_SCALE));
  for (let next = start; next < start + BLOCK_WEIGHTS;) {
    let word = 0;
    for (let shift = 0; shift < 32; shift += 4) {
      const value = Math.fround(values[next++] * inverse);
      const guess = NF4_GUESSES[(32 * value + 32) | 0];
      word |= (guess + Number(value > NF4_BOUNDS[guess])) << shift;
    }
    words[at++] = word;
  }
  return largest;
};

interface BlockFormat {
  blockWords: number;
  /** What each shard begins with. Kernels read NF4's levels from there. */
  header: Float32Array;
  encode: Encoder;
}

export const BLOCK_FORMATS: Record<Quantization, BlockFormat> = {
  int8: { blockWords: 17, header: new Float32Array(), encode: encodeInt8 },
  nf4: { blockWords: 9, header: NF4_LEVELS, encode: encodeNf4 },
};

export function isQuantized(format: string): format is Quantization {
  return format in BLOCK_FORMATS;
}

/** `values` must be whole blocks. A block with a NaN or an infinity keeps it as its scale, so it is not hidden. */
export function quantizeBlocks(values: Float32Array, format: Quantization): Int32Array<ArrayBuffer> {
  if (values.length % BLOCK_WEIGHTS !== 0) throw new RangeError("Only whole blocks can be quantised.");
  const { blockWords, encode } = BLOCK_FORMATS[format];
  const bits = new Int32Array(values.buffer, values.byteOffset, values.length);
  const words = new Int32Array((values.length / BLOCK_WEIGHTS) * blockWords);
  const scales = new Float32Array(words.buffer);
  for (let start = 0, at = 0; start < values.length; start += BLOCK_WEIGHTS, at += blockWords) {
    // Without their signs, floats are in the order of their bits, and integers compare faster.
    let largest = 0;
    for (let next = start; next < start + BLOCK_WEIGHTS; next++)
      largest = Math.max(largest, bits[next] & 0x7fffffff);
    words[at] = largest;
    scales[at] = encode(values, start, scales[at], words, at + 1);
  }
  return words;
}

/** The weights that blocks stand for, as the kernels see them. */
export function dequantizeBlocks(words: Int32Array, format: Quantization): Float32Array<ArrayBuffer> {
  const { blockWords } = BLOCK_FORMATS[format];
  const scales = new Float32Array(words.buffer, words.byteOffset, words.length);
  const bytes = new Int8Array(words.buffer, words.byteOffset, words.byteLength);
  const values = new Float32Array((words.length / blockWords) * BLOCK_WEIGHTS);
  for (let start = 0, at = 0; at < words.length; start += BLOCK_WEIGHTS, at += blockWords) {
    const codes = 4 * (at + 1);
    for (let index = 0; index < BLOCK_WEIGHTS; index++) {
      const level =
        format === "int8"
          ? bytes[codes + index]
          : NF4_LEVELS[(bytes[codes + (index >> 1)] >> (4 * (index & 1))) & 15];
      values[start + index] = scales[at] * level;
    }
  }
  return values;
}
