// merit export: a run as an adapter, a merged model, a cluster job or one file. The run itself is only read.
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type Command, Option } from "commander";
import { MeritError } from "../core/errors.ts";
import { formatBytes } from "../core/format.ts";
import type { JobOptions } from "../core/job.ts";
import { ADAPTER_CONFIG } from "../hub/adapter-format.ts";
import { writeAdapter } from "../hub/adapter-writer.ts";
import { WEIGHTS_FILE, WEIGHTS_INDEX } from "../hub/checkpoint.ts";
import type { ModelFiles } from "../hub/model-files.ts";
import type { Adapter } from "../hub/types.ts";
import type { Which } from "../runs/checkpoints.ts";
import { type ExportFiles, exportSize, writeExport } from "../runs/export-files.ts";
import { exportMerged } from "../runs/export-merged.ts";
import { exportJob } from "../runs/export-job.ts";
import { RUN_FOLDER } from "../runs/layout.ts";
import { packRun } from "../runs/run-file.ts";
import { savingFault } from "../runs/saving-fault.ts";
import type { StoredRun } from "../runs/stored-run.ts";
import { folderStore } from "./folder-store.ts";
import { abortOnInterrupt } from "./interrupt.ts";
import { modelOption, openModelAndAdapter } from "./model-input.ts";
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

function sayDamage(run: StoredRun): void {
  for (const fault of run.checkpoints.damaged.values()) say(`${fault} An earlier checkpoint is used.`);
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
    throw new MeritError(damage ?? `${path} has ${lack}.`);
  }
  sayDamage(run);
  return { adapter, model: await openRunModel(run, flags.model, job) };
}

async function filesOf(path: string, flags: ExportFlags, job: JobOptions): Promise<ExportFiles> {
  if (flags.format === "adapter" || flags.format === "merged") {
    const { adapter, model } = await readTrained(path, flags, job);
    return flags.format === "adapter" ? writeAdapter(adapter, model) : exportMerged(adapter, model, job);
  }
  if (flags.checkpoint)
    throw new MeritError("--checkpoint is for an adapter or a merged model. A run keeps both.");
  const run = await openRun(path);
  if (flags.format === "run")
    return new Map([[basename(flags.out), await packRun(run).finally(() => sayDamage(run))]]);
  const parts = await readStoredRun(run, { model: flags.model, out: path }, job);
  const files = await exportJob({ run, ...parts }, job);
  sayDamage(run);
  if (parts.judge && !parts.judge.model)
    say(`The second scorer, ${parts.judge.name}, runs only in Merit, and is left out.`);
  return files;
}

function checkOut({ out, format, overwrite }: ExportFlags): void {
  if (!existsSync(out)) return;
  const isFolder = statSync(out).isDirectory();
  if (isFolder === (format === "run"))
    throw new MeritError(
      `--out ${out} is a ${isFolder ? "folder, and a run is one file" : "file, not a folder"}.`,
    );
  if (isFolder && existsSync(join(out, RUN_FOLDER)))
    throw new MeritError(`${out} holds a run or a job. Choose another --out.`);
  // transformers would load the earlier files in place of the new ones.
  const rival =
    format === "merged" &&
    [ADAPTER_CONFIG, WEIGHTS_FILE, WEIGHTS_INDEX].find((name) => existsSync(join(out, name)));
  if (rival) throw new MeritError(`${out} already holds ${rival}. Remove it, or choose another --out.`);
  if (!overwrite && (!isFolder || readdirSync(out).length > 0))
    throw new MeritError(
      `${out} ${isFolder ? "is not empty" : "exists"}. Choose another --out, or add --overwrite.`,
    );
}

async function runExport(path: string, flags: ExportFlags): Promise<void> {
  const { format, out } = flags;
  checkOut(flags);
  const job = { onProgress: showProgress, signal: abortOnInterrupt() };
  const files = await filesOf(path, flags, job);
  await writeExport(folderStore(format === "run" ? dirname(out) : out), files, job).catch(
    (error: unknown) => {
      throw error instanceof Error && "syscall" in error ? savingFault("the export", error) : error;
    },
  );
  say(`Wrote ${out} (${formatBytes(exportSize(files))}).`);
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
