// merit export: a run as an adapter, a merged model, a cluster job or one file. The run itself is only read.
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Command, Option } from "commander";
import { MeritError } from "../core/errors.ts";
import { formatBytes } from "../core/format.ts";
import type { JobOptions } from "../core/job.ts";
import { ADAPTER_CONFIG } from "../hub/adapter-format.ts";
import { WEIGHTS_FILE, WEIGHTS_INDEX } from "../hub/checkpoint.ts";
import type { ModelFiles } from "../hub/model-files.ts";
import type { Adapter } from "../hub/types.ts";
import type { Which } from "../runs/checkpoints.ts";
import { exportSize } from "../runs/export-files.ts";
import { exportMerged } from "../runs/export-merged.ts";
import { exportJob } from "../runs/export-job.ts";
import { RECORD_FILE, RUN_FOLDER } from "../runs/layout.ts";
import { packRun } from "../runs/run-file.ts";
import { savingError } from "../runs/saving-error.ts";
import type { StoredRun } from "../runs/stored-run.ts";
import { adapterFileSet, checkHoldsNoMergedModel } from "./adapter-folder.ts";
import { checkUnlocked, LOCK_FILE, lockFolder } from "./folder-lock.ts";
import { draftsIn } from "./folder-store.ts";
import { abortOnInterrupt } from "./interrupt.ts";
import { modelOption, openModelAndAdapter } from "./model-input.ts";
import { writeOutput } from "./output-file.ts";
import { type FileSet, isHalfWritten, replaceFiles } from "./replace-files.ts";
import { readStoredRun } from "./resume-input.ts";
import { findRunAt, openRun, openRunModel } from "./run-input.ts";
import { say, showProgress } from "./terminal.ts";

interface ExportFlags {
  format: "adapter" | "merged" | "job" | "run";
  out: string;
  model?: string;
  checkpoint?: Which;
  overwrite?: boolean;
}

/** The file without which an export of that format does not load. */
const KEY_FILES = { adapter: ADAPTER_CONFIG, merged: "config.json", job: RECORD_FILE };

function sayDamage(run: StoredRun): void {
  for (const error of run.checkpoints.damaged.values()) say(`${error} An earlier checkpoint is used.`);
}

/** A folder that holds an adapter and no run will do too. */
async function readTrained(
  path: string,
  flags: ExportFlags,
  job: JobOptions,
): Promise<{ adapter: Adapter; model: ModelFiles }> {
  const run = await findRunAt(path);
  if (!run && flags.checkpoint !== "best") {
    const { adapter, model } = await openModelAndAdapter({ adapter: path, model: flags.model }, job);
    return { adapter: adapter!, model };
  }
  const adapter = await run?.adapter(flags.checkpoint);
  if (!run || !adapter) {
    const [damage] = run?.checkpoints.damaged.values() ?? [];
    const lack =
      flags.checkpoint === "best" ? "no validated checkpoint, so none is the best" : "no checkpoint yet";
    const spare = existsSync(join(path, ADAPTER_CONFIG)) ? ` The adapter in ${path} can still be used.` : "";
    throw new MeritError(damage ? `${damage} No sound checkpoint is left.${spare}` : `${path} has ${lack}.`);
  }
  sayDamage(run);
  return { adapter, model: await openRunModel(run, flags.model, job) };
}

async function fileSetOf(path: string, flags: ExportFlags, job: JobOptions): Promise<FileSet> {
  if (flags.format === "job") {
    const run = await openRun(path);
    const parts = await readStoredRun(run, { model: flags.model, out: path }, job);
    const files = await exportJob({ run, ...parts }, job);
    sayDamage(run);
    if (parts.judge && !parts.judge.model)
      say(`The second scorer, ${parts.judge.name}, runs only in Merit, and is left out.`);
    return { files, keyFile: KEY_FILES.job };
  }
  const { adapter, model } = await readTrained(path, flags, job);
  if (flags.format === "adapter") return adapterFileSet(flags.out, adapter, model);
  // What an export that was cut short has left would load in place of the new weights.
  const obsolete = [WEIGHTS_FILE, WEIGHTS_INDEX];
  return { files: await exportMerged(adapter, model, job), keyFile: KEY_FILES.merged, obsolete };
}

function checkOut({ out, format, overwrite }: ExportFlags): void {
  if (!existsSync(out)) return;
  const isFolder = statSync(out).isDirectory();
  if (isFolder === (format === "run"))
    throw new MeritError(
      `--out ${out} is a ${isFolder ? "folder, and a run is one file" : "file, not a folder"}.`,
    );
  if (format === "run") {
    if (overwrite) return;
    throw new MeritError(`${out} exists. Choose another --out, or add --overwrite.`);
  }
  checkUnlocked(out);
  const isRetry = isHalfWritten(out, KEY_FILES[format]);
  if (existsSync(join(out, RUN_FOLDER)) && !(isRetry && format === "job"))
    throw new MeritError(`${out} holds a run or a job. Choose another --out.`);
  if (isRetry) return;
  if (format === "adapter") checkHoldsNoMergedModel(out);
  // transformers would load the earlier files in place of the new ones.
  const rival =
    format === "merged" &&
    [ADAPTER_CONFIG, WEIGHTS_FILE, WEIGHTS_INDEX].find((name) => existsSync(join(out, name)));
  if (rival) throw new MeritError(`${out} already holds ${rival}. Remove it, or choose another --out.`);
  const leftovers = [LOCK_FILE, ...draftsIn(out)];
  if (!overwrite && readdirSync(out).some((name) => !leftovers.includes(name)))
    throw new MeritError(`${out} is not empty. Choose another --out, or add --overwrite.`);
}

/** These two give the bytes that they wrote. */
async function exportFile(path: string, { out }: ExportFlags): Promise<number> {
  const run = await openRun(path);
  const bytes = await packRun(run).finally(() => sayDamage(run));
  await writeOutput(out, bytes);
  return bytes.length;
}

async function exportFolder(path: string, flags: ExportFlags): Promise<number> {
  const job = { onProgress: showProgress, signal: abortOnInterrupt() };
  const set = await fileSetOf(path, flags, job);
  try {
    const unlock = lockFolder(flags.out);
    await replaceFiles(flags.out, set, job).finally(unlock);
  } catch (error) {
    throw error instanceof Error && "syscall" in error
      ? savingError(`the export in ${flags.out}`, error)
      : error;
  }
  return exportSize(set.files);
}

async function runExport(path: string, flags: ExportFlags): Promise<void> {
  const { format, out } = flags;
  if (flags.checkpoint && (format === "job" || format === "run"))
    throw new MeritError("--checkpoint is for an adapter or a merged model. A run keeps both.");
  checkOut(flags);
  const bytes = await (format === "run" ? exportFile : exportFolder)(path, flags);
  say(`Wrote ${out} (${formatBytes(bytes)}).`);
  if (format === "job") say("Its README.md says how to start it with torchrun.");
}

export function addExportCommand(program: Command): void {
  program
    .command("export")
    .description("write a run as a PEFT adapter, a merged model, a cluster job or one file")
    .argument("<run>", "a run's folder or file")
    .addOption(
      new Option("--format <name>", "what to write")
        .choices(["adapter", "merged", "job", "run"])
        .default("adapter"),
    )
    .requiredOption("--out <path>", "the folder to write; for a run, the file")
    .addOption(
      new Option("--checkpoint <which>", "the last, by default, or the best on validation").choices([
        "last",
        "best",
      ]),
    )
    .addOption(modelOption())
    .option("--overwrite", "write where there are files already")
    .action(runExport);
}
