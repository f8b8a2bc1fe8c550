// Sotopia-RL's settings for each stage of training a policy.
import type { SettingsInput } from "./settings.ts";

const label = "Sotopia-RL";
/** Its GRPO and PPO go on from the SFT adapter, whose shape then applies. */
const SHAPE = { loraR: 8, loraAlpha: 64, targetModules: ["q_proj", "v_proj"], maxLength: 4096 };

export const POLICY_PRESETS = {
  "sotopia-sft": {
    label,
    settings: { ...SHAPE, objective: "sft", loraDropout: 0.05, learningRate: 1e-4, batchSize: 80 },
  },
  "sotopia-grpo": {
    label,
    settings: {
      ...SHAPE,
      objective: "grpo",
      learningRate: 5e-6,
      batchSize: 12,
      groupSize: 16,
      beta: 0.04,
      maxNewTokens: 256,
    },
  },
  "sotopia-ppo": {
    label,
    settings: {
      ...SHAPE,
      objective: "ppo",
      learningRate: 1e-5,
      gamma: 0.99,
      gaeLambda: 0.95,
      passes: 2,
      maxNewTokens: 128,
      missingEosPenalty: 1,
    },
  },
} satisfies Record<string, { label: string; settings: SettingsInput }>;
