// Llama: RMSNorm before each block, RoPE, SwiGLU, and one more norm at the end. Other decoders build on it.
import { checkFullAttention, expectValue, type Fields, readFields, readRope, readShape } from "./fields.ts";
import type { Architecture, Family, LayerConfig } from "./types.ts";

interface Variation extends Partial<LayerConfig> {
  /** For the keys that config.json leaves out. */
  defaults: { maxPositions: number; headDim?: number };
  biases: { qkv: boolean; output: boolean; mlp: boolean };
}

export function llamaLike(fields: Fields, { defaults, biases, ...changes }: Variation): Architecture {
  expectValue(fields, "hidden_act", ["silu", "swish"], "an activation other than SiLU");
  expectValue(fields, "is_causal", [true], "bidirectional attention in a decoder");
  checkFullAttention(fields);
  const shape = readShape(fields, defaults);
  const layer: LayerConfig = {
    projections: {
      qkv: { names: ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"], hasBias: biases.qkv },
      output: { names: ["self_attn.o_proj"], hasBias: biases.output },
      up: { names: ["mlp.gate_proj", "mlp.up_proj"], hasBias: biases.mlp },
      down: { names: ["mlp.down_proj"], hasBias: biases.mlp },
    },
    normPlacement: "pre",
    attentionNorm: "input_layernorm",
    mlpNorm: "post_attention_layernorm",
    activation: "swiglu",
    rope: readRope(fields, shape.maxPositions),
    scale: 1 / Math.sqrt(shape.headDim),
    ...changes,
  };
  return {
    ...shape,
    causal: true,
    readsPairs: false,
    tokenTypes: 0,
    norm: { kind: "rms", hasBias: false, epsilon: fields.rms_norm_eps ?? 1e-6 },
    embeddings: { words: "embed_tokens" },
    layerPrefix: "layers",
    layerPattern: [layer],
    finalNorm: "norm",
    scoreHead: { name: "score", hasBias: false, pooling: "last" },
    lmHead: fields.tie_word_embeddings === true ? undefined : "lm_head",
    targets: {
      all: ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"],
      usual: ["q_proj", "v_proj"],
    },
  };
}

export const llama: Family = {
  name: "llama",
  className: "Llama",
  tensorPrefix: "model",
  read(json) {
    const hasBias = json.attention_bias === true;
    return llamaLike(readFields(json), {
      defaults: { maxPositions: 2048 },
      biases: { qkv: hasBias, output: hasBias, mlp: json.mlp_bias === true },
    });
  },
};
