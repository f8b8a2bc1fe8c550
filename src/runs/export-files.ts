// The files of an export, and the two ways out for them: into a store, or as one ZIP stream.
import { makeZip } from "client-zip";
import type { FileStore } from "../core/file-store.ts";
import type { JobOptions } from "../core/job.ts";

/** A file that is made while it is read, as it may be larger than memory. */
export interface StreamedFile {
  size: number;
  chunks(): AsyncIterable<Uint8Array>;
}

export type ExportFiles = Map<string, Uint8Array | StreamedFile>;

function sizeOf(file: Uint8Array | StreamedFile): number {
  return file instanceof Uint8Array ? file.length : file.size;
}

export function exportSize(files: ExportFiles): number {
  return [...files.values()].reduce((sum, file) => sum + sizeOf(file), 0);
}

/** Each file as a stream that reports to `job` and is stopped by it. */
function watched(files: ExportFiles, job: JobOptions): { path: string; input: AsyncIterable<Uint8Array> }[] {
  const total = exportSize(files);
  let done = 0;
  async function* stream(file: Uint8Array | StreamedFile): AsyncGenerator<Uint8Array> {
    for await (const chunk of file instanceof Uint8Array ? [file] : file.chunks()) {
      job.signal?.throwIfAborted();
      yield chunk;
      job.onProgress?.({ label: "Exporting", done: (done += chunk.length), total, unit: "bytes" });
    }
  }
  return [...files].map(([path, file]) => ({ path, input: stream(file) }));
}

export async function writeExport(store: FileStore, files: ExportFiles, job: JobOptions = {}): Promise<void> {
  for (const { path, input } of watched(files, job)) await store.write(path, input);
}

/** Stored, as weights do not compress, and in ZIP64 past 4 GiB. */
export function zipExport(
  folder: string,
  files: ExportFiles,
  job: JobOptions = {},
): ReadableStream<Uint8Array> {
  return makeZip(watched(files, job).map(({ path, input }) => ({ name: `${folder}/${path}`, input })));
}
