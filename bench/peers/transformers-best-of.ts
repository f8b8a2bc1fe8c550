// Best-of-n in transformers.js on WebGPU or WASM: one batch to generate, with the cache on the device, and one to score.
import {
  AutoModelForCausalLM,
  env,
  LogitsProcessor,
  LogitsProcessorList,
  ones,
  PreTrainedModel,
  Tensor,
} from "@huggingface/transformers";
import type { ModelConfig } from "../../src/architectures/types.ts";
import type { BestOfTask } from "../../src/bench/best-of-work.ts";
import type { Workload } from "../../src/bench/workload.ts";
import type { DeviceInfo } from "../../src/core/device.ts";
import { onnxLlama } from "./onnx-llama.ts";
import { denseModel } from "./weights.ts";

/** Not blobs, as a private window has no room for a whole model in one. */
const files = new Map<string, BodyInit>();

env.allowRemoteModels = false;
env.allowLocalModels = true;
env.localModelPath = "/";
env.useBrowserCache = false;
env.useWasmCache = false;
env.fetch = async (path) =>
  new Response(files.get(String(path)), { status: files.has(String(path)) ? 200 : 404 });
// The library points this at a CDN.
env.backends.onnx.wasm!.wasmPaths = undefined;

/** Makes each row take given tokens, which also spares the library the cost of sampling. */
class Dictation extends LogitsProcessor {
  private readonly rows: number[][];

  constructor(rows: number[][]) {
    super();
    this.rows = rows;
  }

  override _call(ids: bigint[][], logits: Tensor): Tensor {
    this.rows.forEach((tokens, row) => (logits.data[row * logits.dims[1] + tokens[ids[row].length]] = 1e9));
    return logits;
  }
}

function inputsOf(rows: number[][]): Record<"input_ids" | "attention_mask", Tensor> {
  const shape = [rows.length, rows[0].length];
  return {
    input_ids: new Tensor("int64", BigInt64Array.from(rows.flat(), BigInt), shape),
    attention_mask: ones(shape),
  };
}

/** ONNX Runtime's subgroup kernels give wrong results where subgroups are 4 wide, as SwiftShader's are. */
async function withoutNarrowSubgroups<T>(open: () => Promise<T>): Promise<T> {
  const { requestDevice } = GPUAdapter.prototype;
  GPUAdapter.prototype.requestDevice = function (request) {
    const isNarrow = (this.info.subgroupMaxSize ?? Infinity) <= 4;
    const requiredFeatures = [...(request?.requiredFeatures ?? [])].filter(
      (name) => !(isNarrow && name.includes("subgroup")),
    );
    return requestDevice.call(this, { ...request, requiredFeatures });
  };
  return open().finally(() => (GPUAdapter.prototype.requestDevice = requestDevice));
}

async function load(
  loader: Pick<typeof AutoModelForCausalLM, "from_pretrained">,
  config: object,
  graph: Uint8Array,
  { kind, threads }: DeviceInfo,
): Promise<PreTrainedModel> {
  files.set("/bench/model/config.json", JSON.stringify(config));
  files.set("/bench/model/onnx/model.onnx", graph as BufferSource);
  env.backends.onnx.wasm!.numThreads = threads;
  return withoutNarrowSubgroups(() =>
    loader.from_pretrained("bench/model", { device: kind === "cpu" ? "wasm" : "webgpu", dtype: "fp32" }),
  ).finally(() => files.clear());
}

/**
 * A run writes `candidates` token by token and gives their scores, so both sides do the same work.
 * `greedy` shows that the policy is the same too.
 */
export async function transformersBestOf(
  config: ModelConfig,
  { adapter, prompt, newTokens }: BestOfTask,
  candidates: number[][],
  device: DeviceInfo,
): Promise<Workload & { greedy(): Promise<number[]> }> {
  const positions = prompt.length + newTokens;
  const policy = await load(
    AutoModelForCausalLM,
    {
      model_type: "llama",
      hidden_size: config.hidden,
      num_hidden_layers: config.layers,
      num_attention_heads: config.heads,
      num_key_value_heads: config.kvHeads,
    },
    onnxLlama(config, await denseModel(config), { positions }),
    device,
  );
  const reward = await load(
    PreTrainedModel,
    { model_type: "custom" },
    onnxLlama(config, await denseModel(config, adapter), { positions, head: adapter.head }),
    device,
  );

  async function generate(rows: number, dictation?: Dictation): Promise<number[][]> {
    const processors = new LogitsProcessorList();
    if (dictation) processors.push(dictation);
    const output = await policy.generate({
      ...inputsOf(Array(rows).fill(prompt)),
      max_new_tokens: newTokens,
      do_sample: false,
      logits_processor: processors,
    });
    return (output as Tensor).tolist().map((row: bigint[]) => row.map(Number));
  }

  const dictation = new Dictation(candidates.map((tokens) => [...prompt, ...tokens]));
  return {
    greedy: async () => (await generate(1))[0].slice(prompt.length),
    run: async () => (await reward(inputsOf(await generate(candidates.length, dictation)))).logits.data,
    dispose: async () => void (await Promise.all([policy.dispose(), reward.dispose()])),
  };
}
