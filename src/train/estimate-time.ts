// How long a run will take: the cost of its own ops, at the speed that the back end measured.
import type { Backend } from "../backends/backend.ts";
import { mean } from "../inspect/statistics.ts";
import { decodeStep } from "../model/decoding.ts";
import { cachesFrozenLayers } from "../model/frozen-layers.ts";
import { capacityFor } from "../model/generation-plan.ts";
import { forward, forwardFrozen } from "../model/network.ts";
import { Workspace } from "../model/workspace.ts";
import { Arena } from "../ops/arena.ts";
import { microBatchesOf } from "./learner.ts";
import { generationSize } from "./memory-needs.ts";
import { isRolloutObjective, OBJECTIVES } from "./objectives/index.ts";
import type { Row } from "./objectives/objective.ts";
import type { PreparedRun } from "./prepare.ts";
import { runBatches, validationSampling } from "./schedule.ts";
import type { StepPlan } from "./step-plan.ts";

const SAMPLED_STEPS = 6;

type Device = Pick<Backend, "secondsFor">;

function sampledBatches(run: PreparedRun): Row[][] {
  const batchAt = runBatches(run);
  return Array.from({ length: Math.min(SAMPLED_STEPS, run.totalSteps) }, (_, step) => batchAt(step));
}

/** What the first step learns from. In GRPO and PPO, these stand in for samples that reach the token limit. */
export function firstStepRows(run: PreparedRun): Row[] {
  const { objective, groupSize, maxNewTokens } = run.settings;
  const rows = runBatches(run)(0);
  if (!isRolloutObjective(OBJECTIVES[objective])) return rows;
  return rows.flatMap((row) =>
    Array.from({ length: groupSize }, (_, sample): Row => {
      const [{ ids }] = row.sequences;
      const written = Uint32Array.from([...ids, ...Array<number>(maxNewTokens).fill(sample)]);
      return { ...row, sequences: [{ ids: written, firstTarget: ids.length }] };
    }),
  );
}

/** The seconds that a row takes on average, to learn from and to score. */
function rowCosts(
  device: Device,
  plan: StepPlan,
  batches: Row[][],
  skipsFrozen = false,
): Record<"learning" | "scoring", number> {
  const costs = { learning: 0, scoring: 0 };
  const rows = batches.flat().length;
  for (const batch of batches.flatMap((each) => microBatchesOf(plan, each))) {
    costs.learning += device.secondsFor(plan.accumulate({ ...batch, skipsFrozen }, 1)) / rows;
    costs.scoring +=
      device.secondsFor(forward({ ...plan.network, forest: batch.forest, skipsFrozen })) / rows;
  }
  return costs;
}

function trainedRows({ train, totalSteps, settings: { batchSize } }: PreparedRun): number {
  const steps = Math.ceil(train.length / batchSize);
  return Math.floor(totalSteps / steps) * train.length + (totalSteps % steps) * batchSize;
}

export function rowSeconds(device: Device, run: PreparedRun, plan: StepPlan): number {
  const { config, train, validation, settings, totalSteps } = run;
  const batches = sampledBatches(run);
  const all = train.concat(validation).map(({ sequences }) => sequences);
  const isCached = cachesFrozenLayers(config, plan.network.parameters.lowestLayer, all);
  const { learning, scoring } = rowCosts(device, plan, batches, isCached);
  const frozenCost = (row: Row): number =>
    device.secondsFor(forwardFrozen({ ...plan.network, forest: microBatchesOf(plan, [row])[0].forest }));
  const onceForEachRow =
    (isCached ? mean(batches.flat().map(frozenCost)) : 0) +
    (OBJECTIVES[settings.objective].targetFromReference ? scoring : 0);
  return (
    learning * trainedRows(run) +
    scoring * Math.ceil(totalSteps / settings.evalSteps) * validation.length +
    onceForEachRow * (Math.min(train.length, trainedRows(run)) + validation.length)
  );
}

function writingSeconds(device: Device, run: PreparedRun, plan: StepPlan): number {
  const { network } = plan;
  const size = generationSize(run);
  const capacity = capacityFor(network, size);
  const workspace = new Workspace(new Arena());
  const decoding = {
    ...network,
    perToken: undefined,
    outputWeight: network.outputWeight!,
    workspace,
    capacity,
  };
  const { rows } = capacity;
  const draw = {
    rows,
    step: size.maxNewTokens / 2,
    firstOutput: 0,
    sentinel: 0,
    temperature: 1,
    topP: 1,
    topK: 0,
  };
  const work = workspace.trace(() => decodeStep(decoding, rows * size.longestPrompt, draw));
  return (size.maxNewTokens * device.secondsFor(work)) / rows;
}

/** For samples that all reach the token limit, and a reward model that costs what the policy does. */
export function rolloutSeconds(device: Device, run: PreparedRun, plan: StepPlan): number {
  const { groupSize, passes, evalSteps } = run.settings;
  const { learning, scoring } = rowCosts(device, plan, [firstStepRows(run)]);
  const sampling = writingSeconds(device, run, plan) + scoring;
  const measurements = plan.value ? 3 : passes > 1 ? 2 : 1;
  const { prompts, samplesEach } = validationSampling(run.validation.length);
  return (
    (sampling + measurements * scoring + passes * learning) * trainedRows(run) * groupSize +
    sampling * (1 + Math.ceil(run.totalSteps / evalSteps)) * prompts * samplesEach
  );
}
