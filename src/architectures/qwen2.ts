// Qwen2 and Qwen2.5: Llama, with a bias on queries, keys and values.
import { readFields } from "./fields.ts";
import { llamaLike } from "./llama.ts";
import type { Family } from "./types.ts";

export const qwen2: Family = {
  name: "qwen2",
  className: "Qwen2",
  tensorPrefix: "model",
  read: (json) =>
    llamaLike(readFields(json), {
      defaults: { maxPositions: 32_768 },
      biases: { qkv: true, output: false, mlp: false },
    }),
};
