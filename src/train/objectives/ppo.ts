// PPO: each token pays for leaving the reference, and the last earns the score. A value model says what was to be
// expected, and generalised advantage estimation (GAE) shares each TD error out among the tokens.
import { mean, sampleVariance } from "../../core/statistics.ts";
import type { AdvantageEstimator, Advantages, MeasuredResponse } from "../rollout-batch.ts";
import { rolloutObjective } from "./rollouts.ts";

const VARIANCE_FLOOR = 1e-8;

function estimateAdvantages(
  { reward, truncated, logProbs, referenceLogProbs, values }: MeasuredResponse,
  { beta, gamma, gaeLambda, missingEosPenalty }: Parameters<AdvantageEstimator>[1],
): Advantages {
  const rewards = logProbs.map((logProb, at) => -beta * (logProb - referenceLogProbs[at]));
  rewards[rewards.length - 1] += reward - (truncated ? missingEosPenalty : 0);
  const advantages = rewards.map(() => 0);
  for (let at = rewards.length - 1; at >= 0; at--) {
    const tdError = rewards[at] + gamma * (values[at + 1] ?? 0) - values[at];
    advantages[at] = tdError + gamma * gaeLambda * (advantages[at + 1] ?? 0);
  }
  return { advantages, valueTargets: advantages.map((advantage, at) => advantage + values[at]) };
}

export const ppo = rolloutObjective({
  beta: 0.05,
  hasValueModel: true,
  advantagesOf(responses, settings) {
    const estimates = responses.map((response) => estimateAdvantages(response, settings));
    const all = estimates.flatMap(({ advantages }) => advantages);
    const [centre, spread] = [mean(all), Math.sqrt(sampleVariance(all) + VARIANCE_FLOOR)];
    return estimates.map((estimate) => ({
      ...estimate,
      advantages: estimate.advantages.map((advantage) => (advantage - centre) / spread),
    }));
  },
});
