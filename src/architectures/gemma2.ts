// Gemma 2: Llama, with GeGLU, a norm after each block too, a window in every other layer, and soft caps.
import { expectValue, type Fields, readFields, readNumbers, windowedLayers } from "./fields.ts";
import { llamaLike } from "./llama.ts";
import type { Architecture, Family } from "./types.ts";

/** Unless config.json lists its layers, one in every `period` has no window. */
export function gemmaLike(fields: Fields, period: number, maxPositions: number): Architecture {
  expectValue(
    fields,
    "hidden_activation",
    ["gelu_pytorch_tanh"],
    "an activation other than GELU's tanh form",
  );
  expectValue(fields, "use_bidirectional_attention", [false], "bidirectional attention in a decoder");
  const own = readNumbers(fields, {
    query_pre_attn_scalar: 256,
    sliding_window: 4096,
    attn_logit_softcapping: undefined,
    final_logit_softcapping: undefined,
  });
  const hasBias = fields.attention_bias === true;
  const model = llamaLike(
    // transformers does not read Gemma's hidden_act.
    { num_key_value_heads: 4, tie_word_embeddings: true, ...fields, hidden_act: null, layer_types: null },
    {
      defaults: { maxPositions, headDim: 256 },
      biases: { qkv: hasBias, output: hasBias, mlp: false },
      mlpNorm: "pre_feedforward_layernorm",
      outputNorms: { attention: "post_attention_layernorm", mlp: "post_feedforward_layernorm" },
      activation: "gegluTanh",
      scale: (own.query_pre_attn_scalar ?? 256) ** -0.5,
      softCap: own.attn_logit_softcapping,
    },
  );
  return {
    ...model,
    norm: { ...model.norm, weightOffset: 1 },
    embeddingScale: Math.sqrt(model.hidden),
    logitCap: own.final_logit_softcapping,
    layerPattern: windowedLayers(fields, (layer) => (layer + 1) % period !== 0).map((isWindowed) => ({
      ...model.layerPattern[0],
      window: isWindowed ? own.sliding_window : undefined,
    })),
  };
}

export const gemma2: Family = {
  name: "gemma2",
  className: "Gemma2",
  tensorPrefix: "model",
  read: (json) =>
    gemmaLike(readFields({ attn_logit_softcapping: 50, final_logit_softcapping: 30, ...json }), 2, 8192),
};
