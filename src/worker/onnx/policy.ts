// Any ONNX chat model as a policy. transformers.js runs the graph and keeps its cache, but it ignores top-p
// and n and forgets which rows have ended. So Merit draws each token, and leaves the library no other to pick.
import {
  AutoModelForCausalLM,
  LogitsProcessor,
  LogitsProcessorList,
  ones,
  StoppingCriteria,
  Tensor,
  type PreTrainedModel,
} from "@huggingface/transformers";
import { MeritError } from "../../core/errors.ts";
import { type JobOptions, nextTask } from "../../core/job.ts";
import { seededRandom } from "../../core/random.ts";
import { createPromptEncoder, readStopTokens } from "../../hub/prompt-encoder.ts";
import type { Encoding } from "../../hub/types.ts";
import { drawToken } from "../../sample/draw-token.ts";
import { GrowingResponse } from "../../sample/growing-response.ts";
import type { Policy } from "../../sample/policy.ts";
import { openText, readOnnxConfig, type OnnxDtype } from "./files.ts";
import { explained, loadOnnx, type OnnxOptions, type Placement } from "./runtime.ts";

/** Smallest download first, but half precision last, as many GPUs lack it. */
const DTYPES: OnnxDtype[] = ["q4", "q8", "fp32", "q4f16", "fp16"];
/** Most graphs return logits for every token of every row's prompt. This is WebGPU's default binding size. */
const LOGIT_BYTES = 128 * 2 ** 20;
const MOST_ROWS = 16;
/** A config.json may hold defaults for these. */
const UNSHAPED = {
  do_sample: false,
  num_beams: 1,
  repetition_penalty: 1,
  no_repeat_ngram_size: 0,
  min_length: 0,
};

interface Decoding {
  rows: number;
  maxNewTokens: number;
  /** Undefined for a row that has ended. */
  pick: (row: number, logits: Float32Array) => number | undefined;
  isOver: () => boolean;
}

class Picker extends LogitsProcessor {
  private readonly decoding: Decoding;
  /** Thrown afterwards: an error inside the library's loop would leave its cache on the GPU. */
  fault?: unknown;

  constructor(decoding: Decoding) {
    super();
    this.decoding = decoding;
  }

  override _call(_ids: bigint[][], logits: Tensor): Tensor {
    const [rows, vocab] = logits.dims;
    try {
      for (let row = 0; row < rows; row++) {
        const own = (logits.data as Float32Array).subarray(row * vocab, (row + 1) * vocab);
        const token = this.decoding.pick(row, own);
        if (token !== undefined) own.fill(-Infinity)[token] = 0;
      }
    } catch (error) {
      this.fault = error;
    }
    return logits;
  }
}

class Until extends StoppingCriteria {
  private readonly isOver: () => boolean;

  constructor(isOver: () => boolean) {
    super();
    this.isOver = isOver;
  }

  override _call(ids: number[][]): boolean[] {
    return ids.map(() => this.isOver());
  }
}

function yieldBetweenSteps(model: PreTrainedModel): void {
  const forward = model.forward.bind(model);
  model.forward = (inputs) => nextTask().then(() => forward(inputs));
}

async function decode(model: PreTrainedModel, prompt: Uint32Array, decoding: Decoding): Promise<void> {
  const shape = [decoding.rows, prompt.length];
  const ids = BigInt64Array.from({ length: shape[0] * shape[1] }, (_, at) => BigInt(prompt[at % shape[1]]));
  const picker = new Picker(decoding);
  const processors = new LogitsProcessorList();
  processors.push(picker);
  await model.generate({
    ...UNSHAPED,
    input_ids: new Tensor("int64", ids, shape),
    attention_mask: ones(shape),
    max_new_tokens: decoding.maxNewTokens,
    logits_processor: processors,
    stopping_criteria: new Until(() => picker.fault !== undefined || decoding.isOver()),
  });
  if (picker.fault !== undefined) throw picker.fault;
}

function tryOut(name: string, model: PreTrainedModel): Promise<void> {
  const { inputNames, outputNames } = model.sessions.model as Record<string, string[]>;
  if (!outputNames.includes("logits") || !inputNames.some((input) => input.startsWith("past"))) {
    throw new MeritError(
      `${name} cannot write text: its graph must take a key-value cache and give logits. Export it with the ` +
        "task text-generation-with-past.",
    );
  }
  return decode(model, Uint32Array.of(0, 0), { rows: 1, maxNewTokens: 1, pick: () => 0, isOver: () => true });
}

export async function createOnnxPolicy(
  options: OnnxOptions & { encoding?: Partial<Encoding> },
  job?: JobOptions,
): Promise<Policy & Placement> {
  const { name } = options.source;
  const config = await readOnnxConfig(options.source, job);
  const files = await openText(options.source, config, job);
  const encoder = createPromptEncoder(files, options.encoding);
  const stopTokens = await readStopTokens(files, job);
  const { model, ...placement } = await loadOnnx(
    options,
    { config, dtypes: DTYPES, loader: AutoModelForCausalLM, tryOut: (loaded) => tryOut(name, loaded) },
    job,
  );
  yieldBetweenSteps(model);

  return {
    name,
    ...placement,
    dispose: async () => void (await model.dispose()),
    async generate(messages, sampling, { signal, onText, onProgress } = {}) {
      const { n, seed, maxNewTokens } = sampling;
      const { ids } = encoder.encode(messages, maxNewTokens);
      const rules = { ...sampling, tokenizer: files.tokenizer, stopTokens, context: ids[ids.length - 1] };
      const responses = Array.from({ length: n }, () => new GrowingResponse(rules));
      // A stream for each candidate, so that none depends on how they are batched.
      const randoms = responses.map((_, index) => seededRandom(seed, index));
      const fitting = Math.floor(LOGIT_BYTES / (4 * ids.length * files.config.vocab));
      const batchSize = Math.max(1, Math.min(fitting, MOST_ROWS));

      for (let first = 0; first < n; first += batchSize) {
        signal?.throwIfAborted();
        const batch = responses.slice(first, first + batchSize);
        const pick = (row: number, logits: Float32Array): number | undefined => {
          if (!batch[row].isOpen) return undefined;
          const token = drawToken(logits, sampling, randoms[first + row]());
          batch[row].add(token);
          onText?.(first + row, batch[row].settledText);
          return token;
        };
        const isOver = (): boolean => {
          onProgress?.({
            label: "Sampling",
            done: responses.filter(({ isOpen }) => !isOpen).length,
            total: n,
          });
          return signal?.aborted === true || batch.every(({ isOpen }) => !isOpen);
        };
        await explained(name, decode(model, ids, { rows: batch.length, maxNewTokens, pick, isOver }));
      }
      signal?.throwIfAborted();
      return responses.map(({ completion }) => completion);
    },
  };
}
