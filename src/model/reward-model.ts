import { Pacer } from "../core/pacer.ts";
import type { Reward, Scored } from "../core/reward.ts";
import type { ExchangeEncoder } from "../hub/types.ts";
import type { Scorer } from "./scorer.ts";

/** Scores text, by way of the encoding that the adapter was trained with. */
export function rewardModel(name: string, scorer: Pick<Scorer, "score">, encoder: ExchangeEncoder): Reward {
  return {
    name,
    async score(exchanges, job) {
      const encoded = await new Pacer(job).map("Tokenizing", exchanges, ({ prompt, response }) =>
        encoder.encode(prompt, response),
      );
      const scores = await scorer.score(
        encoded.flatMap(({ sequence }) => sequence ?? []),
        job,
      );
      let next = 0;
      return encoded.map((row): Scored =>
        row.sequence ? { score: scores[next++], tokens: row.sequence.ids.length } : row,
      );
    },
  };
}
