// ModernBERT: an encoder with LayerNorm before each block, RoPE, GeGLU, and a window in two layers of three.
import { expectValue, readFields, readLayerRope, readNumbers, readShape, windowedLayers } from "./fields.ts";
import type { Family, LayerConfig } from "./types.ts";

const NUMBERS = {
  global_attn_every_n_layers: 3,
  local_attention: 128,
  global_rope_theta: 160_000,
  local_rope_theta: 10_000,
};

export const modernbert: Family = {
  name: "modernbert",
  className: "ModernBert",
  tensorPrefix: "model",
  read(json) {
    const fields = readFields(json);
    for (const key of ["hidden_activation", "classifier_activation"])
      expectValue(fields, key, ["gelu", "gelu_python"], "an activation other than exact GELU");
    expectValue(fields, "classifier_pooling", ["cls", "mean"], "another way of pooling");
    expectValue(fields, "is_causal", [false], "ModernBERT as a decoder");
    const own = readNumbers(fields, NUMBERS);
    const globalTheta = own.global_rope_theta ?? NUMBERS.global_rope_theta;
    const period = own.global_attn_every_n_layers ?? NUMBERS.global_attn_every_n_layers;
    const { num_attention_heads: heads, hidden_size: hidden } = fields;
    const shape = { ...readShape(fields, { maxPositions: 8192 }), kvHeads: heads, headDim: hidden / heads };
    const [attentionBias, mlpBias] = [fields.attention_bias === true, fields.mlp_bias === true];
    const layerOf = (isWindowed: boolean, layer: number): LayerConfig => ({
      projections: {
        qkv: { names: ["attn.Wqkv"], hasBias: attentionBias },
        output: { names: ["attn.Wo"], hasBias: attentionBias },
        up: { names: ["mlp.Wi"], hasBias: mlpBias },
        down: { names: ["mlp.Wo"], hasBias: mlpBias },
      },
      normPlacement: "pre",
      attentionNorm: layer > 0 ? "attn_norm" : undefined,
      mlpNorm: "mlp_norm",
      activation: "geglu",
      rope: readLayerRope(fields, isWindowed, (isWindowed && own.local_rope_theta) || globalTheta),
      scale: 1 / Math.sqrt(shape.headDim),
      // Half of local_attention is on each side.
      window: isWindowed ? Math.floor((own.local_attention ?? NUMBERS.local_attention) / 2) + 1 : undefined,
    });
    return {
      ...shape,
      causal: false,
      readsPairs: true,
      tokenTypes: 0,
      norm: { kind: "layer", hasBias: fields.norm_bias === true, epsilon: fields.norm_eps ?? 1e-5 },
      embeddings: { words: "embeddings.tok_embeddings", norm: "embeddings.norm" },
      layerPrefix: "layers",
      layerPattern: windowedLayers(fields, (layer) => layer % period !== 0).map(layerOf),
      finalNorm: "final_norm",
      scoreHead: {
        name: "classifier",
        hasBias: true,
        pooling: fields.classifier_pooling === "mean" ? "mean" : "first",
        pooler: {
          path: "head.dense",
          hasBias: fields.classifier_bias === true,
          activation: "gelu",
          norm: "head.norm",
          role: "frozen",
        },
      },
      targets: { all: ["Wqkv", "Wo", "Wi"], usual: ["Wqkv"] },
    };
  },
};
