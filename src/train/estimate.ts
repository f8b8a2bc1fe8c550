// A run's memory and time, from its real plan and a few of its real batches, before any weight is loaded.
import type { Work } from "../gpu/dispatch.ts";
import type { Gpu } from "../gpu/gpu.ts";
import { quantizationOf } from "../hub/types.ts";
import { reserveWeight } from "../kernels/matrix.ts";
import type { Tuning } from "../kernels/tuner.ts";
import { outlineWeights } from "../model/base-model.ts";
import { forward } from "../model/network.ts";
import { initialAdapter } from "./initial-adapter.ts";
import { microBatchesOf } from "./learner.ts";
import { OBJECTIVES } from "./objectives/index.ts";
import type { PreparedRun } from "./prepare.ts";
import { batchesOf } from "./schedule.ts";
import { planSteps } from "./step-plan.ts";

const SAMPLED_STEPS = 6;
const DISPATCH_SECONDS = 50e-6;

export interface RunEstimate {
  bytes: number;
  seconds: number;
  fits: boolean;
  recompute: boolean;
}

export function estimateRun(
  run: PreparedRun,
  gpu: Pick<Gpu, "limits" | "memoryLimit">,
  tuning: Tuning,
): RunEstimate {
  const { config, settings, totalSteps } = run;
  const { limits, memoryLimit = Infinity } = gpu;
  const { weights, arena } = outlineWeights(config, limits, quantizationOf(settings.quantize));
  const { trains, targetFromReference } = OBJECTIVES[settings.objective];
  const { words } = weights.embeddings;
  const isTied = config.family === "bert" || config.tiedEmbeddings;
  const outputWeight =
    trains === "policy"
      ? isTied
        ? words
        : reserveWeight(arena, "LM head", words, limits.shardBytes)
      : undefined;
  const plan = planSteps(
    { config, tuning, limits, weights, outputWeight },
    initialAdapter(run),
    run,
    memoryLimit - arena.bytes,
  );
  const secondsOf = (work: Work): number =>
    [...work].reduce((sum, { cost }) => sum + DISPATCH_SECONDS + cost / tuning.flopsPerSecond, 0);

  const batchAt = batchesOf(run.train, settings);
  const steps = Math.min(SAMPLED_STEPS, totalSteps);
  const sampled = { rows: 0, training: 0, scoring: 0 };
  for (let step = 0; step < steps; step++) {
    for (const batch of microBatchesOf(plan, batchAt(step))) {
      sampled.rows += batch.rows;
      sampled.training += secondsOf(plan.accumulate(batch, step));
      sampled.scoring += secondsOf(forward({ ...plan.network, forest: batch.forest }));
    }
  }
  const referenceRows = Math.min(run.train.length, totalSteps * settings.batchSize) + run.validation.length;
  const scoredRows =
    Math.ceil(totalSteps / settings.evalSteps) * run.validation.length +
    (targetFromReference ? referenceRows : 0);
  const bytes = arena.bytes + plan.arena.bytes;
  return {
    bytes,
    seconds: (sampled.training / steps) * totalSteps + (sampled.scoring / sampled.rows) * scoredRows,
    fits: bytes <= memoryLimit && plan.arena.largestBytes <= limits.bindingBytes,
    recompute: plan.memory.recompute,
  };
}
