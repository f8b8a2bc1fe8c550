// The trainers: data and a model in; a folder with a PEFT adapter, metrics.jsonl and a run that can be resumed out.

import { DataError, MeritError, NotFoundError, SettingsError } from "../core/errors.ts";
import { baseName, shellQuoted } from "../core/format.ts";
import type { JobOptions } from "../core/job.ts";
import type { ObjectiveName } from "../core/settings.ts";
import { ADAPTER_CONFIG } from "../hub/adapter-format.ts";
import { RECORD_FILE } from "../runs/layout.ts";
import { copyRun } from "../runs/run-file.ts";
import { SavingError, savingError } from "../runs/saving-error.ts";
import type { StoredRun } from "../runs/stored-run.ts";
import type { MetricsLine } from "../train/metrics.ts";
import { OBJECTIVES } from "../train/objectives/index.ts";
import { describeEarlyStop } from "../train/patience.ts";
import { contextOf, judgeRun } from "../train/verdict/index.ts";
import type { RunVerdict } from "../train/verdict/types.ts";
import { prepareNewRun } from "./new-run.ts";
import type { OutputFolder } from "./platform.ts";
import { openStoredRun, prepareResumedRun } from "./resumed-run.ts";
import { flagsNaming } from "./rewards/reopen.ts";
import { type Runtime, runtimeOf } from "./runtime.ts";
import { checkInputs, type TrainerInputs } from "./training-args.ts";
import { describePlan, logVerdict, runLog } from "./training-log.ts";
import type { TrainingRun } from "./training-run.ts";

export interface TrainOptions extends JobOptions {
  /** Gets each line of metrics.jsonl as it is made. `seconds` is the time trained so far. */
  onMetrics?(line: MetricsLine, run: { totalSteps: number; seconds: number }): void;
}

export interface TrainResult {
  step: number;
  totalSteps: number;
  /** False after `stopAfter`. A run that `patience` ended is finished. */
  finished: boolean;
  metrics: MetricsLine[];
  /** How the last validation compares with its baseline. */
  verdict?: RunVerdict;
}

interface Opened {
  run: TrainingRun;
  stored: StoredRun;
  out: OutputFolder;
}

/** Takes the objective from its arguments, or else from the kind of data. */
export class AutoTrainer {
  protected inputs: TrainerInputs;
  private readonly runtime: Runtime;

  constructor(inputs: TrainerInputs, objective?: ObjectiveName) {
    checkInputs(inputs);
    const { args } = inputs;
    if (objective && (args.objective ?? objective) !== objective)
      throw new SettingsError(
        `This trainer's objective is ${objective}, and its arguments say ${args.objective}.`,
      );
    this.inputs = { ...inputs, args: { ...args, objective: objective ?? args.objective } };
    this.runtime = runtimeOf(inputs);
  }

  /** If the signal aborts or the run fails, what was trained is saved before the reason is thrown. */
  async train(options: TrainOptions = {}): Promise<TrainResult> {
    const { outputDir, resume, overwrite = false } = this.inputs.args;
    const { platform, logger } = this.runtime;
    const from =
      typeof resume === "string" && platform.resolve(resume) !== platform.resolve(outputDir)
        ? resume
        : undefined;
    const isInPlace = Boolean(resume) && from === undefined && (await this.hasRunToResume());
    const out = platform.openOutput(outputDir, { overwrite: overwrite || isInPlace, logger });
    let run: TrainingRun | undefined;
    try {
      if (isInPlace) await out.lock();
      else await out.checkEarlierRun();
      const earlier =
        from !== undefined || isInPlace ? await openStoredRun(this.runtime, from ?? outputDir) : undefined;
      const fresh = earlier ? undefined : await prepareNewRun(this.inputs, options);
      run = fresh?.run ?? (await prepareResumedRun(earlier!, this.inputs, options));
      this.check?.(run);
      options.onProgress?.({ label: "Training", done: 0, total: run.prepared.totalSteps });
      let stored = earlier!;
      const { name } = this.inputs.args;
      if (fresh) {
        if (this.inputs.args.stopAfter !== 0) await this.load(run, true, options);
        await out.begin();
        stored = await run.create(out.store, {
          ...fresh,
          name: name ?? baseName(platform.resolve(outputDir)),
        });
      } else if (!isInPlace) {
        await out.begin();
        stored = await copyRun(stored, out.store);
        out.commit?.();
      } else if (!overwrite) await out.protectAdapter?.(stored, run.model);
      if (earlier && name !== undefined) await stored.update({ name });
      return await this.drive({ run, stored, out }, fresh !== undefined, options);
    } finally {
      await run?.close();
      out.close();
    }
  }

  /** Refuses a run that is not for this trainer. */
  protected check?(run: TrainingRun): void;

  private async holds(file: string): Promise<boolean> {
    const folder = await this.runtime.platform.folder(this.inputs.args.outputDir).catch(() => undefined);
    return (await folder?.open(file)) !== undefined;
  }

  private async hasRunToResume(): Promise<boolean> {
    const { outputDir, overwrite } = this.inputs.args;
    if (await this.holds(RECORD_FILE)) return true;
    if (!overwrite && (await this.holds(ADAPTER_CONFIG))) {
      throw new MeritError(
        `${outputDir} holds an adapter, but no run to resume. To train it further, give it as --adapter, with another --out.`,
      );
    }
    if (!this.inputs.trainDataset) throw new NotFoundError(`There is no run to resume in ${outputDir}.`);
    this.runtime.logger.info(`There is no run to resume in ${outputDir}, so a new one starts.`);
    return false;
  }

