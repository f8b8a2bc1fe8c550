import common from "../../shaders/common/token-loss.wgsl?raw";
import policySource from "../../shaders/loss-policy.wgsl?raw";
import valueSource from "../../shaders/loss-value.wgsl?raw";
import type { DeviceBuffer } from "../gpu/arena.ts";
import type { Dispatch } from "../gpu/dispatch.ts";
import { defineShader, FLOAT_COST, groupsFor } from "./shader.ts";

const SHADERS = {
  policy: defineShader("loss-policy", common, policySource)({}),
  value: defineShader("loss-value", common, valueSource)({}),
};

/** The floats of the shaders' `Sampled` and `Sums`, in order. */
export const SAMPLED_FIELDS = ["logProb", "referenceLogProb", "advantage", "value", "valueTarget"] as const;
export const SUM_FIELDS = ["policyLoss", "kl", "clipped", "entropy", "valueLoss"] as const;

export type SampledToken = Record<(typeof SAMPLED_FIELDS)[number], number>;
export type TokenMeans = Record<(typeof SUM_FIELDS)[number], number>;

export interface TokenLossArguments {
  picks: number;
  /** The sampled tokens of the whole step. */
  divisor: number;
  clipRange: number;
  /** The KL term's, or the value loss's. */
  coefficient: number;
  isOnPolicy?: boolean;
  buffers: Record<"targetStarts" | "sampled" | "scores" | "dScores" | "sums", DeviceBuffer> & {
    entropies?: DeviceBuffer;
  };
}

export function tokenLoss(kind: keyof typeof SHADERS, args: TokenLossArguments): Dispatch {
  const { picks, clipRange, coefficient, isOnPolicy = false, buffers } = args;
  return {
    shader: SHADERS[kind],
    buffers,
    params: { picks, weight: 1 / args.divisor, clipRange, coefficient, isOnPolicy },
    groups: groupsFor(picks),
    cost: 24 * FLOAT_COST * picks,
  };
}

/** Adds up what the picks left in `sums`. */
export function tokenMeans(sums: Float32Array): TokenMeans {
  const means = { policyLoss: 0, kl: 0, clipped: 0, entropy: 0, valueLoss: 0 };
  sums.forEach((value, at) => (means[SUM_FIELDS[at % SUM_FIELDS.length]] += value));
  return means;
}
