// An ONNX sequence classifier as a reward. Merit encodes the text: the library truncates after adding
// special tokens, which would cut the response.
import type { Remote } from "comlink";
import { type JobOptions, MeritError, type Reward, type Scored } from "../../../index.ts";
import { createExchangeEncoder } from "../../../toolkit.ts";
import { type OnnxDtype, openText, readOnnxConfig } from "./files.ts";
import { labelScorer } from "./labels.ts";
import { explained, loadOnnx, type OnnxOptions, type Placement } from "./runtime.ts";
import type { OnnxThread } from "./thread.ts";

/** Quantising can reorder close scores, so full precision comes first. */
const DTYPES: OnnxDtype[] = ["fp32", "q8", "q4", "fp16", "q4f16"];

/** `label` is the class that is good, where a classifier has several. */
export async function createOnnxReward(
  options: OnnxOptions & { label?: string },
  job?: JobOptions,
): Promise<Reward & Placement & { dispose(): Promise<void> }> {
  const { name } = options.source;
  const config = await readOnnxConfig(options.source, job);
  const scoreOf = labelScorer(name, config.id2label ?? {}, options.label);
  const encoder = createExchangeEncoder(await openText(options.source, config, job));
  const tryOut = async (thread: Remote<OnnxThread>): Promise<number> => {
    const logits =
      !(await thread.describe()).hasCache && (await thread.classify({ ids: Uint32Array.of(1, 2) }));
    if (!logits) throw new MeritError(`${name} is not a classifier: it gives no logits for a whole text.`);
    return scoreOf(logits);
  };
  const { run, ...placement } = await loadOnnx(options, { dtypes: DTYPES, tryOut }, job);

  return {
    name,
    ...placement,
    async score(exchanges, { signal, onProgress } = {}) {
      const results: Scored[] = [];
      for (const { prompt, response } of exchanges) {
        signal?.throwIfAborted();
        onProgress?.({ label: "Scoring", done: results.length, total: exchanges.length });
        const encoded = encoder.encode(prompt, response);
        const logits =
          encoded.sequence &&
          (await explained(
            name,
            run((thread) => thread.classify(encoded.sequence)),
          ));
        results.push(
          encoded.sequence ? { score: scoreOf(logits!), tokens: encoded.sequence.ids.length } : encoded,
        );
      }
      return results;
    },
  };
}
