// The families that Merit trains, and config.json read by the right one.
import { z } from "zod";
import { MeritError } from "../core/errors.ts";
import { checkShape } from "../core/json.ts";
import { bert } from "./bert.ts";
import { FILE } from "./fields.ts";
import { llama } from "./llama.ts";
import { qwen2 } from "./qwen2.ts";
import { qwen3 } from "./qwen3.ts";
import type { Family, ModelConfig, Shape } from "./types.ts";

export const FAMILIES: Family[] = [llama, qwen2, qwen3, bert];

const WIDTH_MULTIPLE = 8;
const MAX_HEAD_DIM = 256;

function checkWidths({ hidden, intermediate, headDim, heads, kvHeads }: Shape): void {
  const widths = { hidden_size: hidden, intermediate_size: intermediate, head_dim: headDim };
  for (const [key, width] of Object.entries(widths)) {
    if (width === 0 || width % WIDTH_MULTIPLE !== 0) {
      throw new MeritError(`This model's ${key} is ${width}; Merit needs a multiple of ${WIDTH_MULTIPLE}.`);
    }
  }
  if (headDim > MAX_HEAD_DIM) {
    throw new MeritError(`This model's head_dim is ${headDim}; Merit supports at most ${MAX_HEAD_DIM}.`);
  }
  if (heads % kvHeads !== 0) {
    throw new MeritError(
      `${FILE} is not valid. num_attention_heads (${heads}) is not a multiple of num_key_value_heads (${kvHeads}).`,
    );
  }
}

export function parseConfig(json: unknown): ModelConfig {
  const fields = checkShape(z.looseObject({ model_type: z.string() }), json, FILE);
  const family = FAMILIES.find(({ name }) => name === fields.model_type);
  if (!family) {
    const names = FAMILIES.map(({ name }) => name).join(", ");
    throw new MeritError(
      `The architecture "${fields.model_type}" is not supported. Merit trains these model types: ${names}.`,
    );
  }
  const { name, className, tensorPrefix } = family;
  const config = { family: name, className, tensorPrefix, ...family.read(fields) };
  checkWidths(config);
  return config;
}
