// The small files of a model or an adapter, read with messages that say which file is wrong, and how.
import { DamagedFileError, messageOf } from "../core/errors.ts";
import { type ReadableFile, readText } from "../core/file-store.ts";
import type { JobOptions } from "../core/job.ts";
import type { ModelSource } from "./types.ts";

const LFS_POINTER = "version https://git-lfs";

/** Names the stand-ins that arrive in place of a real file. */
export function describeStandIn(opening: string): string | undefined {
  if (opening.startsWith(LFS_POINTER)) {
    return "is a Git LFS pointer, not the file itself. Run `git lfs pull` in its folder";
  }
  if (/^\s*<(!doctype|html)/i.test(opening)) return "is a web page, not the file itself. Download it again";
  return undefined;
}

/** Runs `parse` on a file, and drops the file from the source's cache if it proves to be damaged. */
export async function parseFile<T>(
  source: ModelSource,
  path: string,
  parse: (file: ReadableFile, label: string) => Promise<T>,
  job?: JobOptions,
): Promise<T | undefined> {
  job?.signal?.throwIfAborted();
  const file = await source.open(path, job);
  try {
    return file && (await parse(file, `${path} of ${source.name}`));
  } catch (error) {
    if (error instanceof DamagedFileError) await source.discard?.(path);
    throw error;
  }
}

/** Python writes Infinity and NaN, which JSON lacks. Strings are matched so that they are left alone. */
function parsePythonJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    const stringOrConstant = /"[^"\\]*(?:\\.[^"\\]*)*"|-?Infinity|NaN/g;
    return JSON.parse(text.replace(stringOrConstant, (match) => (match.startsWith('"') ? match : "null")));
  }
}

async function parseJson(file: ReadableFile, label: string): Promise<unknown> {
  const text = await readText(file);
  try {
    return parsePythonJson(text);
  } catch (error) {
    const problem = describeStandIn(text) ?? `is damaged or cut off: it is not JSON (${messageOf(error)})`;
    throw new DamagedFileError(`${label} ${problem}.`);
  }
}

/** Undefined if there is no such file. */
export function readJson(source: ModelSource, path: string, job?: JobOptions): Promise<unknown> {
  return parseFile(source, path, parseJson, job);
}
