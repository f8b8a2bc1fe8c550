// merit train: data and a model in; a PEFT adapter, metrics.jsonl and a run that can be resumed out.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Command, Option } from "commander";
import { MeritError, messageOf } from "../core/errors.ts";
import type { JobOptions } from "../core/job.ts";
import { ADAPTER_CONFIG } from "../hub/adapter-format.ts";
import { RECORD_FILE } from "../runs/layout.ts";
import { copyRun } from "../runs/run-file.ts";
import { RunSaver } from "../runs/run-saver.ts";
import { savingError } from "../runs/saving-error.ts";
import { StoredRun } from "../runs/stored-run.ts";
import { overOptimisedSince } from "../train/over-optimisation.ts";
import { headNoteOf, type PreparedRun } from "../train/prepare.ts";
import { type RunNotice, Trainer, type TrainerOptions } from "../train/trainer.ts";
import { contextOf, judgeRun } from "../train/verdict/index.ts";
import { encodingOption, mapOption } from "./data-input.ts";
import { deviceOptions } from "./device.ts";
import { protectAdapter } from "./earlier-adapter.ts";
import { abortOnInterrupt } from "./interrupt.ts";
import { modelOption, templateOptions } from "./model-input.ts";
import { OutputFolder } from "./output-folder.ts";
import { wholeNumber } from "./policy-flags.ts";
import { readStoredRun, type RunParts } from "./resume-input.ts";
import { openRun } from "./run-input.ts";
import { judgeOptions, rewardOptions } from "./scorer-input.ts";
import { settingOptions } from "./setting-flags.ts";
import { say, shellQuoted, showProgress, showStatus } from "./terminal.ts";
import { engineOpener } from "./train-engine.ts";
import { readNewRun, type TrainFlags } from "./train-input.ts";
import { describeLine, describeStep, describeVerdict } from "./train-report.ts";

interface TrainingRun extends RunParts {
  run: StoredRun;
  open: TrainerOptions["open"];
}

async function startRun(out: OutputFolder, flags: TrainFlags, job: JobOptions): Promise<TrainingRun> {
  await out.checkEarlierRun();
  const fresh = await readNewRun(flags, job);
  const parts = { ...fresh, model: fresh.request.model };
  const open = engineOpener(parts, flags);
  if (flags.stopAfter !== 0) await open(job);
  out.begin();
  return { ...parts, open, run: await StoredRun.create(out.store, fresh) };
}

async function resumeRun(
  out: OutputFolder,
  from: string | undefined,
  flags: TrainFlags,
  job: JobOptions,
): Promise<TrainingRun> {
  if (from === undefined) out.lock();
  else await out.checkEarlierRun();
  let run = await openRun(from ?? out.path);
  const parts = await readStoredRun(run, flags, job);
  if (from !== undefined) {
    out.begin();
    run = await copyRun(run, out.store);
    out.commit();
  } else if (!flags.overwrite) await protectAdapter(out.path, run, parts.model);
  if (flags.name !== undefined) await run.update({ name: flags.name });
  return { ...parts, run, open: engineOpener(parts, flags) };
}

async function follow(
  trainer: Trainer,
  prepared: PreparedRun,
  stopAfter: number,
  job: JobOptions,
): Promise<void> {
  const { totalSteps } = prepared;
  let [isOverOptimised, hasDiverged] = [false, false];
  for await (const line of trainer.run(job)) {
    const message = describeLine(line);
    if (message) say(message);
    if ("loss" in line && line.step < totalSteps) showStatus(describeStep(line, totalSteps, trainer.seconds));
    const since: number | undefined =
      "eval_judge" in line && !isOverOptimised ? overOptimisedSince(trainer.lines) : undefined;
    if (since !== undefined) {
      isOverOptimised = true;
      say(
        `Since step ${since} the reward and the second scorer have parted ways: the policy may be exploiting the reward.`,
      );
    }
    if (line.step >= stopAfter) return trainer.save();
    // Said as soon as it shows, so that a long run can be stopped.
    if ("eval_rows" in line && line.step < totalSteps && !hasDiverged) {
      const verdict = judgeRun(trainer.lines, contextOf(prepared));
      hasDiverged = verdict?.outcome === "diverged";
      if (hasDiverged) say(describeVerdict({ ...verdict!, title: "The run is diverging" }));
    }
  }
}

