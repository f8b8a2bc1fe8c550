import { DataError } from "../core/errors.ts";
import { formatBytes, formatCount } from "../core/format.ts";

/** Rows live in the JavaScript heap, which ends at about 4 GB in a browser and in Node. */
export const LIMITS = {
  /** Of all files together, after decompression. */
  bytes: 2 ** 30,
  /** Of a workbook's XML, or of JSON outside any list: each is parsed as one string. */
  documentBytes: 384 * 2 ** 20,
  rows: 2_000_000,
  rowCharacters: 8_000_000,
  depth: 64,
  /** Of a table, empty cells and the lines within cells included. */
  cells: 30_000_000,
};

export function tooLarge(name: string, limit = LIMITS.bytes): DataError {
  return new DataError(
    `${name} takes the data past the limit of ${formatBytes(limit)}, uncompressed. Use a part of it.`,
  );
}

export function tooMany(name: string, limit: number, noun: string): DataError {
  return new DataError(
    `${name} takes the data past the limit of ${formatCount(limit, noun)}. Use a part of it.`,
  );
}

export function rowTooLong(place: string): DataError {
  return new DataError(
    `${place}: the row is longer than the limit of ${formatCount(LIMITS.rowCharacters, "character")}. ` +
      "Remove it, or look for a missing quote or bracket.",
  );
}

export function tooDeep(place: string): DataError {
  return new DataError(`${place}: the row is nested deeper than the limit of ${LIMITS.depth} levels.`);
}
