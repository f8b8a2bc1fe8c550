import { logisticLoss, mean } from "../../core/statistics.ts";
import { longerWins } from "../../data/baseline.ts";
import { rowObjective } from "./rows.ts";

export const pairwise = rowObjective({
  trains: "reward",
  kind: "pair",
  needs: "compared responses, such as {prompt, chosen, rejected}",
  targetOf: (example, settings) => (example.kind === "pair" ? example.margin : undefined) ?? settings.margin,
  loss: (args, { centering }) => ({ op: "rowLoss", kind: "pairwise", ...args, centering }),
  evaluate(scores, { validation, settings }) {
    const pairs = validation.map(({ target }, row) => ({
      chosen: scores[2 * row],
      rejected: scores[2 * row + 1],
      margin: target,
    }));
    const losses = pairs.map(
      ({ chosen, rejected, margin }) =>
        logisticLoss(chosen - rejected - margin, 1) + settings.centering * (chosen + rejected) ** 2,
    );
    return {
      eval_loss: mean(losses),
      eval_accuracy: mean(pairs.map(({ chosen, rejected }) => Number(chosen > rejected))),
      eval_baseline_accuracy: longerWins(validation.map(({ example }) => example)) ?? NaN,
    };
  },
});
