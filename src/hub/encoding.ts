// Which encoding applies: what the user chose, else what the weights were trained with, else the defaults.
import { z } from "zod";
import type { Encoding } from "./types.ts";

/** How text was read while the stored formats were at version 1, which record none of this. */
export const VERSION_1_READING = { trim: true, splitSpecialTokens: false, legacyRendering: true };

export const encodingSchema = z.object({
  template: z.string().nullable(),
  templateVars: z.record(z.string(), z.unknown()),
  date: z.iso.datetime({ offset: true }),
  maxLength: z.int().positive(),
  responseReserve: z.number().min(0).max(1),
  trim: z.boolean().default(VERSION_1_READING.trim),
  splitSpecialTokens: z.boolean().default(VERSION_1_READING.splitSpecialTokens),
  legacyRendering: z.boolean().default(VERSION_1_READING.legacyRendering),
}) satisfies z.ZodType<Encoding>;

/** Whatever `chosen` leaves undefined stays as recorded. A newly chosen template is rendered as Python does. */
export function overrideEncoding(
  recorded: Partial<Encoding> | undefined,
  chosen: Partial<Encoding>,
): Partial<Encoding> {
  return {
    ...recorded,
    ...(chosen.template !== undefined && { legacyRendering: false }),
    ...Object.fromEntries(Object.entries(chosen).filter(([, value]) => value !== undefined)),
  };
}
