import fc from "fast-check";
import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { dequantizeBlocks, NF4_LEVELS, quantizeBlocks } from "../../src/ops/quantize.ts";
import { randomValues } from "../support/kernels.ts";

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
