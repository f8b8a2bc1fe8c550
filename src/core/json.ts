// Checking and writing JSON.
import type { z } from "zod";
import { MeritError } from "./errors.ts";

export function checkShape<T extends z.ZodType>(schema: T, json: unknown, label: string): z.output<T> {
  const result = schema.safeParse(json);
  if (result.success) return result.data;
  const errors = result.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.join(".")}: ${message}` : message,
  );
  throw new MeritError(`${label} is not valid. ${errors.slice(0, 5).join("; ")}.`);
}

export function jsonBytes(value: unknown): Uint8Array {
  return new TextEncoder().encode(`${JSON.stringify(value, null, 2)}\n`);
}

/** False for what a config writes when a feature is off: null, false, "", [] and {}. */
export function isSet(value: unknown): boolean {
  return typeof value === "object" && value !== null ? Object.keys(value).length > 0 : Boolean(value);
}
