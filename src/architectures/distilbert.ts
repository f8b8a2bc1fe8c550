// DistilBERT: BERT under other names, with no token types, and a dense layer and ReLU of the head's own.
import { bert } from "./bert.ts";
import { expectValue } from "./fields.ts";
import type { Family } from "./types.ts";

export const distilbert: Family = {
  name: "distilbert",
  className: "DistilBert",
  tensorPrefix: "distilbert",
  read(json) {
    expectValue(json, "activation", ["gelu", "gelu_python"], "an activation other than exact GELU");
    const model = bert.read({
      hidden_size: json.dim,
      num_hidden_layers: json.n_layers,
      num_attention_heads: json.n_heads,
      ...json,
      intermediate_size: json.hidden_dim,
      layer_norm_eps: 1e-12,
    });
    const projections = {
      qkv: { names: ["attention.q_lin", "attention.k_lin", "attention.v_lin"], hasBias: true },
      output: { names: ["attention.out_lin"], hasBias: true },
      up: { names: ["ffn.lin1"], hasBias: true },
      down: { names: ["ffn.lin2"], hasBias: true },
    };
    return {
      ...model,
      tokenTypes: 0,
      embeddings: { ...model.embeddings, types: undefined },
      layerPrefix: "transformer.layer",
      layerPattern: [
        {
          ...model.layerPattern[0],
          projections,
          attentionNorm: "sa_layer_norm",
          mlpNorm: "output_layer_norm",
        },
      ],
      scoreHead: {
        ...model.scoreHead,
        pooler: { path: "pre_classifier", hasBias: true, activation: "relu", role: "trained" },
      },
      targets: { all: ["q_lin", "k_lin", "v_lin", "out_lin", "lin1", "lin2"], usual: ["q_lin", "v_lin"] },
    };
  },
};