  private async load(run: TrainingRun, isAtStart: boolean, job: JobOptions): Promise<void> {
    const { logger } = this.runtime;
    logger.info(describePlan(run.prepared, await run.estimate(job)));
    await run.load(job);
    const headNote = isAtStart && (await run.headNote(job));
    if (headNote) logger.warn(`Warning: ${headNote}`);
  }

  private async drive(opened: Opened, isLoaded: boolean, options: TrainOptions): Promise<TrainResult> {
    const { run, stored, out } = opened;
    const { logger } = this.runtime;
    const { outputDir, stopAfter: asked = Infinity } = this.inputs.args;
    const { totalSteps } = run.prepared;
    const stopAfter = asked < totalSteps ? asked : Infinity;
    const appendLine = out.appendLine?.bind(out);
    const trainer = await run.open(stored, { onNotice: ({ message }) => logger.warn(message), appendLine });
    if (trainer.finished) logger.info(`The run in ${outputDir} is finished.`);
    else if (trainer.step >= stopAfter)
      logger.info(`The run in ${outputDir} is at step ${trainer.step} of ${totalSteps}.`);
    else if (trainer.step > 0) logger.info(`Resuming after step ${trainer.step} of ${totalSteps}.`);
    if (stopAfter === 0) {
      logger.info(
        `Go on with merit train --resume, or take it to a cluster: merit export ${shellQuoted(outputDir)} --format job --out DIR`,
      );
    }
    let result: TrainResult;
    try {
      if (trainer.finished || trainer.step >= stopAfter) out.commit?.();
      else {
        if (!isLoaded) await this.load(run, trainer.step === 0, options);
        await this.follow(run, stopAfter, options);
      }
    } finally {
      result = await this.conclude(opened);
    }
    options.signal?.throwIfAborted();
    return result;
  }

  private async follow(run: TrainingRun, stopAfter: number, options: TrainOptions): Promise<void> {
    const { trainer, prepared } = run;
    const { totalSteps } = prepared;
    const log = runLog(prepared, this.runtime.logger);
    for await (const line of run.steps(options)) {
      try {
        log(trainer.lines);
        options.onMetrics?.(line, { totalSteps, seconds: trainer.seconds });
        options.onProgress?.({ label: "Training", done: line.step, total: totalSteps });
      } catch (error) {
        await run.save();
        throw error;
      }
      if (line.step >= stopAfter) return run.save();
    }
  }

  /** The adapter matters more than the checkpoint, so it is tried even if that could not be saved. */
  private async conclude({ run, stored, out }: Opened): Promise<TrainResult> {
    await run.close();
    const { trainer, prepared, model } = run;
    const { step, finished, lines, unsaved } = trainer;
    const { totalSteps } = prepared;
    const { logger } = this.runtime;
    const path = this.inputs.args.outputDir;
    const adapter = trainer.adapter();
    const { step: savedStep, bestStep } = await stored.summary();
    const command = ["merit train --resume --out", shellQuoted(path), ...flagsNaming(stored.record)];
    const resume = `To go on from step ${savedStep}: ${command.join(" ")}`;
    const earlyStop = describeEarlyStop(lines, prepared);
    if (earlyStop) logger.info(earlyStop);
    if (adapter) {
      await out.saveAdapter(adapter, model).catch((error: unknown) => {
        throw new SavingError(`${savingError("the adapter", error).message} ${resume}`);
      });
      logger.info(`Saved the adapter in ${path}, after step ${step} of ${totalSteps}.`);
    }
    const verdict = judgeRun(lines, contextOf(prepared));
    if (verdict && (finished || verdict.outcome === "diverged")) logVerdict(verdict, logger);
    else if (finished && !lines.some((line) => "eval_rows" in line))
      logger.info("No rows were held out, so this model has not been tested.");
    if (bestStep !== undefined && bestStep !== step) {
      logger.info(
        `Validation was best at step ${bestStep}. That checkpoint is kept too: merit export ${shellQuoted(path)} --checkpoint best --out DIR`,
      );
    }
    if (unsaved && !finished) throw new SavingError(`${unsaved.message} ${resume}`);
    if (adapter && !finished) logger.info(resume);
    if (!adapter && (await this.holds(ADAPTER_CONFIG)))
      logger.warn(`The adapter in ${path} is still the earlier one, as this run has taken no step.`);
    return { step, totalSteps, finished, metrics: lines, verdict };
  }
}

/** Trains on scored responses by regression, or on pairs. */
export class RewardTrainer extends AutoTrainer {
  protected override check({ prepared: { settings } }: TrainingRun): void {
    if (OBJECTIVES[settings.objective].trains !== "reward")
      throw new DataError(
        `A reward model needs scored or compared responses, and this would be a run of ${settings.objective}.`,
      );
  }
}

function trainerOf(objective: ObjectiveName): new (inputs: TrainerInputs) => AutoTrainer {
  return class extends AutoTrainer {
    constructor(inputs: TrainerInputs) {
      super(inputs, objective);
    }
  };
}

export class SFTTrainer extends trainerOf("sft") {}
export class DPOTrainer extends trainerOf("dpo") {}
export class GRPOTrainer extends trainerOf("grpo") {}
export class PPOTrainer extends trainerOf("ppo") {}
