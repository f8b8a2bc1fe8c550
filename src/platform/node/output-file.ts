// Single files that a command writes. Their paths are checked before the work, and each is replaced as a whole.
import { accessSync, chmodSync, constants, realpathSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { MeritError } from "../../core/errors.ts";
import { writeFailure } from "../../runs/saving-error.ts";
import { folderStore, sweepDrafts } from "./folder-store.ts";

export function cannotWrite(path: string, error: unknown): MeritError {
  return error instanceof MeritError ? error : new MeritError(`Cannot write ${path}: ${writeFailure(error)}`);
}

/** The same for two names of one file. */
function identityOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? `${stats.dev}:${stats.ino}` : resolve(path);
}

export function checkOutputs(outputs: readonly string[], inputs: readonly string[], overwrite = false): void {
  for (const path of outputs) {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory() || /(^|[\\/])$/.test(path))
      throw new MeritError(`"${path}" is a folder. Name a file to write.`);
    try {
      accessSync(stats ? path : dirname(path), constants.W_OK);
    } catch (error) {
      throw cannotWrite(path, error);
    }
  }
  // An input may be a URL, which is no path at all on some systems.
  const taken = new Set(inputs.filter((input) => !input.includes("://")).map(identityOf));
  for (const path of outputs) {
    if (taken.has(identityOf(path)))
      throw new MeritError(`${path} is named twice, and writing it would lose what it holds.`);
    if (!overwrite && statSync(path, { throwIfNoEntry: false })?.isFile())
      throw new MeritError(`${path} exists. Name another file, or replace it with --overwrite.`);
    taken.add(identityOf(path));
  }
}

export async function writeOutput(path: string, content: string | Uint8Array | Blob): Promise<void> {
  const bytes =
    content instanceof Blob ? content.stream() : typeof content === "string" ? Buffer.from(content) : content;
  try {
    const earlier = statSync(path, { throwIfNoEntry: false });
    // A pipe or a device, such as /dev/stdout, cannot be replaced.
    if (earlier && !earlier.isFile()) return await writeFile(path, bytes);
    const target = earlier ? realpathSync(path) : path;
    sweepDrafts(dirname(target), basename(target));
    await folderStore(dirname(target)).write(basename(target), bytes);
    if (earlier && statSync(target).mode !== earlier.mode) chmodSync(target, earlier.mode);
  } catch (error) {
    throw cannotWrite(path, error);
  }
}
