// A data set's scores in brief, so that a new score can be placed among them.
import { quantileSorted } from "d3-array";
import { mean, standardDeviation } from "../core/statistics.ts";
import { histogramOf } from "./bins.ts";
import type { Distribution, RowScores } from "./types.ts";

export function scoreDistribution(rows: readonly RowScores[]): Distribution | undefined {
  const scores = rows.flatMap((row) => row.scores ?? []);
  if (scores.length === 0) return undefined;
  const sorted = [...Float64Array.from(scores).sort()];
  return {
    count: scores.length,
    mean: mean(scores),
    deviation: standardDeviation(scores),
    percentiles: Array.from({ length: 101 }, (_, percent) => quantileSorted(sorted, percent / 100)!),
    histogram: histogramOf(scores),
  };
}

/** The share of scores below this one, with equal scores counting half. Read off the percentiles. */
export function placeScore({ percentiles }: Distribution, score: number): number {
  const last = percentiles.length - 1;
  const below = percentiles.filter((value) => value < score).length;
  const equal = percentiles.filter((value) => value === score).length;
  if (equal > 0) return (below + (equal - 1) / 2) / last;
  if (below === 0 || below > last) return Math.sign(below);
  const [low, high] = percentiles.slice(below - 1);
  return (below - 1 + (score - low) / (high - low)) / last;
}
