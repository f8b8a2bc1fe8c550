import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { batchesOf, stepsPerEpoch } from "../../src/train/schedule.ts";

function epochOf(keys, settings) {
  const batchAt = batchesOf([...keys.keys()], settings, (row) => keys[row]);
  return Array.from({ length: stepsPerEpoch(keys.length, settings.batchSize) }, (_, step) => batchAt(step));
}

describe("batches of rows that share prompts", () => {
  it("hold every row once an epoch", () => {
    const keys = fc.array(fc.nat(6), { minLength: 1, maxLength: 40 });
    fc.assert(
      fc.property(keys, fc.nat(), fc.integer({ min: 1, max: 9 }), (prompts, seed, batchSize) => {
        const rows = epochOf(prompts, { seed, batchSize }).flat();
        expect(rows.toSorted((a, b) => a - b)).toEqual([...prompts.keys()]);
      }),
      { seed: 1 },
    );
  });

  it("keep a prompt's rows together, but never fill a batch with them", () => {
    const keys = Array.from({ length: 400 }, (_, row) => row % 100);
    const prompts = epochOf(keys, { seed: 1, batchSize: 8 }).map(
      (rows) => new Set(rows.map((row) => keys[row])).size,
    );
    expect(new Set(prompts)).toEqual(new Set([2]));
  });

  it("put a row of a large group no earlier than a lone one", () => {
    const keys = Array.from({ length: 64 }, (_, row) => Math.max(31, row));
    const places = Array.from({ length: 400 }, (_, seed) => epochOf(keys, { seed, batchSize: 8 }).flat());
    const meanPlace = (row) => places.reduce((sum, order) => sum + order.indexOf(row), 0) / places.length;
    for (const row of [0, 63]) expect(Math.abs(meanPlace(row) - 31.5)).toBeLessThan(3);
  });
});
