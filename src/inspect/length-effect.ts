// Whether the reward follows length, and whether the labels give it reason to.
import { responsesOf } from "../core/example.ts";
import { formatFixed, formatShare } from "../core/format.ts";
import { replyLength } from "../core/length.ts";
import { finiteOrAbsent, mean, spearman } from "../core/statistics.ts";
import { lengthLead } from "../data/baseline.ts";
import { meansAlongX, samplePoints } from "./bins.ts";
import { arePairs, marginOf, type Labelled, type Pair, type Single } from "./labelled-rows.ts";
import type { LengthEffect } from "./types.ts";

function preference(pairs: Pair[]): Pick<LengthEffect, "prefersLonger" | "sentence"> {
  const unequal = pairs.filter(({ row }) => lengthLead(row) !== 0);
  if (unequal.length === 0) return { sentence: "In every pair the two responses are equally long." };
  const share = (leadOf: (pair: Pair) => number): number =>
    mean(unequal.map((pair) => (Math.sign(leadOf(pair)) * Math.sign(lengthLead(pair.row)!) + 1) / 2));
  const [model, labels] = [share(marginOf), share(() => 1)];
  return {
    prefersLonger: { model, labels },
    sentence: `Where lengths differ, the model prefers the longer response in ${formatShare(model)} of pairs, and the labels in ${formatShare(labels)}.`,
  };
}

function correlation(
  singles: Single[],
  ofScores?: number,
): Pick<LengthEffect, "labelCorrelation" | "sentence"> {
  const labelCorrelation = finiteOrAbsent(
    spearman(
      singles.map(({ row }) => replyLength(row.response)),
      singles.map(({ row }) => row.value),
    ),
  );
  if (ofScores === undefined)
    return {
      labelCorrelation,
      sentence: "The scores or the lengths are all equal, so they cannot be compared.",
    };
  const ofLabels =
    labelCorrelation === undefined ? "" : `, and with the labels ${formatFixed(labelCorrelation, 2)}`;
  return {
    labelCorrelation,
    sentence: `Length's rank correlation with the scores is ${formatFixed(ofScores, 2)}${ofLabels}.`,
  };
}

export function lengthEffect(rows: Labelled[], seed: number): LengthEffect {
  const points = rows.flatMap(({ example, row, scores }) =>
    responsesOf(row).map((response, index) => ({ x: replyLength(response), y: scores[index], example })),
  );
  const scoreCorrelation = finiteOrAbsent(
    spearman(
      points.map(({ x }) => x),
      points.map(({ y }) => y),
    ),
  );
  return {
    points: samplePoints(points, seed),
    bins: meansAlongX(points),
    scoreCorrelation,
    ...(arePairs(rows) ? preference(rows) : correlation(rows as Single[], scoreCorrelation)),
  };
}
