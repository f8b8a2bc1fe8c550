// One run, new or resumed: its rows, base and scorers put together, and its turns on the device. The trainers and
// the studio both train through this, so they take the same steps.
import { MeritError, messageOf, NotFoundError } from "../core/errors.ts";
import type { FileStore } from "../core/file-store.ts";
import type { JobOptions } from "../core/job.ts";
import { isSameBase, type ModelFiles } from "../hub/model-files.ts";
import type { Adapter, ModelSource } from "../hub/types.ts";
import type { Reward } from "../rewards/reward.ts";
import { SAMPLE_REWARD, SAMPLE_REWARD_ID } from "../rewards/sample-reward.ts";
import type { ExportFiles } from "../runs/export-files.ts";
import { exportJob } from "../runs/export-job.ts";
import type { ScorerInput, ScorerRole } from "../runs/inputs.ts";
import { RunSaver, type SaverOptions } from "../runs/run-saver.ts";
import { type NewRun, StoredRun } from "../runs/stored-run.ts";
import { estimateRun, type RunEstimate } from "../train/estimate.ts";
import type { MetricsLine } from "../train/metrics.ts";
import {
  headNoteOf,
  type PreparedRun,
  prepareRun,
  type RunRequest,
  type RunSettings,
} from "../train/prepare.ts";
import { type RunModels, Trainer, type TrainerOptions } from "../train/trainer.ts";
import { RewardModel } from "./reward-model.ts";
import type { Runtime } from "./runtime.ts";

export type RunScorers = Partial<Record<ScorerRole, Reward>>;

export interface NewRunInputs extends Omit<RunRequest, "critic" | "encoding">, RunScorers {}

/** How to find again what a stored run names but does not hold. */
export interface RunResolver {
  base(role: "base" | ScorerRole, base: Adapter["base"], bundled?: ModelSource): Promise<ModelFiles>;
  /** For a scorer that is not on Merit's engine. */
  scorer(role: ScorerRole, name: string): Promise<Reward | undefined>;
}

export type RunEvents = Pick<TrainerOptions, "onNotice" | "onSamples"> & Pick<SaverOptions, "appendLine">;

function scorerInput(scorer?: Reward): ScorerInput | undefined {
  if (scorer instanceof RewardModel)
    return { name: scorer.name, ...scorer.weights, encoding: scorer.encoder.encoding };
  if (scorer === SAMPLE_REWARD) return { name: SAMPLE_REWARD_ID };
  // Or a resumed run would take the sample's reward for the program's own.
  return scorer && { name: scorer.name === SAMPLE_REWARD_ID ? `${scorer.name}()` : scorer.name };
}

export class TrainingRun {
  readonly model: ModelFiles;
  readonly prepared: PreparedRun;
  /** What a resumed run must do without. */
  readonly warnings: string[] = [];
  /** Set by `open`. Read its steps, curves and adapter; the methods here drive it. */
  trainer!: Trainer;
  private readonly runtime: Runtime;
  private readonly scorers: RunScorers;
  private readonly rewardModels: RewardModel[];
  private readonly bases: ModelFiles[];
  private request?: RunRequest;
  private endTurn = (): void => undefined;

  private constructor(runtime: Runtime, model: ModelFiles, prepared: PreparedRun, scorers: RunScorers) {
    this.runtime = runtime;
    this.model = model;
    this.prepared = prepared;
    this.scorers = scorers;
    this.rewardModels = Object.values(scorers)
      .filter((scorer) => scorer instanceof RewardModel)
      // One on another runtime may be touched only in a turn of its own.
      .filter((scorer) => scorer.runtime === runtime);
    this.bases = [model, ...this.rewardModels.map(({ weights }) => weights.model)];
  }

  /** Fills in the settings, and splits and tokenizes the rows. Needs no device. */
  static async prepare(runtime: Runtime, inputs: NewRunInputs, job: JobOptions): Promise<TrainingRun> {
    const { reward, judge, model, settings, start, seenPrompts, ...rest } = inputs;
    const { model: rewardBase, adapter } = scorerInput(reward) ?? {};
    const sharesBase = rewardBase && isSameBase({ ...rewardBase, quantize: model.quantize }, model);
    const request: RunRequest = {
      ...{ ...rest, model, start },
      settings: { ...settings, quantize: model.quantize ?? "none" },
      critic: settings.objective === "ppo" && sharesBase ? adapter : undefined,
      // A policy has seen no labels.
      seenPrompts: start?.head && seenPrompts,
    };
    const run = new TrainingRun(runtime, model, await prepareRun(request, job), { reward, judge });
    run.request = request;
    return run;
  }

