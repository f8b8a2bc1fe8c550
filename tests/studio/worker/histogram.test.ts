import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { binValues } from "../../../src/studio/worker/data/histogram.ts";

describe("binning", () => {
  it("gives small whole numbers a bin each", () => {
    expect(binValues([3, 1, 1, 4])).toEqual({
      start: 1,
      width: 1,
      counts: [2, 0, 1, 1],
      whole: true,
      min: 1,
      median: 2,
      max: 4,
    });
  });

  it("puts a value on an edge in the bin that starts there", () => {
    const { width, counts } = binValues([0, 0.3, 3])!;
    expect([width, counts[2], counts[3]]).toEqual([0.1, 0, 1]);
  });

  it("counts every finite value in a few bins", () => {
    const value = fc.oneof(fc.integer(), fc.double({ noNaN: true, noDefaultInfinity: true }));
    fc.assert(
      fc.property(fc.array(value, { minLength: 1 }), (values) => {
        const { counts } = binValues(values)!;
        expect(counts.reduce((sum, count) => sum + count)).toBe(values.length);
        expect(counts.length).toBeLessThanOrEqual(42);
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});
