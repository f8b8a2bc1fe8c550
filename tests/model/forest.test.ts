import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { buildForest } from "../../src/model/forest.ts";
import { cutIntoMicroBatches, forestTokens } from "../../src/model/micro-batches.ts";

const sequence = fc
  .array(fc.integer({ min: 0, max: 2 }), { minLength: 1, maxLength: 7 })
  .map((ids) => ({ ids: Uint32Array.from(ids) }));
const sequences = fc.array(sequence, { minLength: 1, maxLength: 8 });
const SEEDED = { seed: 1, numRuns: 300 };

function slotsSeenBy(query, { ids, ranges }) {
  return [...ids.keys()].filter((key) => ranges[2 * key] <= query && query < ranges[2 * key + 1]);
}

describe("the token forest", () => {
  it("shows each scored token exactly its own sequence, in order", () => {
    const property = fc.property(sequences, fc.boolean(), (batch, causal) => {
      const { arrays } = buildForest(batch, causal, causal ? "last" : "first");
      batch.forEach(({ ids }, index) => {
        const readout = arrays.readoutOfSequence[index];
        const seen = slotsSeenBy(arrays.readoutSlots[readout], arrays);
        expect(seen.map((slot) => arrays.ids[slot])).toEqual([...ids]);
        expect(seen.map((slot) => arrays.positions[slot])).toEqual([...ids.keys()]);
        expect(arrays.readoutSlots[readout]).toBe(seen.at(causal ? -1 : 0));
        expect(arrays.readoutOfSlot[arrays.readoutSlots[readout]]).toBe(readout);
        // Dropout follows the prefix, not the batch.
        expect(seen.map((slot) => arrays.prefixHashes[slot])).toEqual([
          ...buildForest([{ ids }], causal).arrays.prefixHashes,
        ]);
      });
    });
    fc.assert(property, SEEDED);
  });

  it("holds each distinct prefix once", () => {
    const property = fc.property(sequences, (batch) => {
      const prefixes = new Set(
        batch.flatMap(({ ids }) => [...ids.keys()].map((end) => ids.subarray(0, end + 1).join())),
      );
      const forest = buildForest(batch, true);
      expect([forest.tokens, forestTokens(batch, true), new Set(forest.arrays.prefixHashes).size]).toEqual(
        Array(3).fill(prefixes.size),
      );
    });
    fc.assert(property, SEEDED);
  });

  it("gives an encoder's second segment type 1", () => {
    const { types } = buildForest(
      [{ ids: Uint32Array.of(5, 6, 7), secondSegment: 2 }, { ids: Uint32Array.of(5, 6) }],
      false,
    ).arrays;
    expect([...types]).toEqual([0, 0, 1, 0, 0]);
  });
});

describe("micro-batches", () => {
  it("take every row once, within the capacity", () => {
    const rows = fc.array(fc.tuple(sequence, sequence), { maxLength: 20 });
    const capacity = fc.record({
      tokens: fc.integer({ min: 14, max: 40 }),
      sequences: fc.integer({ min: 2, max: 9 }),
    });
    const property = fc.property(rows, capacity, fc.boolean(), (pairs, limit, causal) => {
      const batches = cutIntoMicroBatches(pairs, limit, causal);
      expect(batches.flat().sort((a, b) => a - b)).toEqual([...pairs.keys()]);
      for (const batch of batches) {
        const forest = buildForest(
          batch.flatMap((row) => pairs[row]),
          causal,
        );
        expect(forest.tokens).toBeLessThanOrEqual(limit.tokens);
        expect(forest.sequences).toBeLessThanOrEqual(limit.sequences);
      }
    });
    fc.assert(property, SEEDED);
  });
});
