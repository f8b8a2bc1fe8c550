// Mistral: Llama, with one sliding window in every layer or in none.
import { expectValue, readFields, readNumbers } from "./fields.ts";
import { llamaLike } from "./llama.ts";
import type { Family } from "./types.ts";

export const mistral: Family = {
  name: "mistral",
  className: "Mistral",
  tensorPrefix: "model",
  read(json) {
    // transformers takes such a config for another family's.
    expectValue(json, "layer_types", [], "Ministral's types of layer");
    const fields = readFields({ num_key_value_heads: 8, ...json });
    return llamaLike(fields, {
      defaults: { maxPositions: 131_072 },
      biases: { qkv: false, output: false, mlp: false },
      window: readNumbers(fields, { sliding_window: 4096 }).sliding_window,
    });
  },
};
