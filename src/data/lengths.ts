import { repliesOf, type Example } from "../core/example.ts";
import type { JobOptions } from "../core/job.ts";
import { Pacer } from "../core/pacer.ts";
import type { Remarks, ExchangeEncoder } from "../hub/types.ts";
import type { Length } from "./types.ts";

/** A prompt alone is measured with an empty response. */
function lengthOf(example: Example, encoder: ExchangeEncoder): Length {
  const byResponse: number[] = [];
  let remarks: Remarks = { shortened: false };
  for (const response of example.kind === "prompt" ? [""] : repliesOf(example)) {
    const encoded = encoder.encode(example.prompt, response);
    if (!encoded.sequence) return { reason: encoded.reason };
    const { sequence, ...own } = encoded;
    byResponse.push(sequence.ids.length);
    remarks = { ...remarks, ...own };
  }
  return { tokens: Math.max(...byResponse), byResponse, ...remarks };
}

export async function measureLengths(
  examples: readonly Example[],
  encoder: ExchangeEncoder,
  job?: JobOptions,
): Promise<Length[]> {
  return new Pacer(job).map("Counting tokens", examples, (example) => lengthOf(example, encoder));
}
