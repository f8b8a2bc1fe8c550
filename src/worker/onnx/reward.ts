// An ONNX sequence classifier as a reward. Merit encodes the text: the library truncates after adding
// special tokens, which would cut the response.
import { ones, PreTrainedModel, Tensor } from "@huggingface/transformers";
import { MeritError } from "../../core/errors.ts";
import { type JobOptions, nextTask } from "../../core/job.ts";
import type { Reward, Scored } from "../../core/reward.ts";
import { createTextEncoder } from "../../hub/text-encoder.ts";
import type { TokenSequence } from "../../hub/types.ts";
import { openText, readOnnxConfig, type OnnxDtype } from "./files.ts";
import { labelScorer } from "./labels.ts";
import { explained, loadOnnx, type OnnxOptions, type Placement } from "./runtime.ts";

/** Quantising can reorder close scores, so full precision comes first. */
const DTYPES: OnnxDtype[] = ["fp32", "q8", "q4", "fp16", "q4f16"];

/** One sequence at a time: without padding, no score depends on the others. */
async function logitsOf(
  model: PreTrainedModel,
  { ids, secondSegment = ids.length }: TokenSequence,
): Promise<number[] | undefined> {
  const shape = [1, ids.length];
  const row = (valueAt: (id: number, at: number) => number): Tensor =>
    new Tensor(
      "int64",
      BigInt64Array.from(ids, (id, at) => BigInt(valueAt(id, at))),
      shape,
    );
  const { logits } = (await model.forward({
    input_ids: row((id) => id),
    attention_mask: ones(shape),
    position_ids: row((_, at) => at),
    token_type_ids: row((_, at) => Number(at >= secondSegment)),
  })) as { logits?: Tensor };
  return logits?.dims.length === 2 ? Array.from(logits.to("float32").data as Float32Array) : undefined;
}

/** `label` is the class that is good, where a classifier has several. */
export async function createOnnxReward(
  options: OnnxOptions & { label?: string },
  job?: JobOptions,
): Promise<Reward & Placement & { dispose(): Promise<void> }> {
  const { name } = options.source;
  const config = await readOnnxConfig(options.source, job);
  const scoreOf = labelScorer(name, config.id2label ?? {}, options.label);
  const encoder = createTextEncoder(await openText(options.source, config, job));
  const tryOut = async (loaded: PreTrainedModel): Promise<number> => {
    const { inputNames } = loaded.sessions.model as Record<string, string[]>;
    const writes = inputNames.some((input) => input.startsWith("past"));
    const logits = !writes && (await logitsOf(loaded, { ids: Uint32Array.of(1, 2) }));
    if (!logits) throw new MeritError(`${name} is not a classifier: it gives no logits for a whole text.`);
    return scoreOf(logits);
  };
  const { model, ...placement } = await loadOnnx(
    options,
    // As a custom model, any graph runs. The library's list of classifiers lacks decoders, and most reward models are.
    { config: { model_type: "custom" }, dtypes: DTYPES, loader: PreTrainedModel, tryOut },
    job,
  );

  return {
    name,
    ...placement,
    dispose: async () => void (await model.dispose()),
    async score(exchanges, { signal, onProgress } = {}) {
      const results: Scored[] = [];
      for (const { prompt, response } of exchanges) {
        await nextTask();
        signal?.throwIfAborted();
        onProgress?.({ label: "Scoring", done: results.length, total: exchanges.length });
        const encoded = encoder.encode(prompt, response);
        const logits = encoded.sequence && (await explained(name, logitsOf(model, encoded.sequence)));
        results.push(
          encoded.sequence ? { score: scoreOf(logits!), tokens: encoded.sequence.ids.length } : encoded,
        );
      }
      return results;
    },
  };
}
