// How long a run will take: the cost of its own ops, at the speed that the back end measured.
import { mean } from "../core/statistics.ts";
import { decodeStep } from "../model/decoding.ts";
import { cachesFrozenLayers } from "../model/frozen-layers.ts";
import { capacityFor } from "../model/generation-plan.ts";
import { forward, forwardFrozen } from "../model/network.ts";
import { Workspace } from "../model/workspace.ts";
import { Arena } from "../ops/arena.ts";
import { generationSize } from "./memory-needs.ts";
import type { Row } from "./objectives/objective.ts";
import type { PreparedRun } from "./prepare.ts";
import { runBatches, validationSampling } from "./schedule.ts";
import type { TrainStep } from "./train-step.ts";

const SAMPLED_STEPS = 6;

function sampledBatches(run: PreparedRun): Row[][] {
  const batchAt = runBatches(run);
  return Array.from({ length: Math.min(SAMPLED_STEPS, run.totalSteps) }, (_, step) => batchAt(step));
}

/** Stand-ins for the first step's samples, each as long as the token limit allows. */
function longestRollouts(run: PreparedRun): Row[] {
  const { groupSize, maxNewTokens } = run.settings;
  const rows = runBatches(run)(0);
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
  step: TrainStep,
  batches: Row[][],
  skipsFrozen = false,
): Record<"learning" | "scoring", number> {
  const { network } = step;
  const costs = { learning: 0, scoring: 0 };
  const rows = batches.flat().length;
  for (const batch of batches.flatMap((each) => step.microBatches(each))) {
    costs.learning += network.backend.secondsFor(step.ops({ ...batch, skipsFrozen })) / rows;
    costs.scoring +=
      network.backend.secondsFor(forward({ ...network, forest: batch.forest, skipsFrozen })) / rows;
  }
  return costs;
}

function trainedRows({ train, totalSteps, settings: { batchSize } }: PreparedRun): number {
  const steps = Math.ceil(train.length / batchSize);
  return Math.floor(totalSteps / steps) * train.length + (totalSteps % steps) * batchSize;
}

export function rowSeconds(step: TrainStep): number {
  const { run, network } = step;
  const { config, train, validation, settings, totalSteps } = run;
  const batches = sampledBatches(run);
  const all = train.concat(validation).map(({ sequences }) => sequences);
  const isCached = cachesFrozenLayers(config, network.parameters.lowestLayer, all);
  const { learning, scoring } = rowCosts(step, batches, isCached);
  const frozenCost = (row: Row): number =>
    network.backend.secondsFor(forwardFrozen({ ...network, forest: step.microBatches([row])[0].forest }));
  const onceForEachRow =
    (isCached ? mean(batches.flat().map(frozenCost)) : 0) +
    (step.objective.targetFromReference ? scoring : 0);
  return (
    learning * trainedRows(run) +
    scoring * Math.ceil(totalSteps / settings.evalSteps) * validation.length +
    onceForEachRow * (Math.min(train.length, trainedRows(run)) + validation.length)
  );
}

function writingSeconds(step: TrainStep): number {
  const { run, network } = step;
  const size = generationSize(run);
  const capacity = capacityFor(network, size);
  const workspace = new Workspace(new Arena());
  const decoding = {
    ...network,
    outputWeight: network.weights.embeddings.words,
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
  return (size.maxNewTokens * network.backend.secondsFor(work)) / rows;
}

/** For samples that all reach the token limit, and a reward model that costs what the policy does. */
export function rolloutSeconds(step: TrainStep): number {
  const { run } = step;
  const { groupSize, passes, evalSteps } = run.settings;
  const { learning, scoring } = rowCosts(step, [longestRollouts(run)]);
  const sampling = writingSeconds(step) + scoring;
  const measurements = step.value ? 3 : passes > 1 ? 2 : 1;
  const { prompts, samplesEach } = validationSampling(run.validation.length);
  return (
    (sampling + measurements * scoring + passes * learning) * trainedRows(run) * groupSize +
    sampling * (1 + Math.ceil(run.totalSteps / evalSteps)) * prompts * samplesEach
  );
}
