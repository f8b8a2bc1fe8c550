// Counting a run's work tells its time only roughly. So a small step is timed on the device, with a few layers of the
// model's shape and no weights, and the count is corrected by as much as it missed there.
import { type Backend, TooBigError } from "../backends/backend.ts";
import type { JobOptions } from "../core/job.ts";
import { inAnyLayer } from "../hub/projections.ts";
import { quantizationOf, type TokenSequence } from "../hub/types.ts";
import { mean } from "../inspect/statistics.ts";
import { type ModelShapes, weightShapes } from "../model/base-model.ts";
import { buildForest, isCausal } from "../model/forest.ts";
import { PREFERRED_TOKENS } from "../model/memory-plan.ts";
import { recommendedSettings } from "./defaults.ts";
import { estimateRun, type RunEstimate } from "./estimate.ts";
import { firstStepRows } from "./estimate-time.ts";
import { initialAdapter } from "./initial-adapter.ts";
import { Learner, microBatchesOf } from "./learner.ts";
import { OBJECTIVES } from "./objectives/index.ts";
import type { Row } from "./objectives/objective.ts";
import type { PreparedRun } from "./prepare.ts";
import { StepPlan } from "./step-plan.ts";

const LAYERS = 3;
const TRIALS = 4;
/** A longer run is worth a longer trial, which is more like it. */
const TRIAL = { shareOfRun: 0.02, leastSeconds: 0.25, mostSeconds: 1.5 };
const FEWEST_TOKENS = 48;
/** A run shorter than this is over before the trial would be. */
const SHORTEST_TIMED_SECONDS = 3;

const paces = new WeakMap<Backend, Map<string, number>>();

/** The same run on a model of few layers. Its vocabulary shrinks with them, so that the LM head keeps its share. */
function shallow({ config: whole, settings, ...run }: PreparedRun): PreparedRun {
  const layers = Math.min(LAYERS, whole.layers);
  const config = { ...whole, layers, vocab: Math.ceil((whole.vocab * layers) / whole.layers) };
  const objective = OBJECTIVES[settings.objective].trains === "policy" ? "sft" : settings.objective;
  const targets = inAnyLayer(settings.targetModules);
  const targetModules = targets.length > 0 ? targets : recommendedSettings(config).targetModules;
  return {
    ...run,
    config,
    start: undefined,
    settings: { ...settings, objective, targetModules, topLayers: undefined },
  };
}

function lastTokens({ ids, firstTarget }: TokenSequence, count: number, vocab: number): TokenSequence {
  const cut = Math.max(0, ids.length - count);
  return {
    ids: ids.slice(cut).map((id) => id % vocab),
    firstTarget: firstTarget && Math.max(1, firstTarget - cut),
  };
}

/** As much of a step as is quick to time: fewer rows first, and then shorter ones. */
function planTrial(
  backend: Backend,
  model: ModelShapes,
  run: PreparedRun,
  all: Row[],
  mostSeconds: number,
): { plan: StepPlan; rows: Row[]; seconds: number } {
  for (let count = all.length, length = PREFERRED_TOKENS; ;) {
    const rows = all.slice(0, count).map((row) => ({
      ...row,
      sequences: row.sequences.map((each) => lastTokens(each, length, run.config.vocab)),
    }));
    const sequences = rows.flatMap((row) => row.sequences);
    const { tokens } = buildForest(sequences, isCausal(run.config));
    const memory = { tokens: 2 * tokens, sequences: sequences.length, recompute: false };
    const plan = new StepPlan(model, initialAdapter(run), { ...run.settings, batchSize: count }, memory);
    const seconds = backend.secondsFor(
      microBatchesOf(plan, rows).flatMap((batch) => [...plan.accumulate(batch, 1)]),
    );
    const isSmall = seconds <= mostSeconds && tokens <= PREFERRED_TOKENS / 2;
    if (isSmall || (count === 1 && length <= FEWEST_TOKENS)) return { plan, rows, seconds };
    if (count > 1) count = Math.ceil(count / 2);
    else length = Math.ceil(length / 1.5);
  }
}

/** The time that a step really takes, over the time that was counted for it. */
async function measurePace(
  run: PreparedRun,
  { rows, seconds }: { rows: Row[]; seconds: number },
  backend: Backend,
  job: JobOptions,
): Promise<number> {
  const { config, settings } = run;
  const { weights, arena } = weightShapes(config, backend.limits, quantizationOf(settings.quantize));
  const outputWeight = settings.objective === "sft" ? weights.embeddings.words : undefined;
  const trial = planTrial(
    backend,
    { config, limits: backend.limits, weights, outputWeight },
    run,
    rows,
    seconds,
  );
  try {
    await backend.allocate(arena, { purpose: "timing a step" });
    const learner = await Learner.start(backend, trial.plan, job);
    const times = [];
    for (let round = 0; round < TRIALS; round++) {
      const started = performance.now();
      await learner.accumulate(trial.rows, 1, job.signal);
      await learner.update(0);
      times.push((performance.now() - started) / 1000);
    }
    // Warming up and other programs only ever add time.
    return mean(times.sort((a, b) => a - b).slice(0, TRIALS / 2)) / trial.seconds;
  } catch (error) {
    if (error instanceof TooBigError) return 1;
    throw error;
  } finally {
    trial.plan.arena.dispose();
    arena.dispose();
  }
}

/** `estimateRun`, with its time corrected on the device. The kernels that this compiles are the run's own. */
export async function timedEstimate(
  run: PreparedRun,
  backend: Backend,
  job: JobOptions = {},
): Promise<RunEstimate> {
  await backend.tune(job);
  const estimate = estimateRun(run, backend);
  if (!estimate.fits || estimate.seconds < SHORTEST_TIMED_SECONDS) return estimate;
  const [trial, rows] = [shallow(run), firstStepRows(run)];
  const { objective, targetModules, loraR, quantize } = trial.settings;
  const key = JSON.stringify([
    trial.config,
    objective,
    targetModules,
    loraR,
    quantize,
    rows.map((row) => row.sequences[0].ids.length),
  ]);
  const seconds = Math.min(
    TRIAL.mostSeconds,
    Math.max(TRIAL.leastSeconds, TRIAL.shareOfRun * estimate.seconds),
  );
  const known = paces.get(backend) ?? new Map<string, number>();
  paces.set(
    backend,
    known.set(key, known.get(key) ?? (await measurePace(trial, { rows, seconds }, backend, job))),
  );
  return { ...estimate, seconds: estimate.seconds * known.get(key)! };
}
