// config.json, as transformers 4 and 5 write it. Defaults are those of transformers' own config classes.
import { z } from "zod";
import { MeritError } from "../core/errors.ts";
import { checkShape, isSet } from "./json-file.ts";
import type { DecoderConfig, Dtype, EncoderConfig, ModelConfig } from "./types.ts";

const FILE = "config.json";
const FAMILIES = ["llama", "qwen2", "qwen3", "bert"] as const;
const WIDTH_MULTIPLE = 8;
const MAX_HEAD_DIM = 256;
const DTYPES: Record<string, Dtype | undefined> = { bfloat16: "bf16", float16: "f16" };

const size = z.int().positive();
const positive = z.number().positive();

const ropeSchema = z.looseObject({
  rope_type: z.string().nullish(),
  type: z.string().nullish(),
  rope_theta: positive.nullish(),
  partial_rotary_factor: z.number().nullish(),
});

const llama3Schema = z.object({
  factor: positive,
  low_freq_factor: positive,
  high_freq_factor: positive,
  original_max_position_embeddings: size.nullish(),
});

const configSchema = z.looseObject({
  num_hidden_layers: size,
  hidden_size: size,
  intermediate_size: size,
  num_attention_heads: size,
  vocab_size: size,
  num_key_value_heads: size.nullish(),
  head_dim: size.nullish(),
  max_position_embeddings: size.nullish(),
  type_vocab_size: size.nullish(),
  rms_norm_eps: positive.nullish(),
  layer_norm_eps: positive.nullish(),
  rope_theta: positive.nullish(),
  rope_scaling: ropeSchema.nullish(),
  rope_parameters: ropeSchema.nullish(),
  max_window_layers: z.int().nullish(),
  layer_types: z.array(z.string()).nullish(),
  dtype: z.string().nullish(),
  torch_dtype: z.string().nullish(),
});

type Fields = z.output<typeof configSchema>;

function refuse(feature: string, key: string, value: unknown): never {
  const shown = typeof value === "object" ? "" : `: ${JSON.stringify(value)}`;
  throw new MeritError(
    `This model uses ${feature} (${key}${shown} in ${FILE}), which Merit does not support.`,
  );
}

function expectValue(
  fields: Record<string, unknown>,
  key: string,
  allowed: unknown[],
  feature: string,
): void {
  const value = fields[key];
  if (value !== undefined && value !== null && !allowed.includes(value)) refuse(feature, key, value);
}

function familyOf(json: unknown): ModelConfig["family"] {
  const { model_type: type } = checkShape(z.object({ model_type: z.string() }), json, FILE);
  const family = FAMILIES.find((name) => name === type);
  if (family) return family;
  throw new MeritError(
    `The architecture "${type}" is not supported. Merit trains these model types: ${FAMILIES.join(", ")}.`,
  );
}

function parseRope(fields: Fields, maxPositions: number): DecoderConfig["rope"] {
  const key = isSet(fields.rope_scaling) ? "rope_scaling" : "rope_parameters";
  const rope = fields[key] ?? {};
  for (const holder of [fields, rope]) {
    expectValue(holder, "partial_rotary_factor", [1], "rotary positions on part of each head");
  }
  expectValue(fields, "rope_interleaved", [false], "interleaved rotary positions");
  const theta = rope.rope_theta ?? fields.rope_theta ?? fields.rope_parameters?.rope_theta ?? 10_000;
  const type = rope.rope_type ?? rope.type ?? "default";
  if (type === "default") return { theta };
  if (type !== "llama3") refuse(`${type} RoPE scaling`, `${key}.rope_type`, type);
  const llama3 = checkShape(llama3Schema, rope, `${key} in ${FILE}`);
  return {
    theta,
    scaling: {
      factor: llama3.factor,
      lowFrequencyFactor: llama3.low_freq_factor,
      highFrequencyFactor: llama3.high_freq_factor,
      originalMaxPositions: llama3.original_max_position_embeddings ?? maxPositions,
    },
  };
}

/** Qwen configs name a window even where no layer uses it. */
function checkFullAttention(fields: Fields): void {
  const other = fields.layer_types?.find((type) => type !== "full_attention");
  if (other) refuse(other.replace("sliding_", "sliding-window ").replaceAll("_", " "), "layer_types", other);
  const reachesALayer = (fields.max_window_layers ?? 28) < fields.num_hidden_layers;
  if (!fields.layer_types && fields.use_sliding_window && fields.sliding_window !== null && reachesALayer) {
    refuse("sliding-window attention", "use_sliding_window", true);
  }
}

type CommonShape = Pick<ModelConfig, "layers" | "hidden" | "intermediate" | "heads" | "vocab" | "dtype">;

function parseDecoder(family: DecoderConfig["family"], fields: Fields, shape: CommonShape): DecoderConfig {
  expectValue(fields, "hidden_act", ["silu", "swish"], "an activation other than SiLU");
  expectValue(fields, "is_causal", [true], "bidirectional attention in a decoder");
  checkFullAttention(fields);
  const maxPositions = fields.max_position_embeddings ?? (family === "llama" ? 2048 : 32_768);
  const attentionBias = family !== "qwen2" && fields.attention_bias === true;
  return {
    family,
    ...shape,
    kvHeads: fields.num_key_value_heads ?? shape.heads,
    headDim: fields.head_dim ?? (family === "qwen3" ? 128 : Math.floor(shape.hidden / shape.heads)),
    maxPositions,
    normEpsilon: fields.rms_norm_eps ?? 1e-6,
    rope: parseRope(fields, maxPositions),
    qkvBias: family === "qwen2" || attentionBias,
    outputBias: attentionBias,
    mlpBias: family === "llama" && fields.mlp_bias === true,
    qkNorm: family === "qwen3",
    tiedEmbeddings: fields.tie_word_embeddings === true,
  };
}

function parseEncoder(fields: Fields, shape: CommonShape): EncoderConfig {
  expectValue(fields, "hidden_act", ["gelu", "gelu_python"], "an activation other than exact GELU");
  expectValue(fields, "position_embedding_type", ["absolute"], "positions that are not absolute");
  expectValue(fields, "is_decoder", [false], "BERT as a decoder");
  expectValue(fields, "add_cross_attention", [false], "cross-attention");
  return {
    family: "bert",
    ...shape,
    kvHeads: shape.heads,
    headDim: shape.hidden / shape.heads,
    maxPositions: fields.max_position_embeddings ?? 512,
    normEpsilon: fields.layer_norm_eps ?? 1e-12,
    tokenTypes: fields.type_vocab_size ?? 2,
  };
}

function checkWidths({ hidden, intermediate, headDim, heads, kvHeads }: ModelConfig): void {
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
  const family = familyOf(json);
  const fields = checkShape(configSchema, json, FILE);
  if (isSet(fields.quantization_config)) {
    refuse("quantised weights", "quantization_config", fields.quantization_config);
  }
  if (isSet(fields.auto_map)) refuse("Python code of its own", "auto_map", fields.auto_map);
  const shape = {
    layers: fields.num_hidden_layers,
    hidden: fields.hidden_size,
    intermediate: fields.intermediate_size,
    heads: fields.num_attention_heads,
    vocab: fields.vocab_size,
    dtype: DTYPES[fields.dtype ?? fields.torch_dtype ?? ""] ?? "f32",
  };
  const config = family === "bert" ? parseEncoder(fields, shape) : parseDecoder(family, fields, shape);
  checkWidths(config);
  return config;
}
