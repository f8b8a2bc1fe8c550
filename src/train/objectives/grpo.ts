// GRPO: a response is as good as it is better than the others to its prompt, in every one of its tokens.
import { pieces } from "../../core/pieces.ts";
import { mean, sampleVariance } from "../../core/statistics.ts";
import { rolloutObjective } from "./rollouts.ts";

/** Keeps a group of equal rewards at no advantage. */
const SPREAD_FLOOR = 1e-4;

export const grpo = rolloutObjective({
  beta: 0.04,
  advantagesOf: (responses, { groupSize }) =>
    pieces(responses.length, groupSize).flatMap(({ first, count }) => {
      const group = responses.slice(first, first + count);
      const rewards = group.map(({ reward }) => reward);
      const [centre, spread] = [mean(rewards), Math.sqrt(sampleVariance(rewards)) + SPREAD_FLOOR];
      return group.map(({ reward, referenceLogProbs }) => ({
        advantages: referenceLogProbs.map(() => (reward - centre) / spread),
      }));
    }),
});
