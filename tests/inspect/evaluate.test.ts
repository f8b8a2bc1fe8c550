import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { seededRandom } from "../../src/core/random.ts";
import { histogramOf } from "../../src/inspect/bins.ts";
import { bootstrap } from "../../src/inspect/bootstrap.ts";
import { placeScore, scoreDistribution } from "../../src/inspect/distribution.ts";
import { evaluateRows } from "../../src/inspect/evaluate.ts";
import { weightedMean } from "../../src/inspect/weighted.ts";
import { describeMistakes, describeProbes } from "../../src/inspect/wording.ts";
import { pair, range, rowsOf, SEEDED, single } from "./helpers.ts";

/** The chosen response is the longer in every other pair. */
const pairs = range(40).map((index) => pair(index, index % 2 ? "longer" : "a", "four"));
const judge = (scoresOf, examples = pairs, options = {}) =>
  evaluateRows(examples, rowsOf(examples.map((_, index) => scoresOf(index))), options);
const sum = (values) => values.reduce((a, b) => a + b, 0);

describe("the verdict", () => {
  it("says that a perfect model beats the baseline", async () => {
    const { verdict, mistakes } = await judge(() => [1, 0]);
    expect(verdict.outcome).toBe("better");
    expect(verdict.sentence).toMatch(
      /^The model beats the baseline: it gets 100.0% .* 50.0% .* \+50.0 points/,
    );
    expect(mistakes).toEqual([]);
  });

  it("does not count a tie as a win", async () => {
    const { metrics, ties, verdict, margins, mistakes } = await judge(() => [3, 3]);
    expect([metrics[0].model.value, ties, mistakes.length, verdict.outcome]).toEqual([0, 40, 40, "worse"]);
    expect([margins.counts, margins.edges[1]]).toEqual([[40], 0]);
  });

  it("comes from the paired difference, though the two intervals overlap", async () => {
    const { metrics, verdict } = await judge((index) => [index % 2 || index < 14 ? 1 : -1, 0]);
    expect(metrics[0].model.interval[0]).toBeLessThan(metrics[0].baseline.interval[1]);
    expect(verdict.outcome).toBe("better");
  });

  it("is unclear for a model that is the baseline", async () => {
    const { verdict, length } = await judge((index) => [pairs[index].chosen.length, 4]);
    expect(verdict.outcome).toBe("unclear");
    expect(length.prefersLonger).toEqual({ model: 1, labels: 0.5 });
  });

  it("waits for ten prompts, however many rows there are", async () => {
    const few = range(90).map((index) => pair(index % 9, "a", "four"));
    const { verdict, metrics } = await judge(() => [1, 0], few);
    expect(verdict).toEqual({ outcome: "unclear", sentence: expect.stringContaining("With 9 prompts") });
    expect(metrics[0].model.interval).toBeUndefined();
  });

  it("takes a lower error as better, and points out a right order on the wrong scale", async () => {
    const singles = range(30).map((index) => single(index, "same", index));
    expect((await judge((index) => index + 1, singles)).verdict.outcome).toBe("better");
    const { verdict, metrics, calibration } = await judge((index) => index + 100, singles);
    expect(verdict).toEqual({ outcome: "worse", sentence: expect.stringContaining("scale may be off") });
    // The variance of 0 to n - 1 is (n² - 1) / 12.
    expect(metrics[0].baseline.value).toBeCloseTo(899 / 12, 10);
    expect(metrics[1].baseline).toBeUndefined();
    expect(calibration.error).toBeCloseTo(100, 10);
  });
});

it("lists the worst mistakes first, over or under", async () => {
  const singles = range(4).map((index) => single(index, "text", 10));
  const { mistakes } = await judge((index) => [11, 3, 10, 15][index], singles);
  expect(mistakes.map(({ example, error }) => [example, error])).toEqual([
    [1, -7],
    [3, 5],
    [0, 1],
  ]);
});

it("counts every mistake, though it lists a hundred", async () => {
  const many = range(130).map((index) => pair(index, "a", "b"));
  const evaluation = await judge((index) => [index < 10 ? 1 : -1, 0], many);
  expect(describeMistakes(evaluation.mistakes.length, evaluation)).toBe("The worst 100 of 120 mistakes");
});

it.each([
  ["fine fine", "No probe found a shortcut"],
  ["unclear unclear", "No probe could be judged on these rows"],
  ["fine unclear", "1 of 2 probes could not be judged, and the rest found no shortcut"],
  ["concern unclear", "1 of 2 probes found a shortcut, and 1 could not be judged"],
])("sums up the probes that came out %s", (outcomes, sentence) => {
  expect(describeProbes(outcomes.split(" ").map((outcome) => ({ outcome })))).toBe(sentence);
});

