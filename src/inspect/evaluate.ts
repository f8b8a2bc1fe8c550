// How well scores agree with labels.
import type { Example } from "../core/example.ts";
import { histogramOf, meansAlongX, samplePoints } from "./bins.ts";
import { DEFAULT_SEED, FEWEST_PROMPTS, resamplesFor } from "./bootstrap.ts";
import { scoreDistribution } from "./distribution.ts";
import { arePairs, type Labelled, labelledRows, marginOf, type Pair, type Single } from "./labelled-rows.ts";
import { lengthEffect } from "./length-effect.ts";
import { correlations, mainContest, measure } from "./metrics.ts";
import type { Calibration, EvaluateOptions, Evaluation, Mistake, Point, RowScores } from "./types.ts";
import { verdictOf } from "./wording.ts";

const MOST_MISTAKES = 100;

type OfKind = Pick<
  Evaluation,
  "kind" | "ties" | "margins" | "scatter" | "calibration" | "mistakeCount" | "mistakes"
>;

function calibrationOf(points: Point[]): Calibration {
  const bins = meansAlongX(points);
  const gaps = bins.reduce((sum, { x, y, count }) => sum + count * Math.abs(x - y), 0);
  return { bins, error: gaps / points.length };
}

function worst<Row extends Labelled>(rows: Row[], errorOf: (row: Row) => number): Mistake[] {
  return [...rows]
    .sort((a, b) => Math.abs(errorOf(b)) - Math.abs(errorOf(a)))
    .slice(0, MOST_MISTAKES)
    .map((each) => ({ example: each.example, row: each.row, scores: each.scores, error: errorOf(each) }));
}

function describePairs(pairs: Pair[]): OfKind {
  const margins = pairs.map(marginOf);
  // A tie is a confidence of a half, which is exactly as often right.
  const confidences = margins.map((margin, index) => ({
    x: 1 / (1 + Math.exp(-Math.abs(margin))),
    y: (Math.sign(margin) + 1) / 2,
    example: pairs[index].example,
  }));
  const wrong = pairs.filter((pair) => marginOf(pair) <= 0);
  return {
    kind: "pair",
    ties: margins.filter((margin) => margin === 0).length,
    margins: histogramOf(margins, true),
    calibration: calibrationOf(confidences),
    mistakeCount: wrong.length,
    mistakes: worst(wrong, ({ scores }) => scores[1] - scores[0]),
  };
}

function describeSingles(singles: Single[], seed: number): OfKind {
  const points = singles.map(({ example, row, scores }) => ({ x: row.value, y: scores[0], example }));
  const wrong = singles.filter(({ row, scores }) => scores[0] !== row.value);
  return {
    kind: "scored",
    scatter: samplePoints(points, seed),
    calibration: calibrationOf(points.map(({ x, y, example }) => ({ x: y, y: x, example }))),
    mistakeCount: wrong.length,
    mistakes: worst(wrong, ({ row, scores }) => scores[0] - row.value),
  };
}

export async function evaluateRows(
  examples: readonly Example[],
  rows: readonly RowScores[],
  options: EvaluateOptions = {},
): Promise<Evaluation> {
  const { seed = DEFAULT_SEED, trainingMean } = options;
  const { labelled, unscored } = await labelledRows(examples, rows, options);
  const main = mainContest(labelled, trainingMean)(labelled);
  const others = arePairs(labelled) ? [] : correlations(labelled as Single[]);
  const metrics = await measure(labelled, [main, ...others], options);
  const prompts = new Set(labelled.map(({ prompt }) => prompt)).size;
  return {
    rows: labelled.length,
    prompts,
    unscored,
    resamples: prompts < FEWEST_PROMPTS ? 0 : resamplesFor(labelled.length),
    verdict: verdictOf(metrics, prompts),
    metrics,
    length: lengthEffect(labelled, seed),
    distribution: scoreDistribution(labelled)!,
    ...(arePairs(labelled) ? describePairs(labelled) : describeSingles(labelled as Single[], seed)),
  };
}
