// What the reader and the writer of adapters agree on: file names, PEFT's module paths, and merit.json.
import { z } from "zod";
import type { Adapter, LoraWeights, ModelConfig } from "./types.ts";

export const ADAPTER_CONFIG = "adapter_config.json";
export const ADAPTER_WEIGHTS = "adapter_model.safetensors";
export const MERIT_FILE = "merit.json";
export const README = "README.md";
export const MERIT_FILE_VERSION = 1;
/** The folder in which an export carries a base that is on no hub. */
export const CARRIED_BASE = "base";

/** What PEFT puts before the name of every tensor. */
export const PEFT_PREFIX = "base_model.model.";

export const meritFileSchema = z.object({
  version: z.literal(MERIT_FILE_VERSION),
  encoding: z
    .object({
      template: z.string().nullable(),
      templateVars: z.record(z.string(), z.unknown()),
      date: z.iso.datetime({ offset: true }),
      maxLength: z.int().positive(),
      responseReserve: z.number().min(0).max(1),
    })
    .optional(),
  /** How the base was held in training, if not as it is stored. */
  quantize: z.enum(["int8", "nf4"]).optional(),
});

/** A projection's path inside transformers' sequence classifier. */
export function modulePath(config: ModelConfig, path: string): string {
  return `${config.family === "bert" ? "bert" : "model"}.${path}`;
}

export function headName(config: ModelConfig): string {
  return config.family === "bert" ? "classifier" : "score";
}

export function loraScale({ alpha, rank, rsLora }: Pick<Adapter, "alpha" | "rank" | "rsLora">): number {
  return alpha / (rsLora ? Math.sqrt(rank) : rank);
}

/** Adds scale · B·A to `rows`, which are a weight's whole rows from `firstRow` on. */
export function addLoraUpdate(
  rows: Float32Array,
  firstRow: number,
  { a, b }: LoraWeights,
  shape: Pick<Adapter, "alpha" | "rank" | "rsLora">,
): void {
  const { rank } = shape;
  const [inputs, scale] = [a.length / rank, loraScale(shape)];
  const sums = new Float64Array(inputs);
  for (let row = 0; row * inputs < rows.length; row++) {
    const weights = rows.subarray(row * inputs, (row + 1) * inputs);
    sums.set(weights);
    for (let k = 0; k < rank; k++) {
      const factor = scale * b[(firstRow + row) * rank + k];
      for (let column = 0; column < inputs; column++) sums[column] += factor * a[k * inputs + column];
    }
    weights.set(sums);
  }
}
