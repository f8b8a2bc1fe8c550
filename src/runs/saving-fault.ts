import { MeritError, messageOf } from "../core/errors.ts";
import { isStorageFull } from "../core/file-store.ts";

export class SavingError extends MeritError {}

/** Words a failed write. `what` completes "Could not save". */
export function savingFault(what: string, error: unknown): SavingError {
  const cause = isStorageFull(error)
    ? "the disk is full. Free some space"
    : messageOf(error).replace(/\.$/, "");
  return new SavingError(`Could not save ${what}: ${cause}.`, { cause: error });
}
