// Any ONNX chat model as a policy. transformers.js runs the graph and keeps its cache, but it ignores top-p
// and n and forgets which rows have ended. So Merit draws each token, and leaves the library no other to pick.
import { proxy, type Remote } from "comlink";
import { type JobOptions, MeritError } from "../../../index.ts";
import {
  createPromptEncoder,
  drawToken,
  type Encoding,
  GrowingResponse,
  readStopTokens,
  type ResponseWriter,
  seededRandom,
} from "../../../toolkit.ts";
import { type OnnxDtype, openText, readOnnxConfig } from "./files.ts";
import { explained, loadOnnx, type OnnxOptions, type Placement } from "./runtime.ts";
import type { OnnxThread, Step } from "./thread.ts";

/** Smallest download first, but half precision last, as many GPUs lack it. */
const DTYPES: OnnxDtype[] = ["q4", "q8", "fp32", "q4f16", "fp16"];
/** Most graphs return logits for every token of every row's prompt. This is WebGPU's default binding size. */
const LOGIT_BYTES = 128 * 2 ** 20;
const MOST_ROWS = 16;

async function tryOut(name: string, thread: Remote<OnnxThread>): Promise<void> {
  const { hasCache, hasLogits } = await thread.describe();
  if (!hasCache || !hasLogits) {
    throw new MeritError(
      `${name} cannot write text: its graph must take a key-value cache and give logits. Export it with the ` +
        "task text-generation-with-past.",
    );
  }
  await thread.decode(
    Uint32Array.of(0, 0),
    1,
    1,
    proxy(() => ({ tokens: [0], isLast: true })),
  );
}

export async function createOnnxPolicy(
  options: OnnxOptions & { encoding?: Partial<Encoding> },
  job?: JobOptions,
): Promise<ResponseWriter & Placement & { dispose(): void | Promise<void> }> {
  const { name } = options.source;
  const config = await readOnnxConfig(options.source, job);
  const files = await openText(options.source, config, job);
  const encoder = createPromptEncoder(files, options.encoding);
  const stopTokens = await readStopTokens(files, job);
  const { run, ...placement } = await loadOnnx(
    options,
    { config, dtypes: DTYPES, tryOut: (thread) => tryOut(name, thread) },
    job,
  );

  return {
    name,
    ...placement,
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
        // Kept here, as an error loses its class on the way through the worker.
        let failure: unknown;
        const choose = (logits: Float32Array): Step => {
          const vocab = logits.length / batch.length;
          try {
            const tokens = batch.map((response, row) => {
              if (!response.isOpen) return undefined;
              const own = logits.subarray(row * vocab, (row + 1) * vocab);
              const token = drawToken(own, sampling, randoms[first + row]());
              response.add(token);
              onText?.(first + row, response.settledText);
              return token;
            });
            onProgress?.({
              label: "Sampling",
              done: responses.filter(({ isOpen }) => !isOpen).length,
              total: n,
            });
            return { tokens, isLast: signal?.aborted === true || batch.every(({ isOpen }) => !isOpen) };
          } catch (error) {
            failure = error;
            return { tokens: batch.map(() => 0), isLast: true };
          }
        };
        await explained(
          name,
          run((thread) => thread.decode(ids, batch.length, maxNewTokens, proxy(choose))),
        );
        if (failure !== undefined) throw failure;
      }
      signal?.throwIfAborted();
      return responses.map(({ completion }) => completion);
    },
  };
}
