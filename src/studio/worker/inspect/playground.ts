// The playground: scores as the user types, then which words moved one.
import type { Exchange, Message, Scored } from "../../../index.ts";
import {
  ablateWords,
  type Ablation,
  placeScore,
  type PrefixPoint,
  rewardAlongPrefixes,
  scoreExchanges,
} from "../../../toolkit.ts";
import { otherReward } from "../choices.ts";
import { runJob, stopJob } from "../jobs.ts";
import { currentReward, openReward } from "../model/rewards.ts";
import type { Session } from "../session.ts";

export interface PlaygroundScore {
  scored: Scored;
  /** The share of the evaluated responses that scored lower. */
  place?: number;
  /** By the run that it is compared with. */
  compared?: Scored;
}

export interface Explanation extends Ablation {
  prefixes: PrefixPoint[];
}

export function scorePlayground(
  session: Session,
  prompt: Message[],
  responses: string[],
): Promise<PlaygroundScore[] | undefined> {
  void stopJob(session, "explain");
  return runJob(session, "playground", "Scoring", "Could not score the text", async (job) => {
    const exchanges = responses.map((response) => ({ prompt, response }));
    const other = otherReward(session.state, session.state.choices.compare);
    const scores = await scoreExchanges(
      (await openReward(session, currentReward(session), job)).incremental,
      exchanges,
      "Scoring",
      job,
    );
    const compared =
      other &&
      (await scoreExchanges((await openReward(session, other, job)).incremental, exchanges, "Scoring", job));
    const distribution = session.state.inspection?.distribution;
    return scores.map((scored, index) => ({
      scored,
      place: distribution && scored.score !== undefined ? placeScore(distribution, scored.score) : undefined,
      compared: compared?.[index],
    }));
  });
}

export function explain(session: Session, exchange: Exchange): Promise<Explanation | undefined> {
  return runJob(
    session,
    "explain",
    "Scoring parts of the response",
    "Could not explain the score",
    async (job) => {
      const reward = await openReward(session, currentReward(session), job);
      const ablation = await ablateWords(reward, exchange, job);
      return { ...ablation, prefixes: await rewardAlongPrefixes(reward, exchange, job) };
    },
  );
}
