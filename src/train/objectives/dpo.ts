// DPO is the pairwise loss on β · log-probability, with the reference's lead as each pair's margin.
import { rowObjective } from "./rows.ts";
import { pairwise } from "./pairwise.ts";

const BETA = 0.1;

export const dpo = rowObjective({
  trains: "policy",
  kind: "pair",
  needs: pairwise.needs,
  beta: BETA,
  packTargets: pairwise.packTargets,
  targetsPerSequence: pairwise.targetsPerSequence,
  targetFromReference: ([chosen, rejected], { beta = BETA }) => beta * (chosen - rejected),
  loss: (args, { beta = BETA }) => ({ op: "rowLoss", kind: "pairwise", ...args, scoreScale: beta }),
  evaluate(scores, { validation, settings, train }) {
    const { beta = BETA } = settings;
    const gains = validation.flatMap(({ target }, row) => [
      beta * (scores[2 * row] - scores[2 * row + 1]) - target,
      0,
    ]);
    const rows = validation.map((row) => ({ ...row, target: 0 }));
    return pairwise.evaluate(gains, { validation: rows, train, settings: { ...settings, centering: 0 } });
  },
});
