// The config and tokenizer of a merged model: the base's own, changed so that transformers reads text as the run did.
import { z } from "zod";
import type { JobOptions } from "../core/job.ts";
import { jsonBytes, readJson } from "../hub/json-file.ts";
import type { ModelFiles } from "../hub/model-files.ts";
import { readStopTokens } from "../hub/prompt-encoder.ts";
import { createTextEncoder } from "../hub/text-encoder.ts";
import type { Encoding } from "../hub/types.ts";

const CLASS_PREFIXES = { llama: "Llama", qwen2: "Qwen2", qwen3: "Qwen3", bert: "Bert" };
const ONE_SCORE = {
  id2label: { 0: "score" },
  label2id: { score: 0 },
  // Or a pipeline would put the score through a sigmoid.
  problem_type: "regression",
  num_labels: undefined,
};

const objectSchema = z.looseObject({}).catch({});
const addedTokensSchema = z
  .object({ added_tokens: z.array(z.object({ content: z.string(), special: z.boolean().nullish() })) })
  .catch({ added_tokens: [] });

/** transformers scores a decoder's last token that is not padding, so the pad must be one that ends no row. */
async function padTokenOf(
  model: ModelFiles,
  encoding: Encoding,
  job: JobOptions,
): Promise<string | undefined> {
  const { tokenizer, source, config } = model;
  const sample = createTextEncoder(model, encoding).encode([{ role: "user", content: "a" }], "a");
  const endings = new Set([...(await readStopTokens(model, job)), sample.sequence?.ids.at(-1)]);
  const added = addedTokensSchema.parse(await readJson(source, "tokenizer.json", job)).added_tokens;
  const candidates = [
    tokenizer.specialTokens.pad_token,
    ...added.flatMap(({ content, special }) => (special ? content : [])),
  ];
  return candidates.find((token) => {
    const id = token && tokenizer.idOf(token);
    return typeof id === "number" && id < config.vocab && !endings.has(id);
  });
}

export async function mergedConfigs(
  model: ModelFiles,
  encoding: Encoding,
  isReward: boolean,
  job: JobOptions,
): Promise<Map<string, Uint8Array>> {
  const { source, tokenizer, config } = model;
  const read = async (path: string): Promise<object> => objectSchema.parse(await readJson(source, path, job));
  const files = new Map<string, Uint8Array>();
  for (const path of isReward ? ["tokenizer.json"] : ["tokenizer.json", "generation_config.json"]) {
    const file = await source.open(path, job);
    if (file) files.set(path, await file.read(0, file.size));
  }
  if (encoding.template !== null)
    files.set("chat_template.jinja", new TextEncoder().encode(encoding.template));

  const needsPad = isReward && config.family !== "bert";
  const pad = needsPad ? await padTokenOf(model, encoding, job) : undefined;
  const tokenizerConfig = {
    ...(await read("tokenizer_config.json")),
    ...tokenizer.specialTokens,
    ...(needsPad && { pad_token: pad ?? null, padding_side: "right" }),
    chat_template: undefined,
  };
  const modelConfig = {
    ...(await read("config.json")),
    architectures: [CLASS_PREFIXES[config.family] + (isReward ? "ForSequenceClassification" : "ForCausalLM")],
    // transformers loads in the declared width, and a narrower one would round the merged weights.
    dtype: "float32",
    torch_dtype: "float32",
    ...(isReward && ONE_SCORE),
    ...(needsPad && { pad_token_id: pad ? tokenizer.idOf(pad) : null }),
  };
  return files
    .set("tokenizer_config.json", jsonBytes(tokenizerConfig))
    .set("config.json", jsonBytes(modelConfig));
}
