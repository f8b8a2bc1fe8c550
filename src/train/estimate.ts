// A run's memory and time, from its real plan and a few of its real batches, before any weight is loaded.
import type { Backend } from "../backends/backend.ts";
import { quantizationOf } from "../hub/types.ts";
import { weightShapes } from "../model/base-model.ts";
import { generationBytes } from "../model/generation-plan.ts";
import { Parameters } from "../model/parameters.ts";
import { Arena } from "../ops/arena.ts";
import { reserveWeight } from "../ops/matrix.ts";
import { rolloutSeconds, rowSeconds } from "./estimate-time.ts";
import { initialAdapter } from "./initial-adapter.ts";
import { generationSize } from "./memory-needs.ts";
import { isRolloutObjective, OBJECTIVES } from "./objectives/index.ts";
import type { PreparedRun } from "./prepare.ts";
import { planSteps } from "./step-plan.ts";

export interface RunEstimate {
  /** Without a reward model's own weights and workspace. */
  bytes: number;
  seconds: number;
  /** GRPO and PPO: `seconds` is for samples that all reach the token limit. */
  isUpperBound: boolean;
  fits: boolean;
  recompute: boolean;
}

export function estimateRun(
  run: PreparedRun,
  backend: Pick<Backend, "limits" | "memoryLimit" | "secondsFor">,
): RunEstimate {
  const { config, settings } = run;
  const { limits, memoryLimit = Infinity } = backend;
  const { weights, arena } = weightShapes(config, limits, quantizationOf(settings.quantize));
  const objective = OBJECTIVES[settings.objective];
  const { words } = weights.embeddings;
  const isTied = config.family === "bert" || config.tiedEmbeddings;
  const outputWeight =
    objective.trains === "policy"
      ? isTied
        ? words
        : reserveWeight(arena, "LM head", words, limits.shardBytes)
      : undefined;
  const model = { config, limits, weights, outputWeight };
  const hasRollouts = isRolloutObjective(objective);
  const adapter = initialAdapter(run);
  const parameters = new Parameters(new Arena(), config, adapter, limits.shardBytes);
  const besidePlan =
    arena.bytes + (hasRollouts ? generationBytes(model, generationSize(run), parameters) : 0);
  const plan = planSteps(model, adapter, run, memoryLimit - besidePlan);
  const bytes = besidePlan + plan.arena.bytes;
  return {
    bytes,
    seconds: hasRollouts ? rolloutSeconds(backend, run, plan) : rowSeconds(backend, run, plan),
    isUpperBound: hasRollouts,
    fits: bytes <= memoryLimit && plan.arena.largestBytes <= limits.bufferBytes,
    recompute: plan.memory.recompute,
  };
}
