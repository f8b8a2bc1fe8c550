// The file store on disk.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { open, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";
import { MeritError } from "../../core/errors.ts";
import type { FileStore, ReadableFile } from "../../core/file-store.ts";

const UNFINISHED = ".unfinished";
const DRAFT = /^(.*)\.[\da-f-]{36}\.unfinished$/s;
/** One read call takes less than 2 GiB. */
const MAX_READ = 2 ** 30;

function undefinedIfMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code === "ENOENT" || error.code === "ENOTDIR") return undefined;
  throw error;
}

/** Not fs.openAsBlob, whose sizes wrap at 4 GiB in Node 20. No handle stays open between reads. */
export async function openFile(path: string): Promise<ReadableFile | undefined> {
  const stats = await stat(path).catch(undefinedIfMissing);
  if (!stats?.isFile()) return undefined;
  return {
    size: stats.size,
    async read(offset, length) {
      const bytes = new Uint8Array(Math.max(0, Math.min(length, stats.size - offset)));
      const handle = await open(path);
      try {
        for (let done = 0; done < bytes.length;) {
          const { bytesRead } = await handle.read(
            bytes,
            done,
            Math.min(bytes.length - done, MAX_READ),
            offset + done,
          );
          if (bytesRead === 0) return bytes.slice(0, done);
          done += bytesRead;
        }
        return bytes;
      } finally {
        await handle.close();
      }
    },
  };
}

/** With its parents. Node's recursive mkdir reports a read-only disk as ENOENT. */
export function makeFolder(path: string): void {
  if (existsSync(path)) return;
  if (dirname(path) !== path) makeFolder(dirname(path));
  try {
    mkdirSync(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
}

/** The first of `stem-1`, `stem-2` and so on that is free. */
export function unusedPath(stem: string): string {
  let serial = 1;
  while (existsSync(`${stem}-${serial}`)) serial++;
  return `${stem}-${serial}`;
}

/** Where to write what will take the place of `path`. */
export function draftOf(path: string): string {
  return `${path}.${randomUUID()}${UNFINISHED}`;
}

/** The names of the drafts directly inside a folder: all of them, or those of one file. */
export function draftsIn(folder: string, file?: string): string[] {
  return (existsSync(folder) ? readdirSync(folder) : []).filter((name) => {
    const target = DRAFT.exec(name)?.[1];
    return target !== undefined && target === (file ?? target);
  });
}

/** Removes what a killed process left half written. No other may be writing it now. */
export function sweepDrafts(folder: string, file?: string): void {
  for (const name of draftsIn(folder, file)) rmSync(resolve(folder, name), { recursive: true, force: true });
}

export function folderStore(root: string): FileStore {
  function locate(path: string): string {
    const target = resolve(root, path);
    const way = relative(root, target);
    if (way.split(sep)[0] === ".." || isAbsolute(way)) throw new MeritError(`${path} is outside ${root}.`);
    return target;
  }

  return {
    open: async (path) => openFile(locate(path)),
    async write(path, content) {
      const target = locate(path);
      const draft = draftOf(target);
      makeFolder(dirname(target));
      try {
        await writeFile(draft, content, { flush: true });
        await rename(draft, target);
      } finally {
        await rm(draft, { force: true });
      }
    },
    async list(folder) {
      const names = (await readdir(locate(folder)).catch(undefinedIfMissing)) ?? [];
      return names.filter((name) => !name.endsWith(UNFINISHED)).sort();
    },
    remove: async (path) => rm(locate(path), { recursive: true, force: true }),
  };
}
