// What the name of some data stands for: a file, a pipe, a URL or a Hub data set.
import { createReadStream, existsSync, openAsBlob, type Stats } from "node:fs";
import { access, constants, stat } from "node:fs/promises";
import { addAbortSignal } from "node:stream";
import { DataError, messageOf, NotFoundError } from "../../core/errors.ts";
import type { JobOptions } from "../../core/job.ts";
import { LIMITS, tooLarge } from "../../data/limits.ts";
import { fetchDataFiles, isRemote } from "../../data/remote.ts";
import type { DataFile, RemoteOptions } from "../../data/types.ts";

async function readPipe(name: string, pipe: AsyncIterable<Uint8Array<ArrayBuffer>>): Promise<DataFile> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let bytes = 0;
  for await (const chunk of pipe) {
    if ((bytes += chunk.length) > LIMITS.bytes) throw tooLarge(name);
    chunks.push(chunk);
  }
  return { name, blob: new Blob(chunks) };
}

async function openLocal(path: string, stats: Stats): Promise<DataFile> {
  if (stats.isDirectory()) throw new DataError(`${path} is a folder. Name the files in it.`);
  // Checked here, as the size of a file's Blob wraps at 4 GiB in Node 20.
  if (stats.size > LIMITS.bytes) throw tooLarge(path);
  await access(path, constants.R_OK).catch((error: unknown) => {
    throw new DataError(`Cannot read ${path}: ${messageOf(error)}`);
  });
  return stats.isFile()
    ? { name: path, blob: await openAsBlob(path) }
    : readPipe(path, createReadStream(path));
}

export async function openDataFiles(
  source: string,
  hub: RemoteOptions,
  job: JobOptions,
): Promise<DataFile[]> {
  if (source === "-")
    return [
      await readPipe(
        "standard input",
        job.signal ? addAbortSignal(job.signal, process.stdin) : process.stdin,
      ),
    ];
  const stats = await stat(source).catch(() => undefined);
  if (stats) return [await openLocal(source, stats)];
  // A mistyped path is not sent to the Hub.
  if (!isRemote(source) || existsSync(source.split("/")[0]))
    throw new NotFoundError(`There is no file ${source}.`);
  return fetchDataFiles(source, hub, job);
}
