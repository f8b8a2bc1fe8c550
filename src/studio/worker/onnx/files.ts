// An ONNX model's files: which graph to use, and its tokenizer and template, whatever its architecture.
import { z } from "zod";
import { type JobOptions, MeritError } from "../../../index.ts";
import {
  checkShape,
  describeStandIn,
  fileOfBlob,
  type ModelFiles,
  type ModelSource,
  openModel,
  parseConfig,
  type ReadableFile,
  readJson,
} from "../../../toolkit.ts";

/** As transformers.js names the files. */
export const DTYPE_SUFFIXES = { fp32: "", fp16: "_fp16", q8: "_quantized", q4: "_q4", q4f16: "_q4f16" };

export type OnnxDtype = keyof typeof DTYPE_SUFFIXES;

export interface Graph {
  dtype: OnnxDtype;
  file: ReadableFile;
  /** Weights kept beside the graph, by the names that it knows them by. */
  externalData: Map<string, ReadableFile>;
}

/** transformers.js's layout, its older one, and Optimum's. */
const GRAPH_STEMS = ["onnx/model", "onnx/decoder_model_merged", "model"];
/** These count positions from after the pad token's id. */
const OFFSET_POSITIONS = /roberta|camembert|mpnet/;
const UNSTATED_POSITIONS = 2048;

const size = z.int().positive();
const sizesSchema = z.object({
  vocab_size: size.nullish(),
  max_position_embeddings: size.nullish(),
  n_positions: size.nullish(),
});
const configSchema = z.looseObject({
  ...sizesSchema.shape,
  model_type: z.string(),
  text_config: sizesSchema.nullish(),
  type_vocab_size: z.int().nullish(),
  id2label: z.record(z.string(), z.string()).nullish(),
});

export type OnnxConfig = z.output<typeof configSchema>;

export async function readOnnxConfig(source: ModelSource, job?: JobOptions): Promise<OnnxConfig> {
  const json = await readJson(source, "config.json", job);
  if (json === undefined) throw new MeritError(`${source.name} is not a model: it has no config.json.`);
  return checkShape(configSchema, json, `config.json of ${source.name}`);
}

/**
 * Merit's encoders read only the text layout, the vocabulary and the positions from a config. So any architecture
 * is restated as the plainest decoder or encoder with those, and gets the same tokens as in training.
 */
export async function openText(
  source: ModelSource,
  config: OnnxConfig,
  job?: JobOptions,
): Promise<ModelFiles> {
  const sizes = config.text_config ?? config;
  const positions = sizes.max_position_embeddings ?? sizes.n_positions ?? UNSTATED_POSITIONS;
  const plain = {
    model_type: "llama",
    vocab_size: sizes.vocab_size ?? 2 ** 24,
    max_position_embeddings: positions - (OFFSET_POSITIONS.test(config.model_type) ? 2 : 0),
    type_vocab_size: config.type_vocab_size || 1,
    num_hidden_layers: 1,
    num_attention_heads: 1,
    hidden_size: 64,
    intermediate_size: 64,
  };
  const restated: ModelSource = {
    name: source.name,
    open: async (path, options) =>
      path === "config.json" ? fileOfBlob(new Blob([JSON.stringify(plain)])) : source.open(path, options),
    discard: async (path) => source.discard?.(path),
  };
  const model = { ...(await openModel(restated, job)), source };
  const readsPairs = model.template === null && model.tokenizer.specialTokens.cls_token !== undefined;
  return readsPairs ? { ...model, config: parseConfig({ ...plain, model_type: "bert" }) } : model;
}

async function openExternalData(
  source: ModelSource,
  path: string,
  job?: JobOptions,
): Promise<Graph["externalData"]> {
  const files = new Map<string, ReadableFile>();
  const add = async (suffix: string): Promise<boolean> => {
    const file = await source.open(path + suffix, job);
    if (file) files.set(path.split("/").at(-1)! + suffix, file);
    return file !== undefined;
  };
  if (await add("_data")) while (await add(`_data_${files.size}`));
  else await add(".data");
  return files;
}

/** Downloads the graph in the first of these precisions that the model has. */
export async function openGraph(source: ModelSource, dtypes: OnnxDtype[], job?: JobOptions): Promise<Graph> {
  for (const stem of GRAPH_STEMS) {
    for (const dtype of dtypes) {
      const path = `${stem}${DTYPE_SUFFIXES[dtype]}.onnx`;
      const file = await source.open(path, job);
      if (!file) continue;
      const standIn = describeStandIn(new TextDecoder().decode(await file.read(0, Math.min(file.size, 64))));
      if (!standIn) return { dtype, file, externalData: await openExternalData(source, path, job) };
      await source.discard?.(path);
      throw new MeritError(`${path} of ${source.name} ${standIn}.`);
    }
  }
  const names = dtypes.map((dtype) => `onnx/model${DTYPE_SUFFIXES[dtype]}.onnx`).join(", ");
  throw new MeritError(`${source.name} has no ONNX file that Merit can use. It looked for ${names}.`);
}
