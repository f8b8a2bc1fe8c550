// The studio's reward models behind the `Reward` interface. Every panel scores through here, so they agree.
import { MeritError } from "../../../core/errors.ts";
import type { JobOptions, Progress } from "../../../core/job.ts";
import type { Exchange, Reward, Scored } from "../../../core/reward.ts";
import { overrideEncoding, VERSION_1_READING } from "../../../hub/encoding.ts";
import { scoringHeadNote } from "../../../hub/own-head.ts";
import { createExchangeEncoder } from "../../../hub/text-encoder.ts";
import type { Encoding } from "../../../hub/types.ts";
import { rewardModel } from "../../../model/reward-model.ts";
import { chosenReward, OWN_HEAD, type RewardEntry, scoresByOwnHead } from "../choices.ts";
import { isLoaded, scorerOf } from "../device.ts";
import { runJob } from "../jobs.ts";
import type { RewardModel, Session } from "../session.ts";
import { openAdapter } from "./adapters.ts";
import { refreshCache, refuseDuringRun } from "./choose.ts";
import { encodingChosenFor } from "./encoding.ts";

/** Enough to share a prompt's work, and few enough that the playground need not wait out an evaluation. */
const EXCHANGES_A_TURN = 64;

export function currentReward(session: Session): RewardEntry {
  const entry = chosenReward(session.state);
  if (!entry) throw new MeritError("There is no reward model yet. Train one or import one.");
  return entry;
}

export interface Reader extends RewardModel {
  /** How it reads text. The adapter's, unless given. */
  encoding?: Partial<Encoding>;
}

export async function weightsOf(session: Session, id: string, job: JobOptions): Promise<Reader> {
  const weights: RewardModel =
    id === OWN_HEAD ? { model: session.model! } : await openAdapter(session, id, job);
  const { name } = weights.model.choice;
  const isVersion1 = session.workspace.record.version1Rewards?.includes(id === OWN_HEAD ? name : id);
  if (!isVersion1 || weights.adapter?.encoding) return weights;
  const chosen = { ...encodingChosenFor(session, name), legacyRendering: true };
  return { ...weights, encoding: overrideEncoding(VERSION_1_READING, chosen) };
}

/** An adapter that Merit did not write says nothing of its template, so the user's choice applies. */
export function encodingOf(session: Session, { model, adapter, encoding }: Reader): Partial<Encoding> {
  return encoding ?? adapter?.encoding ?? encodingChosenFor(session, model.choice.name);
}

/** As `scorerOf`, but a head that cannot be used is named. */
async function namingScorerOf(
  session: Session,
  weights: RewardModel,
  job: JobOptions,
): ReturnType<typeof scorerOf> {
  try {
    return await scorerOf(session, weights, job);
  } catch (error) {
    if (isLoaded(session, weights.model)) await scoringHeadNote(weights.model.files, weights.adapter, job);
    throw error;
  }
}

/** Takes its own turns on the device, and loads its weights again if others have taken their place. */
export async function openReward(
  session: Session,
  { id, name }: RewardEntry,
  job: JobOptions,
  method: "score" | "rescore" = "score",
): Promise<Reward> {
  refuseDuringRun(session);
  const weights = await weightsOf(session, id, job);
  const encoder = createExchangeEncoder(weights.model.files, encodingOf(session, weights));
  // Here, a download reports its own progress.
  await session.onDevice(() => namingScorerOf(session, weights, job)).finally(() => refreshCache(session));
  return {
    name,
    async score(exchanges, { signal, onProgress } = {}) {
      const results: Scored[] = [];
      const report = ({ label, done }: Progress): void => {
        if (label === "Scoring")
          onProgress?.({ label, done: results.length + done, total: exchanges.length });
      };
      while (results.length < exchanges.length) {
        const part = exchanges.slice(results.length, results.length + EXCHANGES_A_TURN);
        const scored = await session.onDevice(async () => {
          const scorer = await scorerOf(session, weights, { signal });
          return rewardModel(name, { score: scorer[method].bind(scorer) }, encoder).score(part, {
            signal,
            onProgress: report,
          });
        });
        results.push(...scored);
      }
      return results;
    },
  };
}

export interface Score {
  score: number;
  shortened: boolean;
}

/** With the adapter of a paused run, else the one that Train shows, else the chosen model's own head. */
export function scoreText(session: Session, { prompt, response }: Exchange): Promise<Score | undefined> {
  return runJob(session, "score", "Scoring", "Could not score the text", async (job) => {
    if (!session.paused) refuseDuringRun(session);
    const { state } = session;
    const weights =
      session.paused ??
      (await weightsOf(session, scoresByOwnHead(state) ? OWN_HEAD : state.adapter!.id, job));
    const encoder = createExchangeEncoder(weights.model.files, encodingOf(session, weights));
    const encoded = encoder.encode(prompt, response);
    if (!encoded.sequence) throw new MeritError(encoded.reason);
    const [score] = await session.onDevice(async () =>
      (await namingScorerOf(session, weights, job)).score([encoded.sequence], job),
    );
    await refreshCache(session);
    return { score, shortened: encoded.shortened };
  });
}
