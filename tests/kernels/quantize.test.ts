import fc from "fast-check";
import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { gather } from "../../src/kernels/gather.ts";
import { matmul, MATMUL_VARIANTS } from "../../src/kernels/matmul.ts";
import { pieces } from "../../src/kernels/matrix.ts";
import { BLOCK_FORMATS, dequantizeBlocks, NF4_LEVELS, quantizeBlocks } from "../../src/kernels/quantize.ts";
import { referenceMatmul } from "../../src/kernels/reference.ts";
import { matmulPasses } from "../../src/kernels/self-test.ts";
import { expectClose, randomValues, Rig, useGpu } from "../support/gpu.ts";

const FORMATS = ["int8", "nf4"];
const roundTrip = (values, format) => dequantizeBlocks(quantizeBlocks(values, format), format);

describe.each(FORMATS)("quantising to %s", (format) => {
  it("gives the very weights that Python does", () => {
    const expected = JSON.parse(
      readFileSync(new URL("../fixtures/models/quantized-blocks.json", import.meta.url), "utf8"),
    );
    const withoutNegativeZero = (values) => Array.from(values, (value) => value + 0);
    expect(withoutNegativeZero(roundTrip(Float32Array.from(expected.values), format))).toEqual(
      withoutNegativeZero(expected[format]),
    );
  });

  it("moves each weight to the nearest level of its block", () => {
    const levels = format === "nf4" ? [...NF4_LEVELS] : Array.from({ length: 255 }, (_, at) => at / 127 - 1);
    const nearest = fc.property(fc.nat(), fc.integer({ min: -30, max: 30 }), (seed, exponent) => {
      const values = randomValues(64, seed, 10 ** exponent);
      const largest = Math.max(...values.map(Math.abs));
      const excess = Array.from(roundTrip(values, format), (value, at) => {
        const least = Math.min(...levels.map((level) => Math.abs(level * largest - values[at])));
        return (Math.abs(value - values[at]) - least) / largest;
      });
      expect(Math.max(...excess)).toBeLessThan(1e-6);
    });
    fc.assert(nearest, { seed: 1, numRuns: 100 });
  });

  it.each([NaN, -Infinity])("does not hide a weight of %d", (bad) => {
    const restored = roundTrip(randomValues(128, 1).with(70, bad), format);
    expect(restored.subarray(0, 64).every(Number.isFinite)).toBe(true);
    expect(Number.isFinite(restored[70])).toBe(false);
  });
});

describe("kernels on quantised weights", () => {
  const device = useGpu({ limits: { groupsPerDispatch: 5 } });

  /** Rows of 40 or 136 weights, so that blocks span rows. */
  function quantizedWeight(rig, { dtype, rows, cols }) {
    const values = randomValues(rows * cols, 1);
    const shards = pieces(rows, 24).map(({ first, count }) => {
      const blocks = quantizeBlocks(values.subarray(first * cols, (first + count) * cols), dtype);
      const words = Int32Array.of(...new Int32Array(BLOCK_FORMATS[dtype].header.buffer), ...blocks);
      return { buffer: rig.buffer(words), firstRow: first, rows: count };
    });
    return { weight: { dtype, rows, cols, shards }, values: roundTrip(values, dtype) };
  }

  // Every variant takes both formats, one in each direction.
  const cases = Object.keys(MATMUL_VARIANTS).flatMap((variant, index) =>
    [false, true].map((backward, at) => ({ variant, backward, dtype: FORMATS[(index + at) % 2] })),
  );

  it.each(cases)("$variant in $dtype, backward $backward", async ({ variant, backward, dtype }) => {
    const [rows, depth, cols] = [19, 40, 136];
    const rig = new Rig();
    const shape = backward ? { rows: depth, cols } : { rows: cols, cols: depth };
    const { weight, values } = quantizedWeight(rig, { dtype, ...shape });
    const inputs = randomValues(rows * depth, 2);
    const [input, output] = [rig.matrix(rows, depth, inputs), rig.matrix(rows, cols)];
    await rig.run(device.gpu, matmul({ variant, backward, input, weight, output }));
    expectClose(rig.result(output), referenceMatmul(inputs, values, { depth, backward }));
  });

  it.each([
    ["int8", false],
    ["nf4", true],
  ])("passes the self-test in %s", async (dtype, backward) => {
    expect(await matmulPasses(device.gpu, "staged-32x32", backward, dtype)).toBe(true);
  });

  it.each(FORMATS)("reads back %s weights bit for bit", async (dtype) => {
    const rig = new Rig();
    const { weight, values } = quantizedWeight(rig, { dtype, rows: 56, cols: 40 });
    const output = rig.matrix(56, 40);
    const indices = rig.buffer(Uint32Array.from({ length: 56 }, (_, row) => row));
    await rig.run(device.gpu, gather({ table: weight, indices, output }));
    expectClose(rig.result(output), values, 0);
  });
});
