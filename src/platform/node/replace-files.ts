// Replaces a set of files that belong together, such as an adapter's. The new ones are first written to a draft
// folder, so a full disk or a kill leaves the old set whole. While they are moved into place, the one file without
// which no tool loads the set, its key file, is away. A mix of old and new therefore never loads.
import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { JobOptions } from "../../core/job.ts";
import { type ExportFiles, writeExport } from "../../runs/export-files.ts";
import { draftOf, draftsIn, folderStore, makeFolder, sweepDrafts } from "./folder-store.ts";

export interface FileSet {
  files: ExportFiles;
  keyFile: string;
  /** What belongs to the old set and must not outlast it. */
  obsolete?: string[];
}

/** Whether a process was killed while it wrote such a set, and left none that loads. */
export function isHalfWritten(folder: string, keyFile: string): boolean {
  return !existsSync(join(folder, keyFile)) && draftsIn(folder, basename(keyFile)).length > 0;
}

/** The caller holds the folder's lock. */
export async function replaceFiles(
  folder: string,
  { files, keyFile, obsolete = [] }: FileSet,
  job?: JobOptions,
): Promise<void> {
  const paths = [...[...files.keys()].filter((path) => path !== keyFile), keyFile];
  for (const part of new Set(paths.map(dirname))) sweepDrafts(join(folder, part));
  const draft = draftOf(join(folder, basename(keyFile)));
  try {
    await writeExport(folderStore(draft), new Map(paths.map((path) => [path, files.get(path)!])), job);
  } catch (error) {
    await rm(draft, { recursive: true, force: true });
    throw error;
  }
  for (const path of [keyFile, ...obsolete]) await rm(join(folder, path), { recursive: true, force: true });
  for (const path of paths) {
    makeFolder(dirname(join(folder, path)));
    await rename(join(draft, path), join(folder, path));
  }
  await rm(draft, { recursive: true });
}
