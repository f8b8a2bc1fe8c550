// From a path to a stored run and its base.
import { existsSync, statSync } from "node:fs";
import { MeritError } from "../core/errors.ts";
import type { JobOptions } from "../core/job.ts";
import { type ModelFiles, openModel } from "../hub/model-files.ts";
import type { Adapter, ModelSource } from "../hub/types.ts";
import { RECORD_FILE } from "../runs/layout.ts";
import { unpackRun } from "../runs/run-file.ts";
import { StoredRun } from "../runs/stored-run.ts";
import { folderStore, openFile } from "./folder-store.ts";
import { openModelAndAdapter } from "./model-input.ts";

/** A run's folder or a run file. Undefined for a folder that holds no run, such as an adapter's. */
export async function findRunAt(path: string): Promise<StoredRun | undefined> {
  if (!existsSync(path)) throw new MeritError(`There is no folder or file ${path}.`);
  return statSync(path).isDirectory()
    ? StoredRun.open(folderStore(path))
    : unpackRun((await openFile(path))!, path);
}

export async function openRun(path: string): Promise<StoredRun> {
  const run = await findRunAt(path);
  if (!run) throw new MeritError(`${path} holds no run: it has no ${RECORD_FILE}.`);
  return run;
}

/** A base as a run recorded it. `moved` is the value of `flag`, for a base that is now elsewhere. */
export async function openRecordedBase(
  { base, bundled }: { base: Adapter["base"]; bundled?: ModelSource },
  { flag, moved }: { flag: string; moved?: string },
  job: JobOptions,
): Promise<ModelFiles> {
  const { name, revision, quantize } = base;
  if (moved !== undefined && moved !== name)
    return (await openModelAndAdapter({ model: moved, quantize }, job)).model;
  if (bundled) return { ...(await openModel(bundled, job)), quantize };
  try {
    return (await openModelAndAdapter({ model: revision ? `${name}@${revision}` : name, quantize }, job))
      .model;
  } catch (error) {
    if (!(error instanceof MeritError)) throw error;
    throw new MeritError(
      `The run needs ${base.name}. ${error.message} If it is elsewhere, give it with ${flag}.`,
    );
  }
}

export async function openRunModel(
  run: StoredRun,
  moved: string | undefined,
  job: JobOptions,
): Promise<ModelFiles> {
  return openRecordedBase(
    { base: run.record.base, bundled: await run.bundledBase() },
    { flag: "--model", moved },
    job,
  );
}
