import type { Row } from "./objective.ts";
import { rowObjective } from "./rows.ts";

export function targetTokens(rows: readonly Row[]): number {
  return rows
    .flatMap((row) => row.sequences)
    .reduce((sum, { ids, firstTarget = 0 }) => sum + ids.length - firstTarget, 0);
}

export const sft = rowObjective({
  trains: "policy",
  kind: "demonstration",
  needs: "demonstrations, such as {input, output}",
  divisorOf: targetTokens,
  loss: (args) => ({ op: "rowLoss", kind: "likelihood", ...args }),
  evaluate(scores, { validation }) {
    const loss = -scores.reduce((sum, score) => sum + score, 0) / targetTokens(validation);
    return { eval_loss: loss, eval_perplexity: Math.exp(loss) };
  },
});
