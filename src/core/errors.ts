/** A failure that the user can act on. Its message names the cause and is shown without a stack trace. */
export class MeritError extends Error {
  override name = "MeritError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A file that is not what it should be. A fresh download or another copy might mend it. */
export class DamagedFileError extends MeritError {}
