// The families that Merit trains, and config.json read by the right one.
import { z } from "zod";
import { MeritError } from "../core/errors.ts";
import { checkShape } from "../core/json.ts";
import { bert } from "./bert.ts";
import { distilbert } from "./distilbert.ts";
import { FILE } from "./fields.ts";
import { gemma2 } from "./gemma2.ts";
import { gemma3Text } from "./gemma3-text.ts";
import { llama } from "./llama.ts";
import { mistral } from "./mistral.ts";
import { modernbert } from "./modernbert.ts";
import { qwen2 } from "./qwen2.ts";
import { qwen3 } from "./qwen3.ts";
import { roberta } from "./roberta.ts";
import type { Family, ModelConfig, Shape } from "./types.ts";
import { xlmRoberta } from "./xlm-roberta.ts";

export const FAMILIES: Family[] = [
  ...[llama, qwen2, qwen3, mistral, gemma2, gemma3Text],
  ...[bert, roberta, xlmRoberta, distilbert, modernbert],
];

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
  const { name, className, classifierName, tensorPrefix } = family;
  const config = { family: name, className, classifierName, tensorPrefix, ...family.read(fields) };
  checkWidths(config);
  return config;
}
