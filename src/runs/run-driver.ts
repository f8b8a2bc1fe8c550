// The loop that makes a run last: it resumes from the last checkpoint, saves as it goes, and outlives its device.
import { DeviceFailure, TooBigError } from "../backends/backend.ts";
import { MeritError } from "../core/errors.ts";
import type { JobOptions } from "../core/job.ts";
import type { Reward } from "../core/reward.ts";
import type { Adapter } from "../hub/types.ts";
import type { BaseModel } from "../model/base-model.ts";
import type { MetricsLine } from "../train/metrics.ts";
import type { PreparedRun } from "../train/prepare.ts";
import type { SampledResponse } from "../train/rollouts.ts";
import { Trainer } from "../train/trainer.ts";
import { exportedAdapter } from "../train/trainer-state.ts";
import type { Checkpoint } from "./checkpoint-format.ts";
import { Recovery } from "./recovery.ts";
import { RunSaver } from "./run-saver.ts";
import type { StoredRun } from "./stored-run.ts";

export interface RunEngine {
  base: BaseModel;
  reward?: Reward;
  judge?: Reward;
}

export interface RunNotice {
  /** After "recovering", `step` and `lines` have gone back to the last checkpoint. */
  kind: "damaged" | "recovering" | "unsaved" | "saved-again";
  message: string;
}

/** What the browser or the command line lends to a run. It also keeps other writers away from the run's folder. */
export interface RunHost {
  /** Called before the first step, and again after a failure or `release`. It replaces a device that has failed. */
  open(job: JobOptions): Promise<RunEngine>;
  onNotice?(notice: RunNotice): void;
  onSamples?(samples: SampledResponse[], step: number): void;
  /** Adds a line to metrics.jsonl at once. Without it, that file is written with each checkpoint. */
  appendLine?(line: MetricsLine): void;
}

export class RunDriver {
  /** The curves from the run's first step. */
  lines: MetricsLine[] = [];
  /** Steps done. */
  step = 0;
  /** Spent training, however often the run was resumed. */
  seconds = 0;
  private readonly prepared: PreparedRun;
  private readonly host: RunHost;
  private readonly saver: RunSaver;
  private readonly recovery = new Recovery();
  /** The newest state that is off the device. It is on disk too, unless `unsaved` says otherwise. */
  private latest?: Checkpoint;
  private engine?: RunEngine;
  private trainer?: Trainer;

  private constructor(prepared: PreparedRun, host: RunHost, saver: RunSaver, latest?: Checkpoint) {
    this.prepared = prepared;
    this.host = host;
    this.saver = saver;
    this.latest = latest;
    this.rewind();
  }

  /** Reads the last sound checkpoint. Needs no device, and writes nothing. */
  static async open(run: StoredRun, prepared: PreparedRun, host: RunHost): Promise<RunDriver> {
    const latest = await run.checkpoints.read("last");
    for (const error of run.checkpoints.damaged.values()) {
      const outcome = latest
        ? `Going on from step ${latest.state.step}.`
        : "Starting again from the first step.";
      host.onNotice?.({ kind: "damaged", message: `${error} ${outcome}` });
    }
    // Memory settings that were changed since the run began overrule its plan.
    const { tokenBudget, recompute } = run.record.settings;
    if (
      latest &&
      (tokenBudget !== prepared.settings.tokenBudget || recompute !== prepared.settings.recompute)
    )
      latest.state.memory = undefined;
    return new RunDriver(prepared, host, await RunSaver.open(run, host.appendLine), latest);
  }

  get finished(): boolean {
    return this.latest?.finished ?? false;
  }

  /** Why the last save failed, if it did. That state is still in memory, and `save` tries again. */
  get unsaved(): Error | undefined {
    return this.saver.error;
  }

  /**
   * Goes on to the end. To pause, stop pulling and `save`. If the signal aborts or the run fails, what was done is
   * saved, as far as the device allows, and then the reason is thrown.
   */
  async *run(job: JobOptions = {}): AsyncGenerator<MetricsLine> {
    while (!this.finished) {
      try {
        yield* this.advance(job);
      } catch (error) {
        const attempt = { backend: this.engine?.base.backend, planBytes: this.trainer?.bytes };
        // After any other error the weights may be half updated, or read back as zeros.
        const isOrderly =
          error === job.signal?.reason || (error instanceof MeritError && !(error instanceof DeviceFailure));
        if (!isOrderly) this.release();
        await this.save();
        job.signal?.throwIfAborted();
        this.release();
        const message = await this.recovery.after(error, attempt, job.signal);
        this.host.onNotice?.({ kind: "recovering", message: `${message} Going on from step ${this.step}.` });
      }
    }
  }

