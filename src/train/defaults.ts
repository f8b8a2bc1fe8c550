// What suits a small model does not suit a large one. docs/training.md has the measurements.
import type { ModelConfig } from "../architectures/types.ts";
import { layerParameters } from "../hub/projections.ts";
import type { ObjectiveName } from "./objectives/index.ts";

export interface RecommendedSettings {
  epochs: number;
  /** More epochs are added to reach this. */
  fewestSteps: number;
  batchSize: number;
  groupSize: number;
  passes: number;
  learningRate: number;
  targetModules: string[];
}

const DECODER_RATES = [
  { upToParameters: 5e6, learningRate: 1e-2 },
  { upToParameters: 2e8, learningRate: 2e-3 },
  { upToParameters: 2e9, learningRate: 3e-4 },
];
const LARGE_DECODER_RATE = 1e-4;

/** A policy must stay close to what it was, which a fresh score head need not. */
const POLICY_RATE_FACTORS: Partial<Record<ObjectiveName, number>> = {
  sft: 0.5,
  dpo: 0.2,
  grpo: 0.2,
  ppo: 0.2,
};

const USUAL = { epochs: 1, fewestSteps: 1, batchSize: 8, groupSize: 1, passes: 1 };
/** Every step has new samples, so even a few prompts are worth many steps. */
const ROLLOUTS: Partial<Record<ObjectiveName, Partial<RecommendedSettings>>> = {
  grpo: { fewestSteps: 30, groupSize: 8 },
  ppo: { fewestSteps: 30, groupSize: 4, passes: 2 },
};

export function recommendedSettings(
  config: ModelConfig,
  objective: ObjectiveName = "pairwise",
): RecommendedSettings {
  const parameters = layerParameters(config);
  if (!config.causal) {
    return {
      ...USUAL,
      epochs: 2,
      learningRate: parameters < 3e7 ? 2e-3 : 5e-4,
      targetModules: config.targets.usual,
    };
  }
  const tier = DECODER_RATES.find(({ upToParameters }) => parameters <= upToParameters);
  return {
    ...USUAL,
    ...ROLLOUTS[objective],
    learningRate: Number(
      ((tier?.learningRate ?? LARGE_DECODER_RATE) * (POLICY_RATE_FACTORS[objective] ?? 1)).toPrecision(3),
    ),
    targetModules: objective in POLICY_RATE_FACTORS ? ["all-linear"] : config.targets.usual,
  };
}
