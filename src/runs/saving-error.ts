import { MeritError, messageOf } from "../core/errors.ts";
import { isStorageFull } from "../core/file-store.ts";

export class SavingError extends MeritError {
  override name = "SavingError";
}

const CAUSES: Record<string, string | undefined> = {
  EROFS: "the disk is read-only",
  EACCES: "you do not have permission to write there",
  ENOENT: "its folder does not exist",
  ENOTDIR: "a part of its path is a file, not a folder",
};

/** Why a write failed, as the end of a sentence. */
export function writeFailure(error: unknown): string {
  if (isStorageFull(error)) return "the disk is full. Free some space.";
  return `${CAUSES[(error as { code?: string })?.code ?? ""] ?? messageOf(error).replace(/\.$/, "")}.`;
}

/** Words a failed write. `what` completes "Could not save". */
export function savingError(what: string, error: unknown): SavingError {
  return new SavingError(`Could not save ${what}: ${writeFailure(error)}`, { cause: error });
}
