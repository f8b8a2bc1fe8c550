// A row is one pair, or a group of rated responses with all the pairs that they make.
import type { PairExample } from "../../core/example.ts";
import { logisticLoss, mean } from "../../core/statistics.ts";
import { longerWins } from "../../data/baseline.ts";
import { LARGEST_GROUP } from "../../data/pairing.ts";
import { packPairs, type PairTarget } from "../../ops/training.ts";
import type { Row } from "./objective.ts";
import { rowObjective } from "./rows.ts";

/** The pairs of each row, with their sequences counted through all the rows. */
export function pairsOf(rows: readonly Row[]): (PairTarget & { pair?: PairExample })[][] {
  let next = 0;
  return rows.map(({ example, sequences, target, comparisons }) => {
    const first = next;
    next += sequences.length;
    return (comparisons ?? [{ chosen: 0, rejected: 1, pair: example as PairExample | undefined }]).map(
      ({ chosen, rejected, pair }) => ({
        chosen: first + chosen,
        rejected: first + rejected,
        margin: pair?.isTie ? 0 : target,
        share: pair?.share ?? 1,
        pair,
      }),
    );
  });
}

export const pairwise = rowObjective({
  trains: "reward",
  kind: "pair",
  needs: "compared responses, such as {prompt, chosen, rejected}",
  targetOf: (example, settings) => (example.kind === "pair" ? example.margin : undefined) ?? settings.margin,
  divisorOf: (rows) => rows.reduce((sum, { comparisons }) => sum + (comparisons?.length ?? 1), 0),
  packTargets: (rows) => packPairs(pairsOf(rows)),
  // In a full group there are (LARGEST_GROUP − 1) / 2 pairs for each sequence, and a pair takes four floats.
  targetsPerSequence: 2 * LARGEST_GROUP,
  loss: (args, { centering }) => ({ op: "rowLoss", kind: "pairwise", ...args, centering }),
  evaluate(scores, { validation, settings }) {
    const pairs = pairsOf(validation).flat();
    const losses = pairs.map(
      ({ chosen, rejected, margin, share }) =>
        logisticLoss(scores[chosen] - scores[rejected] - margin, share) +
        settings.centering * (scores[chosen] + scores[rejected]) ** 2,
    );
    const decided = pairs.filter(({ pair }) => !pair?.isTie);
    const longer = longerWins(decided.flatMap(({ pair }) => pair ?? [])) ?? NaN;
    return {
      eval_rows: decided.length,
      eval_loss: mean(losses),
      eval_accuracy: mean(decided.map(({ chosen, rejected }) => Number(scores[chosen] > scores[rejected]))),
      eval_baseline_accuracy: Math.max(longer, 1 - longer),
      eval_baseline_longer: longer,
    };
  },
});