it("counts rows that were not scored, by reason, and leaves them out", async () => {
  const rows = rowsOf(pairs.map(() => [1, 0]));
  for (const example of [2, 5]) rows[example] = { example, reason: `It takes ${example}00 tokens.` };
  rows[1] = { example: 1, reason: "No template." };
  const evaluation = await evaluateRows(pairs, rows);
  expect([evaluation.rows, evaluation.metrics[0].model.value]).toEqual([37, 1]);
  expect(evaluation.unscored).toEqual({
    count: 3,
    reasons: [
      { reason: "It takes 200 tokens.", count: 2, example: 2 },
      { reason: "No template.", count: 1, example: 1 },
    ],
  });
});

it("names what makes an evaluation impossible", async () => {
  await expect(evaluateRows([], [])).rejects.toThrow("no rows");
  await expect(judge(() => 1, [{ ...single(0, "a"), kind: "demonstration" }])).rejects.toThrow("no labels");
  await expect(judge(() => 1, [pairs[0], single(0, "a", 1)])).rejects.toThrow("mixes");
  await expect(evaluateRows(pairs, [{ example: 0, reason: "Too long." }])).rejects.toThrow(
    "could be scored. Too long.",
  );
});

it("can be stopped while it resamples", async () => {
  const controller = new AbortController();
  const job = { signal: controller.signal, onProgress: () => controller.abort(new Error("Stopped")) };
  await expect(bootstrap(range(1000), () => [0], { ...job, resamples: 1e6 })).rejects.toThrow("Stopped");
});

it("gives intervals that hold the true mean about 95 times in 100, when prompts' rows are alike", async () => {
  const random = seededRandom(7);
  const prompts = range(150).map((row) => row % 50);
  let covered = 0;
  for (const seed of range(300)) {
    const shared = range(50).map(() => random() - 0.5);
    const values = Float64Array.from(prompts, (prompt) => shared[prompt] + (random() - 0.5) / 4);
    const [{ interval }] = await bootstrap(prompts, (weights) => [weightedMean(values, weights)], {
      seed,
      resamples: 400,
    });
    covered += Number(interval[0] < 0 && interval[1] > 0) / 300;
  }
  expect(Math.abs(covered - 0.95)).toBeLessThan(0.04);
});

describe("properties", () => {
  const number = fc.oneof(
    fc.integer({ min: -2, max: 2 }),
    fc.float({ noNaN: true, noDefaultInfinity: true }),
  );
  const numbers = fc.array(number, { minLength: 1, maxLength: 40, size: "max" });

  it("any finite scores give a repeatable result without NaN, whose parts add up", async () => {
    const rows = fc.array(fc.tuple(fc.nat(20), fc.string(), number, number), {
      minLength: 1,
      maxLength: 25,
      size: "max",
    });
    const property = fc.asyncProperty(rows, fc.boolean(), async (rows, isPair) => {
      const examples = rows.map(([prompt, text, a]) =>
        isPair ? pair(prompt, text, "four") : single(prompt, text, a),
      );
      const scoresOf = (index) => rows[index].slice(isPair ? 2 : 3);
      const result = await judge(scoresOf, examples);
      expect(JSON.stringify(result)).not.toMatch(/[:,[]null|NaN|Infinity/);
      expect(await judge(scoresOf, examples)).toEqual(result);
      expect(sum(result.calibration.bins.map(({ count }) => count))).toBe(rows.length);
      if (!isPair) return;
      const { edges, counts } = result.margins;
      expect(sum(counts.filter((_, bin) => edges[bin] >= 0)) / rows.length).toBe(
        result.metrics[0].model.value,
      );
    });
    await fc.assert(property, { ...SEEDED, numRuns: 30 });
  });

  it("a histogram counts each value between its edges", () => {
    const tenths = fc.array(
      fc.integer({ min: -30, max: 30 }).map((value) => value / 10),
      { minLength: 1 },
    );
    const property = fc.property(fc.oneof(numbers, tenths), (values) => {
      const { edges, counts } = histogramOf(values);
      expect(sum(counts)).toBe(values.length);
      expect(counts).toEqual(
        counts.map(
          (_, bin) => values.filter((value) => value >= edges[bin] && value < edges[bin + 1]).length,
        ),
      );
    });
    fc.assert(property, SEEDED);
  });

  it("a higher score never has a lower place", () => {
    const property = fc.property(numbers, numbers, (scores, asked) => {
      const distribution = scoreDistribution(rowsOf(scores));
      const places = asked.sort((a, b) => a - b).map((score) => placeScore(distribution, score));
      expect([0, ...places, 1]).toEqual([0, ...places, 1].sort((a, b) => a - b));
    });
    fc.assert(property, SEEDED);
  });
});
