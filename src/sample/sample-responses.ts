// Responses to one prompt, sampled on Merit's own kernels.
import { hash } from "../core/random.ts";
import type { Branch, Generator } from "../model/generator.ts";
import { GrowingResponse, type ResponseRules } from "./growing-response.ts";
import type { Completion, GenerationJob, Sampling } from "./policy.ts";

export async function sampleResponses(
  generator: Generator,
  prompt: Uint32Array,
  sampling: Sampling & Pick<ResponseRules, "tokenizer" | "stopTokens">,
  { onText, ...job }: GenerationJob,
): Promise<Completion[]> {
  const rules = { ...sampling, context: prompt[prompt.length - 1] };
  const responses = Array.from({ length: sampling.n }, () => new GrowingResponse(rules));
  const branches = responses.map((response, index): Branch => ({
    prompt,
    seed: hash(sampling.seed, index),
    accept(token) {
      response.add(token);
      onText?.(index, response.settledText);
      return response.isOpen;
    },
  }));
  await generator.generate(branches, sampling, job);
  return responses.map(({ completion }) => completion);
}
