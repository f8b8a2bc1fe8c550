// Qwen3: Llama, with a norm of each query and key head.
import { readFields } from "./fields.ts";
import { llamaLike } from "./llama.ts";
import type { Family } from "./types.ts";

export const qwen3: Family = {
  name: "qwen3",
  className: "Qwen3",
  tensorPrefix: "model",
  read(json) {
    const hasBias = json.attention_bias === true;
    return llamaLike(readFields(json), {
      defaults: { maxPositions: 32_768, headDim: 128 },
      biases: { qkv: hasBias, output: hasBias, mlp: false },
      qkNorm: ["self_attn.q_norm", "self_attn.k_norm"],
    });
  },
};
