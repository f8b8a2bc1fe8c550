// A run's JSON files, each of which states its format's version.
import type { z } from "zod";
import { DamagedFileError, MeritError, messageOf } from "../core/errors.ts";
import { checkShape } from "../core/json.ts";

/** Such a file is left alone: it is not damaged, and a newer Merit can still use it. */
export class NewerFormatError extends MeritError {
  override name = "NewerFormatError";
}

export function parseStored<T extends z.ZodType>(
  schema: T,
  bytes: Uint8Array,
  label: string,
  newest?: number,
): z.output<T> {
  try {
    const json = JSON.parse(new TextDecoder().decode(bytes)) as { version?: unknown } | null;
    if (newest !== undefined && typeof json?.version === "number" && json.version > newest) {
      throw new NewerFormatError(
        `${label} was written by a newer Merit: its format is version ${json.version}, and this Merit reads ` +
          `up to ${newest}. Update Merit. Nothing was changed.`,
      );
    }
    return checkShape(schema, json, label);
  } catch (error) {
    if (error instanceof NewerFormatError) throw error;
    throw new DamagedFileError(
      error instanceof MeritError ? error.message : `${label} is damaged: ${messageOf(error)}.`,
    );
  }
}

export function jsonLinesBytes(values: readonly unknown[]): Uint8Array {
  return new TextEncoder().encode(values.map((value) => `${JSON.stringify(value)}\n`).join(""));
}

export function linesOf(bytes: Uint8Array): string[] {
  return new TextDecoder()
    .decode(bytes)
    .split("\n")
    .filter((line) => line.trim() !== "");
}