  /** `changes` are to settings that do not change what the run learns. Needs no device. */
  static async resume(
    runtime: Runtime,
    stored: StoredRun,
    { resolver, changes }: { resolver: RunResolver; changes?: Partial<RunSettings> },
    job: JobOptions,
  ): Promise<TrainingRun> {
    const model = await resolver.base("base", stored.record.base, await stored.bundledBase());
    const prepared = await stored.prepare(model, job);
    const [scorers, warnings]: [RunScorers, string[]] = [{}, []];
    for (const role of ["reward", "judge"] as const) {
      const { name, base, bundled, adapter, encoding } = (await stored.scorer(role)) ?? {};
      if (name === undefined) continue;
      const weights = base && { model: await resolver.base(role, base, bundled), adapter };
      if (weights) scorers[role] = new RewardModel(weights, { name, runtime, encoding });
      else scorers[role] = name === SAMPLE_REWARD_ID ? SAMPLE_REWARD : await resolver.scorer(role, name);
      if (scorers[role]) continue;
      if (role === "judge")
        warnings.push(
          `The second scorer, ${name}, is not stored with the run, so the run goes on without it.`,
        );
      else
        throw new NotFoundError(
          `This run's reward, ${name}, is not stored with it. Resume it where it began, or give --reward.`,
        );
    }
    const run = new TrainingRun(
      runtime,
      model,
      { ...prepared, settings: { ...prepared.settings, ...changes } },
      scorers,
    );
    run.warnings.push(...warnings);
    return run;
  }

  /** Refuses a model that is too big. Fetches no weights. */
  estimate(job: JobOptions): Promise<RunEstimate> {
    return this.runtime.inTurn(async () => {
      const backend = await this.runtime.openBackend();
      await backend.tune(job);
      return estimateRun(this.prepared, backend);
    });
  }

  /** Puts the base and the scorers on the device. */
  async load(job: JobOptions): Promise<void> {
    await this.runtime.inTurn(() => this.openModels(job), job.signal);
  }

  /** What becomes of the base's own head in this run, if that needs saying. */
  headNote(job: JobOptions): Promise<string | undefined> {
    return headNoteOf(this.model, this.prepared, job);
  }

  /** Writes a new run to a store. */
  create(store: FileStore, about: Pick<NewRun, "name" | "data" | "notes">): Promise<StoredRun> {
    return StoredRun.create(store, {
      ...about,
      ...this.scorerInputs,
      request: this.request!,
      prepared: this.prepared,
    });
  }

  exportJob(run: StoredRun, job: JobOptions): Promise<ExportFiles> {
    return exportJob({ run, model: this.model, prepared: this.prepared, ...this.scorerInputs }, job);
  }

  /** Reads the last sound checkpoint. Needs no device. */
  async open(stored: StoredRun, { appendLine, ...events }: RunEvents): Promise<Trainer> {
    const saver = await RunSaver.open(stored, this.prepared, { onNotice: events.onNotice, appendLine });
    return (this.trainer = new Trainer(this.prepared, {
      ...events,
      saver,
      open: (job) => this.openModels(job),
    }));
  }

  /** Goes on to the end. Between two lines the device is free for other work. */
  async *steps(job: JobOptions): AsyncGenerator<MetricsLine> {
    const lines = this.trainer.run(job);
    for (;;) {
      this.endTurn = await this.runtime.takeTurn();
      const { done, value } = await lines.next().finally(() => this.endTurn());
      if (done) return;
      yield value;
    }
  }

  /** Makes a checkpoint now. Call it between two lines. */
  save(): Promise<void> {
    return this.runtime.inTurn(() => this.trainer.save());
  }

  /** Frees the run's memory, and goes back to its last checkpoint. */
  close(): Promise<void> {
    this.runtime.pinned.delete(this.bases);
    return this.runtime.inTurn(() => this.trainer?.release());
  }

  get scorerInputs(): Partial<Record<ScorerRole, ScorerInput>> {
    return { reward: scorerInput(this.scorers.reward), judge: scorerInput(this.scorers.judge) };
  }

  private async openModels(job: JobOptions): Promise<RunModels> {
    const { runtime, scorers } = this;
    runtime.pinned.add(this.bases);
    runtime.releaseAllBut();
    const base = await runtime.baseOf(this.model, job);
    for (const reward of this.rewardModels) await reward.scorer(job);
    return { base, reward: this.outsideTurn(scorers.reward), judge: this.outsideTurn(scorers.judge) };
  }

  /** A scorer takes its own turns, and may be a function that calls a reward model. */
  private outsideTurn(scorer?: Reward): Reward | undefined {
    const score: Reward["score"] = async (exchanges, job) => {
      this.endTurn();
      try {
        const results = await scorer!.score(exchanges, job);
        if (results.length === exchanges.length) return results;
        throw new Error(`it gave ${results.length} results for ${exchanges.length} responses.`);
      } catch (error) {
        if (scorer instanceof RewardModel || error instanceof MeritError || job?.signal?.aborted) throw error;
        // The program's own code has left the weights sound. After any other unknown error they are not saved.
        throw new MeritError(`The scorer ${scorer!.name} failed: ${messageOf(error)}`, { cause: error });
      } finally {
        this.endTurn = await this.runtime.takeTurn();
      }
    };
    return scorer && { name: scorer.name, score };
  }
}
