// Expected values are from scripts/inspect_fixtures/make_fixtures.py.
import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { placeScore } from "../../src/inspect/distribution.ts";
import { evaluateRows } from "../../src/inspect/evaluate.ts";
import { labelledRows } from "../../src/inspect/labelled-rows.ts";
import { correlations, mainContest } from "../../src/inspect/metrics.ts";
import { pair, rowsOf, single } from "./helpers.ts";

const cases = JSON.parse(readFileSync(new URL("../fixtures/inspect/scipy.json", import.meta.url), "utf8"));
const text = (length) => "x".repeat(length);
const examples = {
  scored: cases.scored.prompts.map((prompt, row) =>
    single(prompt, text(cases.scored.lengths[row]), cases.scored.labels[row]),
  ),
  pair: cases.pair.prompts.map((prompt, row) => pair(prompt, ...cases.pair.lengths[row].map(text))),
};
const evaluated = (kind, rows = examples[kind]) =>
  evaluateRows(rows, rowsOf(cases[kind].scores), { trainingMean: cases[kind].trainingMean });
const estimatesOf = ({ metrics }) =>
  metrics.flatMap(({ model, baseline, difference }) => [model, baseline, difference]);
const closeTo = (values) => values.map((value) => expect.closeTo(value, 12));

/** The furthest that an interval's end is from SciPy's, in widths of SciPy's interval. */
function worstGap(evaluation, intervals) {
  const gaps = estimatesOf(evaluation).flatMap(({ interval }, index) => {
    const [low, high] = intervals[index];
    return [interval[0] - low, interval[1] - high].map((gap) => Math.abs(gap) / (high - low));
  });
  return Math.max(...gaps);
}

describe.each(["scored", "pair"])("%s rows", (kind) => {
  const expected = cases[kind];

  it("have SciPy's metrics, baselines and differences", async () => {
    expect(estimatesOf(await evaluated(kind)).map(({ value }) => value)).toEqual(closeTo(expected.values));
  });

  it("have SciPy's statistics on a resample given as weights", async () => {
    const { labelled } = await labelledRows(examples[kind], rowsOf(expected.scores));
    const contests = [
      mainContest(labelled, { trainingMean: expected.trainingMean })(labelled),
      ...(kind === "scored" ? correlations(labelled) : []),
    ];
    const values = contests.map(({ measure }) => measure(Float64Array.from(expected.weights)));
    expect(values.flatMap(([model, baseline]) => [model, baseline, model - baseline])).toEqual(
      closeTo(expected.weightedValues),
    );
  });

  // Over 2,000 resamples against 10,000, an end's standard error is 1.7% of the width. This allows four.
  it("have SciPy's intervals by prompt, which those by row are not", async () => {
    expect(worstGap(await evaluated(kind), expected.intervals)).toBeLessThan(0.068);
    const apart = examples[kind].map((example, row) => ({ ...example, prompt: single(row).prompt }));
    expect(worstGap(await evaluated(kind, apart), expected.intervals)).toBeGreaterThan(0.1);
  });
});

it("has NumPy's percentiles, and places a score within a point of SciPy", async () => {
  const { distribution, length } = await evaluated("scored");
  expect(distribution.percentiles).toEqual(closeTo(cases.scored.percentiles));
  for (const [score, place] of cases.scored.places)
    expect(Math.abs(placeScore(distribution, score) - place)).toBeLessThan(0.01);
  expect(length.scoreCorrelation).toBeCloseTo(cases.scored.lengthCorrelation, 12);
});

it("counts ties, and takes confidence as the logistic of the margin", async () => {
  const { ties, rows, calibration } = await evaluated("pair");
  expect(ties).toBe(cases.pair.ties);
  const total = calibration.bins.reduce((sum, { x, count }) => sum + x * count, 0);
  expect(total / rows).toBeCloseTo(cases.pair.meanConfidence, 12);
});
