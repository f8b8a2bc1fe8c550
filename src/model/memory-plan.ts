// How many tokens a micro-batch may hold, and whether layers are recomputed, for the memory at hand.
import type { ModelConfig } from "../architectures/types.ts";
import { DEFAULT_LIMITS, type Limits } from "../backends/backend.ts";
import type { Quantization } from "../hub/types.ts";
import type { Arena } from "../ops/arena.ts";
import { weightShapes } from "./base-model.ts";
import type { ForestSize } from "./forest.ts";
import type { Capacity } from "./micro-batches.ts";

/** For passes that keep no activations, and so take little memory on any device. */
export const PREFERRED_TOKENS = DEFAULT_LIMITS.batchTokens;
export const MOST_SEQUENCES = 256;
/** Below this, small matmuls lose more than recomputing costs. */
const FEWEST_TOKENS_WORTH_KEEPING = 512;
/** WebGPU does not tell how much memory there is, and Windows pages rather than refuse. So ask for little. */
const MODEST_BYTES = 2 ** 30;

export interface MemoryPlan extends Capacity {
  recompute: boolean;
}

export interface MemoryNeeds {
  /** The tokens of the longest row, which cannot be cut, and the most that a whole batch could hold. */
  longestRow: number;
  wholeBatch: number;
  sequences: number;
  tokenBudget: number;
  recompute: "auto" | "always" | "never";
}

export function weightBytes(config: ModelConfig, quantize?: Quantization): number {
  return weightShapes(config, DEFAULT_LIMITS, quantize).arena.bytes;
}

/** The largest forest that a capacity admits, for tracing. */
export function fullForest({ tokens, sequences }: Capacity, hasTargets = false): ForestSize {
  const read = hasTargets
    ? { readouts: tokens, targets: tokens * sequences }
    : { readouts: Math.min(tokens, sequences) };
  return { tokens, sequences, visiblePairs: tokens, readoutPairs: tokens, ...read };
}

/** From the quickest plan to the smallest. */
function candidatePlans({
  longestRow,
  wholeBatch,
  sequences,
  tokenBudget,
  recompute,
}: MemoryNeeds): MemoryPlan[] {
  const budgets = [Math.max(longestRow, Math.min(wholeBatch, tokenBudget))];
  while (budgets[budgets.length - 1] > longestRow)
    budgets.push(Math.max(longestRow, budgets[budgets.length - 1] >> 1));
  const kept = budgets.map((tokens) => ({ tokens, sequences, recompute: false }));
  const recomputed = budgets.map((tokens) => ({ tokens, sequences, recompute: true }));
  if (recompute !== "auto") return recompute === "always" ? recomputed : kept;
  return [
    ...kept.filter(({ tokens }, index) => index === 0 || tokens >= FEWEST_TOKENS_WORTH_KEEPING),
    ...recomputed,
  ];
}

/** Lays out the plans in turn, and gives the first that fits, or else the smallest. */
export function choosePlan<T extends { arena: Arena }>(
  needs: MemoryNeeds,
  device: { limits: Limits; freeBytes: number },
  layOut: (plan: MemoryPlan) => T,
): T {
  const allowance = Number.isFinite(device.freeBytes) ? device.freeBytes : MODEST_BYTES;
  const plans = candidatePlans(needs);
  for (const plan of plans.slice(0, -1)) {
    const laidOut = layOut(plan);
    if (laidOut.arena.bytes <= allowance && laidOut.arena.largestBytes <= device.limits.bufferBytes)
      return laidOut;
  }
  return layOut(plans[plans.length - 1]);
}
