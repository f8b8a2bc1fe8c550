// What every reader is given and gives back.
import { DataError, MeritError } from "../../core/errors.ts";
import type { Pacer } from "../../core/pacer.ts";
import { LIMITS, tooLarge, tooMany } from "../limits.ts";
import type { DataFile, FileSummary, ReadOptions, Row } from "../types.ts";

export type FileRow = Omit<Row, "file" | "container">;

export interface Reading extends DataFile, ReadOptions {
  pacer: Pacer;
  /** What earlier files have left of the limits. */
  room: { bytes: number; rows: number };
}

/** What a reader has to tell about a file, added to as it goes. */
export type Remarks = Pick<FileSummary, "notes" | "firstRow" | "leftOut">;

export interface ReadFile extends Remarks, Pick<FileSummary, "container" | "encoding"> {
  rows: FileRow[];
}

export function unreadableRow(line: number, reason: string, text: string): FileRow {
  return { line, fields: {}, error: { reason, text } };
}

export function checkRoom({ name, room }: Reading, { bytes = 0, rows = 0 }): void {
  if (bytes > room.bytes) throw tooLarge(name);
  if (rows > room.rows) throw tooMany(name, LIMITS.rows, "row");
}

/** Gives a library's error the file's name. A refusal passes as it is. */
export function damaged(reading: Reading, format: string, error: unknown): MeritError {
  if (error instanceof MeritError) return error;
  const detail = error instanceof Error ? ` (${error.message})` : "";
  return new DataError(`${reading.name} cannot be read as ${format}: it is cut off or damaged${detail}.`, {
    cause: error,
  });
}