  /** Call it only between lines. It does not throw: see `unsaved`. After a device is lost, `step` goes back. */
  async save(): Promise<void> {
    const before = this.latest;
    await this.snapshot().catch(() => this.release());
    if (this.latest && (this.latest !== before || this.unsaved)) await this.write(this.latest);
  }

  /** As of the last save. */
  adapter(): Adapter | undefined {
    return this.latest && { ...exportedAdapter(this.latest.state), base: this.prepared.base };
  }

  /** Frees the device and goes back to the last save. A new call of `run` goes on from there. */
  release(): void {
    this.trainer?.dispose();
    this.trainer = this.engine = undefined;
    this.rewind();
  }

  private rewind(): void {
    this.lines = [...(this.latest?.lines ?? [])];
    this.step = this.latest?.state.step ?? 0;
    this.seconds = Math.max(this.seconds, this.latest?.seconds ?? 0);
  }

  private async startTrainer(job: JobOptions): Promise<Trainer> {
    job.signal?.throwIfAborted();
    const { latest, host } = this;
    const { base, ...scorers } = (this.engine = await host.open(job));
    const isSameDevice = latest?.device === base.backend.info.name;
    // Kernel variants are chosen by timing and round differently, so a run keeps those that it began with.
    if (isSameDevice) base.backend.restoreTuning(latest.kernels);
    const { memoryBytes } = this.recovery;
    const create = (keepsPlan: boolean): Promise<Trainer> =>
      Trainer.create(base, this.prepared, job, {
        ...scorers,
        resume: latest && { ...latest.state, memory: keepsPlan ? latest.state.memory : undefined },
        memoryBytes,
        onSamples: host.onSamples,
      });
    const keepsPlan = isSameDevice && memoryBytes === undefined;
    const trainer = await create(keepsPlan).catch((error: unknown) => {
      if (keepsPlan && error instanceof TooBigError) return create(false);
      throw error;
    });
    await this.saver.writeCurves(this.lines);
    return trainer;
  }

  private async *advance(job: JobOptions): AsyncGenerator<MetricsLine> {
    this.trainer ??= await this.startTrainer(job);
    let pulledAt = performance.now();
    for await (const line of this.trainer.run(job.signal)) {
      this.seconds += (performance.now() - pulledAt) / 1000;
      this.lines.push(line);
      this.step = line.step;
      this.saver.log(line);
      if (this.saver.isDueAfter(line, this.prepared.settings.saveSteps) && (await this.snapshot()))
        await this.write(this.latest!);
      this.recovery.progressed(line.step);
      yield line;
      // Released while it waited.
      if (!this.trainer) return;
      pulledAt = performance.now();
    }
    if (await this.snapshot(true)) await this.write(this.latest!);
  }

  /** Takes the state off the device, and says whether there was anything new to take. */
  private async snapshot(hasEnded = false): Promise<boolean> {
    const { trainer, engine, lines, latest, prepared } = this;
    const isNew = (this.step > 0 && lines.length !== latest?.lines.length) || (hasEnded && !this.finished);
    if (!trainer || !engine || !isNew) return false;
    const state = await trainer.state();
    const isValidated = prepared.validation.length === 0 || state.lastValidatedStep === state.step;
    this.latest = {
      state,
      lines: [...lines],
      finished: hasEnded || (state.step === prepared.totalSteps && isValidated),
      score: this.saver.scoreOf(lines.at(-1)),
      seconds: this.seconds,
      device: engine.base.backend.info.name,
      kernels: engine.base.backend.tuning,
    };
    return true;
  }

  private async write(checkpoint: Checkpoint): Promise<void> {
    const errorBefore = this.saver.error;
    await this.saver.save(checkpoint);
    const error = this.unsaved;
    if (error && !errorBefore)
      this.host.onNotice?.({ kind: "unsaved", message: `${error.message} Earlier checkpoints are kept.` });
    if (errorBefore && !error)
      this.host.onNotice?.({
        kind: "saved-again",
        message: `Saving works again: saved step ${checkpoint.state.step}.`,
      });
  }
}
