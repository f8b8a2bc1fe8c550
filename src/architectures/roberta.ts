// RoBERTa: BERT, with positions that are counted from the pad token's id, and a dense layer of the head's own.
import { bert } from "./bert.ts";
import { readFields } from "./fields.ts";
import type { Family } from "./types.ts";

export const roberta: Family = {
  name: "roberta",
  className: "Roberta",
  tensorPrefix: "roberta",
  read(json) {
    const model = bert.read(json);
    const pad = readFields(json).pad_token_id ?? 1;
    return {
      ...model,
      maxPositions: model.maxPositions - pad - 1,
      positionsAfterPad: pad,
      scoreHead: {
        name: "classifier.out_proj",
        hasBias: true,
        pooling: "first",
        pooler: { path: "classifier.dense", hasBias: true, activation: "tanh", role: "trained" },
      },
    };
  },
};
