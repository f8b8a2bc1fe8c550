import { expect } from "vitest";
import { seededRandom } from "../../src/core/random.ts";
import { Arena } from "../../src/ops/arena.ts";

export function randomValues(count, seed, scale = 1) {
  const random = seededRandom(seed, count);
  return new Float32Array(count).map(() => (2 * random() - 1) * scale);
}

/** Each value must be within `tolerance` of the largest expected one. NaN never passes. */
export function expectClose(actual, expected, tolerance = 2e-6, label = "") {
  expect(actual.length, label).toBe(expected.length);
  const scale = Array.from(expected).reduce((most, value) => Math.max(most, Math.abs(value)), 1e-30);
  const error = Array.from(expected).reduce(
    (most, value, at) => Math.max(most, Math.abs(actual[at] - value)),
    0,
  );
  expect(error / scale, label).toBeLessThanOrEqual(tolerance);
}

const POISON = 0x7fc0dead;
const CANARY_WORDS = 64;

/**
 * Buffers for one kernel run. Whatever is not given a value is NaN, so a stray read spoils the result,
 * and each buffer ends in canaries that a stray write would change.
 */
export class Rig {
  arena = new Arena();
  contents = new Map();
  results = new Map();

  buffer(wordsOrValues) {
    const values = typeof wordsOrValues === "number" ? undefined : wordsOrValues;
    const words = values ? values.byteLength / 4 : wordsOrValues;
    const buffer = this.arena.reserve("test", 4 * (words + CANARY_WORDS));
    const content = new Uint32Array(buffer.bytes / 4).fill(POISON);
    if (values) content.set(new Uint32Array(values.buffer, values.byteOffset, words));
    this.contents.set(buffer, { content, words });
    return buffer;
  }

  matrix(rows, cols, values) {
    return { buffer: this.buffer(values ?? rows * cols), start: 0, rows, cols };
  }

  async run(backend, work) {
    await backend.allocate(this.arena, { purpose: "a test" });
    for (const [buffer, { content }] of this.contents) backend.write(buffer, content);
    await backend.run(work);
    for (const [buffer, { words }] of this.contents) {
      const result = await backend.read(buffer);
      expect(new Uint32Array(result.buffer).subarray(words).every((word) => word === POISON)).toBe(true);
      this.results.set(buffer, result.subarray(0, words));
    }
    this.arena.dispose();
  }

  result(target) {
    return this.results.get(target.buffer ?? target);
  }
}

/** Values that every stored width holds exactly, with their bytes in `dtype`. */
export function storedValues(count, seed, dtype) {
  const values = randomValues(count, seed).map((value) => Math.round(value * 100) / 64);
  const bits = new Uint32Array(values.buffer);
  const toHalf = (word) =>
    ((word >>> 16) & 0x8000) | (word << 1 === 0 ? 0 : ((word & 0x7fffffff) >>> 13) - (112 << 10));
  const stored = {
    f32: values,
    bf16: Uint16Array.from(bits, (word) => word >>> 16),
    f16: Uint16Array.from(bits, toHalf),
  };
  return { values, stored: stored[dtype] };
}

/** The gradient of sum(f(x) · dOutput), by central differences in f64. */
export function numericalGradient(f, input, dOutput) {
  const x = Float64Array.from(input);
  const at = (index, value) => {
    x[index] = value;
    return f(x).reduce((sum, y, position) => sum + y * dOutput[position], 0);
  };
  return Float64Array.from(input, (value, index) => {
    const slope = (at(index, value + 1e-5) - at(index, value - 1e-5)) / 2e-5;
    x[index] = value;
    return slope;
  });
}
