import fc from "fast-check";
import { expect, it } from "vitest";
import { replyLength } from "../../src/core/length.ts";
import { evaluateRows } from "../../src/inspect/evaluate.ts";
import { pair, range, rowsOf, single } from "./helpers.ts";

it("does not credit a model for liking short answers where the shorter always wins", async () => {
  const pairs = range(30).map((index) => pair(index, "No.", "Well, perhaps not."));
  const { metrics, verdict } = await evaluateRows(pairs, rowsOf(pairs.map(() => [1, 0])));
  expect(metrics[0]).toMatchObject({ baselineName: "Shorter wins", baseline: { value: 1 } });
  expect(verdict).toEqual({
    outcome: "unclear",
    sentence: expect.stringContaining("100.0% for picking the shorter"),
  });
});

it("takes the better of the two rules, for any pairs", async () => {
  const text = fc.string({ unit: fc.constantFrom("a", "é", "😀"), maxLength: 3 });
  const property = fc.asyncProperty(
    fc.array(fc.tuple(text, text), { minLength: 1, maxLength: 9 }),
    async (texts) => {
      const count = (test) => texts.filter(([a, b]) => test([...a].length, [...b].length)).length;
      const wins =
        Math.max(
          count((a, b) => a > b),
          count((a, b) => a < b),
        ) +
        count((a, b) => a === b) / 2;
      const pairs = texts.map(([chosen, rejected], index) => pair(index, chosen, rejected));
      const { metrics } = await evaluateRows(pairs, rowsOf(pairs.map(() => [1, 0])));
      expect(metrics[0].baseline.value).toBeCloseTo(wins / texts.length, 12);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

it("measures correlations against shortness where labels fall with length", async () => {
  const rows = range(12).map((index) => ({ ...single(index), response: "a".repeat(index), value: -index }));
  const { metrics } = await evaluateRows(rows, rowsOf(rows.map(({ value }) => [value])));
  expect(metrics.slice(1).map(({ baselineName, baseline }) => [baselineName, baseline.value])).toEqual(
    Array(2).fill(["Shortness alone", expect.closeTo(1, 12)]),
  );
});

it("counts characters as Python does", () => {
  expect(["", "abc", "a😀b", "\ud83d"].map(replyLength)).toEqual([0, 3, 3, 1]);
});
