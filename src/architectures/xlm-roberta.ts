// XLM-RoBERTa: RoBERTa under another name. Only its tokenizer differs.
import { roberta } from "./roberta.ts";
import type { Family } from "./types.ts";

export const xlmRoberta: Family = { ...roberta, name: "xlm-roberta", className: "XLMRoberta" };