/** The adapter matters more than the checkpoint, so it is tried even if that could not be saved. */
async function conclude(
  trainer: Trainer,
  { run, model, prepared }: TrainingRun,
  out: OutputFolder,
): Promise<void> {
  trainer.release();
  const adapter = trainer.adapter();
  const { step, bestStep } = await run.summary();
  const resume = `To go on from step ${step}: merit train --resume --out ${shellQuoted(out.path)}`;
  if (adapter) {
    await out.save(adapter, model).catch((error: unknown) => {
      throw new MeritError(`${messageOf(savingError("the adapter", error))} ${resume}`);
    });
    say(`Saved the adapter in ${out.path}, after step ${trainer.step} of ${prepared.totalSteps}.`);
  }
  const verdict = judgeRun(trainer.lines, contextOf(prepared));
  if (verdict && (trainer.finished || verdict.outcome === "diverged")) say(describeVerdict(verdict));
  if (bestStep !== undefined && bestStep !== trainer.step)
    say(
      `Validation was best at step ${bestStep}. That checkpoint is kept too: merit export ${shellQuoted(out.path)} --checkpoint best --out DIR`,
    );
  if (trainer.unsaved && !trainer.finished) throw new MeritError(`${trainer.unsaved.message} ${resume}`);
  if (adapter && !trainer.finished) say(resume);
  if (!adapter && existsSync(join(out.path, ADAPTER_CONFIG)))
    say(`The adapter in ${out.path} is still the earlier one, as this run has taken no step.`);
}

async function train(
  training: TrainingRun,
  out: OutputFolder,
  flags: TrainFlags,
  job: JobOptions,
): Promise<void> {
  const { run, prepared, open } = training;
  const { totalSteps } = prepared;
  const onNotice = ({ message }: RunNotice): void => say(message);
  const saver = await RunSaver.open(run, prepared, { onNotice, appendLine: (line) => out.log(line) });
  const trainer = new Trainer(prepared, { open, saver, onNotice });
  const stopAfter =
    flags.stopAfter !== undefined && flags.stopAfter < totalSteps ? flags.stopAfter : Infinity;
  if (trainer.finished) say(`The run in ${out.path} is finished.`);
  else if (trainer.step >= stopAfter)
    say(`The run in ${out.path} is at step ${trainer.step} of ${totalSteps}.`);
  else if (trainer.step > 0) say(`Resuming after step ${trainer.step} of ${totalSteps}.`);

  const headNote = trainer.step === 0 && stopAfter > 0 && (await headNoteOf(training.model, prepared, job));
  if (headNote) say(`Warning: ${headNote}`);

  // Until here there is nothing to keep, and Ctrl-C ends the process in the usual way.
  const signal = abortOnInterrupt();
  try {
    if (stopAfter === 0)
      say(
        `Go on with merit train --resume, or take it to a cluster: merit export ${shellQuoted(out.path)} --format job --out DIR`,
      );
    if (trainer.step >= stopAfter) out.commit();
    else await follow(trainer, prepared, stopAfter, { ...job, signal });
  } finally {
    await conclude(trainer, training, out);
  }
  signal.throwIfAborted();
}

async function runTrain(flags: TrainFlags): Promise<void> {
  const job = { onProgress: showProgress };
  const holds = (name: string): boolean => existsSync(join(flags.out, name));
  const from =
    typeof flags.resume === "string" && resolve(flags.resume) !== resolve(flags.out)
      ? flags.resume
      : undefined;
  const isInPlace = flags.resume !== undefined && from === undefined;
  const resumes = from !== undefined || (isInPlace && holds(RECORD_FILE));
  if (isInPlace && !resumes) {
    if (holds(ADAPTER_CONFIG) && !flags.overwrite) {
      throw new MeritError(
        `${flags.out} holds an adapter, but no run to resume. To train it further, give it as --adapter, with another --out.`,
      );
    }
    if (!flags.data) throw new MeritError(`There is no run to resume in ${flags.out}.`);
    say(`There is no run to resume in ${flags.out}, so a new one starts.`);
  }
  const out = new OutputFolder(flags.out, (flags.overwrite ?? false) || (isInPlace && resumes));
  try {
    await train(
      await (resumes ? resumeRun(out, from, flags, job) : startRun(out, flags, job)),
      out,
      flags,
      job,
    );
  } finally {
    out.close();
  }
}

export function addTrainCommand(program: Command): void {
  const command = program
    .command("train")
    .description("train a reward model or a policy, and write a PEFT adapter and metrics.jsonl")
    .addOption(modelOption())
    .option(
      "--data <data...>",
      "files, URLs or Hub data sets of scored rows, pairs, demonstrations or prompts",
    )
    .addOption(mapOption())
    .addOption(encodingOption())
    .option("--val-data <data...>", "validate on this instead of a share of --data")
    .option("--adapter <folder>", "start from this adapter; its rank, alpha and targets apply")
    .requiredOption("--out <folder>", "where to write")
    .option("--name <text>", "the run's name in the studio; default: the folder's")
    .option("--overwrite", "replace an adapter or a run that is already there")
    .option(
      "--resume [run]",
      "go on with the run in --out, or bring a run file or folder there and go on with it",
    )
    .addOption(
      new Option(
        "--stop-after <step>",
        "pause after this step; 0 writes the run without using the GPU",
      ).argParser(wholeNumber(0, Number.MAX_SAFE_INTEGER)),
    )
    .action(runTrain);
  const scorers = [...rewardOptions(), ...judgeOptions()].map((option) => option.helpGroup("Policy:"));
  for (const option of [...settingOptions(), ...scorers, ...templateOptions(), ...deviceOptions()])
    command.addOption(option);
}
