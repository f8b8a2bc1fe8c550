// The worker that runs one ONNX model in transformers.js. It fetches nothing itself: Merit hands it every model
// file, and the app serves its WASM.
import {
  AutoModelForCausalLM,
  env,
  LogitsProcessor,
  LogitsProcessorList,
  ones,
  PreTrainedModel,
  StoppingCriteria,
  Tensor,
} from "@huggingface/transformers";
import { expose } from "comlink";
import type { TokenSequence } from "../../../toolkit.ts";
import type { OnnxConfig, OnnxDtype } from "./files.ts";

export type OnnxDevice = "webgpu" | "wasm";

export interface Loading {
  /** A chat model's. Without one any graph runs, as the library's list of classifiers lacks decoders. */
  config?: OnnxConfig;
  graph: Uint8Array<ArrayBuffer>;
  externalData: { path: string; data: Uint8Array }[];
  dtype: OnnxDtype;
  /** What the dtype adds to the file name that the library asks for. */
  suffix: string;
  device: OnnxDevice;
}

/** Each row's next token, or undefined for a row that has ended. */
export interface Step {
  tokens: (number | undefined)[];
  isLast: boolean;
}

/** A config.json may hold defaults for these. */
const UNSHAPED = {
  do_sample: false,
  num_beams: 1,
  repetition_penalty: 1,
  no_repeat_ngram_size: 0,
  min_length: 0,
};

env.allowRemoteModels = false;
env.allowLocalModels = true;
env.localModelPath = "/";
env.useBrowserCache = false;
env.useWasmCache = false;
// The library points this at a CDN. Unset, onnxruntime-web loads the copy that Vite emits beside it.
env.backends.onnx.wasm!.wasmPaths = undefined;
// In an isolated page it would start threads, and each would run this worker again.
env.backends.onnx.wasm!.numThreads = 1;

let model: PreTrainedModel;
let step: Step;

/** Leaves the library no token to choose but the step's own. */
class ForcedTokens extends LogitsProcessor {
  override _call(_ids: bigint[][], logits: Tensor): Tensor {
    const data = (logits.data as Float32Array).fill(-Infinity);
    step.tokens.forEach((token = 0, row) => (data[row * logits.dims[1] + token] = 0));
    return logits;
  }
}

class LastStep extends StoppingCriteria {
  override _call(ids: number[][]): boolean[] {
    return ids.map(() => step.isLast);
  }
}

function tensorOf(rows: number, length: number, valueAt: (at: number) => number): Tensor {
  const data = BigInt64Array.from({ length: rows * length }, (_, at) => BigInt(valueAt(at % length)));
  return new Tensor("int64", data, [rows, length]);
}

const thread = {
  async load({ config, graph, externalData, dtype, suffix, device }: Loading): Promise<void> {
    const files = new Map<string, BodyInit>([
      ["/merit/model/config.json", JSON.stringify(config ?? { model_type: "custom" })],
      [`/merit/model/onnx/model${suffix}.onnx`, graph],
    ]);
    env.fetch = async (path) => {
      const body = files.get(String(path));
      return new Response(body, { status: body ? 200 : 404 });
    };
    const options = { dtype, device, use_external_data_format: false, session_options: { externalData } };
    model = await (config ? AutoModelForCausalLM : PreTrainedModel).from_pretrained("merit/model", options);
    files.clear();
  },

  describe(): { hasCache: boolean; hasLogits: boolean } {
    const { inputNames, outputNames } = model.sessions.model as Record<string, string[]>;
    return {
      hasCache: inputNames.some((name) => name.startsWith("past")),
      hasLogits: outputNames.includes("logits"),
    };
  },

  /** One sequence at a time: without padding, no score depends on the others. */
  async classify({ ids, secondSegment = ids.length }: TokenSequence): Promise<number[] | undefined> {
    const { logits } = (await model.forward({
      input_ids: tensorOf(1, ids.length, (at) => ids[at]),
      attention_mask: ones([1, ids.length]),
      position_ids: tensorOf(1, ids.length, (at) => at),
      token_type_ids: tensorOf(1, ids.length, (at) => Number(at >= secondSegment)),
    })) as { logits?: Tensor };
    return logits?.dims.length === 2 ? Array.from(logits.to("float32").data as Float32Array) : undefined;
  },

  /** `choose` gets the last logits of every row, one row after another. */
  async decode(
    prompt: Uint32Array,
    rows: number,
    maxNewTokens: number,
    choose: (logits: Float32Array) => Step | Promise<Step>,
  ): Promise<void> {
    // A logits processor cannot wait for another thread, so the forward pass does.
    model.forward = async (inputs) => {
      const outputs = await (Object.getPrototypeOf(model) as PreTrainedModel).forward.call(model, inputs);
      step = await choose(
        (outputs.logits as Tensor).slice(null, -1, null).to("float32").data as Float32Array,
      );
      return outputs;
    };
    const processors = new LogitsProcessorList();
    processors.push(new ForcedTokens());
    await model.generate({
      ...UNSHAPED,
      input_ids: tensorOf(rows, prompt.length, (at) => prompt[at]),
      attention_mask: ones([rows, prompt.length]),
      max_new_tokens: maxNewTokens,
      logits_processor: processors,
      stopping_criteria: new LastStep(),
    });
  },
};

export type OnnxThread = typeof thread;

expose(thread);
