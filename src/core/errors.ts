/** A failure that the user can act on. Its message names the cause and is shown without a stack trace. */
export class MeritError extends Error {
  override name = "MeritError";
}

/** The data cannot be read, or does not suit what it was given for. */
export class DataError extends MeritError {
  override name = "DataError";
}

/** An option is wrong, missing, or at odds with another. */
export class SettingsError extends MeritError {
  override name = "SettingsError";
}

/** A file, a folder or a Hub repository is not there. */
export class NotFoundError extends MeritError {
  override name = "NotFoundError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A file that is not what it should be. A fresh download or another copy might mend it. */
export class DamagedFileError extends MeritError {
  override name = "DamagedFileError";
}
