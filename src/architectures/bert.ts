// BERT: learnt positions, LayerNorm after each block, GELU, and a pooler on the first token.
import { expectValue, readFields, readShape } from "./fields.ts";
import type { Family, LayerConfig } from "./types.ts";

export const bert: Family = {
  name: "bert",
  className: "Bert",
  tensorPrefix: "bert",
  read(json) {
    const fields = readFields(json);
    expectValue(fields, "hidden_act", ["gelu", "gelu_python"], "an activation other than exact GELU");
    expectValue(fields, "position_embedding_type", ["absolute"], "positions that are not absolute");
    expectValue(fields, "is_decoder", [false], "BERT as a decoder");
    expectValue(fields, "add_cross_attention", [false], "cross-attention");
    const { num_attention_heads: heads, hidden_size: hidden } = fields;
    const shape = { ...readShape(fields, { maxPositions: 512 }), kvHeads: heads, headDim: hidden / heads };
    const layer: LayerConfig = {
      projections: {
        qkv: { names: ["attention.self.query", "attention.self.key", "attention.self.value"], hasBias: true },
        output: { names: ["attention.output.dense"], hasBias: true },
        up: { names: ["intermediate.dense"], hasBias: true },
        down: { names: ["output.dense"], hasBias: true },
      },
      normPlacement: "post",
      attentionNorm: "attention.output.LayerNorm",
      mlpNorm: "output.LayerNorm",
      activation: "gelu",
      scale: 1 / Math.sqrt(shape.headDim),
    };
    return {
      ...shape,
      causal: false,
      readsPairs: true,
      tokenTypes: fields.type_vocab_size ?? 2,
      norm: { kind: "layer", hasBias: true, epsilon: fields.layer_norm_eps ?? 1e-12 },
      embeddings: {
        words: "embeddings.word_embeddings",
        positions: "embeddings.position_embeddings",
        types: "embeddings.token_type_embeddings",
        norm: "embeddings.LayerNorm",
      },
      layerPrefix: "encoder.layer",
      layerPattern: [layer],
      scoreHead: {
        name: "classifier",
        hasBias: true,
        pooling: "first",
        pooler: { path: "pooler.dense", hasBias: true, activation: "tanh", role: "trunk" },
      },
      targets: {
        all: ["query", "key", "value", "intermediate.dense", "output.dense"],
        usual: ["query", "value"],
      },
    };
  },
};
