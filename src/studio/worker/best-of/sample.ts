// Best-of-n for one conversation, or for each of many prompts.
import { type BestOf, bestOfN, MeritError, type Message } from "../../../index.ts";
import {
  bestOfEach,
  type BestOfNSampler,
  demonstrationsOf,
  distinctPrompts,
  examplesFile,
  pairsOf,
  summarize,
} from "../../../toolkit.ts";
import { countOf, samplingOf } from "../choices.ts";
import { nameOfTable, readSample } from "../data/side-files.ts";
import type { NamedBlob } from "../dropped-files.ts";
import { type Job, runJob, stopJob } from "../jobs.ts";
import { currentReward } from "../model/rewards.ts";
import { type Session, splitExamples } from "../session.ts";
import { openSampler } from "./samplers.ts";
import type { BulkRow, Cast, SamplingState } from "./state.ts";

const STREAM_INTERVAL_MS = 80;
/** A summary resamples every prompt so far. */
const SUMMARY_INTERVAL_MS = 1000;
const CELL_CHARACTERS = 200;
const EXAMPLE_ROWS = 1000;

async function openCast(
  session: Session,
  apiKey: string,
  job: Job,
): Promise<{ sampler: BestOfNSampler; cast: Cast }> {
  const rewardId = currentReward(session).id;
  const sampler = await openSampler(session, apiKey, job);
  const { policy, reward, judge } = sampler;
  return { sampler, cast: { policy: policy.name, reward: reward.name, rewardId, judge: judge?.name } };
}

export function sampleBestOf(session: Session, prompt: Message[], apiKey: string): Promise<void> {
  return runJob(session, "sample", "Opening the models", "Could not sample", async (job) => {
    await stopJob(session, "bulk");
    const sampling = samplingOf(session.state.choices);
    const { sampler, cast } = await openCast(session, apiKey, job);
    const texts = new Array<string>(sampling.n).fill("");
    let timer: ReturnType<typeof setTimeout> | undefined;
    const show = (result?: BestOf): void => {
      clearTimeout(timer);
      timer = undefined;
      const state: SamplingState = { ...cast, prompt, texts: [...texts], result };
      session.publish({ sampling: state });
    };
    const onText = (index: number, text: string): void => {
      texts[index] = text;
      timer ??= setTimeout(() => show(), STREAM_INTERVAL_MS);
    };
    const { signal, onProgress } = job;
    const earlier = session.state.sampling;
    show();
    job.stage("Sampling");
    try {
      show(await bestOfN(prompt, { ...sampler, ...sampling, signal, onProgress, onText }));
    } catch (error) {
      show();
      if (texts.every((text) => text === "")) session.publish({ sampling: earlier });
      throw error;
    }
  });
}

async function samplePrompts(session: Session, job: Job): Promise<Message[][]> {
  return distinctPrompts(await readSample(session, "prompts", job));
}

/** Goes round the training prompts, as a pick on a held-out one could not be trained on; else the sample's. */
export function examplePrompt(session: Session, turn: number): Promise<Message[] | undefined> {
  const own = distinctPrompts(splitExamples(session).train.slice(0, EXAMPLE_ROWS));
  if (own.length > 0) return Promise.resolve(own[turn % own.length]);
  return runJob(session, "sample", "Loading a prompt", "Could not load a prompt", async (job) => {
    const prompts = await samplePrompts(session, job);
    return prompts[turn % prompts.length];
  });
}

export type PromptSource = "file" | "held-out" | "sample";

async function promptsOf(
  session: Session,
  source: PromptSource,
  job: Job,
): Promise<{ name: string; prompts: Message[][] }> {
  if (source === "sample")
    return { name: "the sample's prompts", prompts: await samplePrompts(session, job) };
  if (source === "held-out")
    return { name: "the held-out prompts", prompts: distinctPrompts(splitExamples(session).validation) };
  const { table, dataset } = session.sideFiles.prompts!;
  if (!dataset) throw new MeritError("Answer the question about the file's columns first.");
  return { name: nameOfTable(table), prompts: distinctPrompts(dataset.examples) };
}

/** A stop or a failure keeps the prompts that are finished. */
export function sampleInBulk(session: Session, source: PromptSource, apiKey: string): Promise<void> {
  return runJob(session, "bulk", "Opening the models", "The bulk run failed", async (job) => {
    await stopJob(session, "sample");
    const { choices } = session.state;
    const sampling = samplingOf(choices);
    const { name, prompts: all } = await promptsOf(session, source, job);
    const prompts = all.slice(0, countOf(choices.promptLimit));
    const { sampler, cast } = await openCast(session, apiKey, job);
    const results: BestOf[] = [];
    let shownAt = -Infinity;
    const show = (): void => {
      session.bulkResults = [...results];
      const counts = { demonstrations: demonstrationsOf(results).length, pairs: pairsOf(results).length };
      const progress = { done: results.length, total: prompts.length };
      session.publish({ bulk: { ...cast, ...counts, ...progress, name, summary: summarize(results) } });
      shownAt = performance.now();
    };
    try {
      for await (const result of bestOfEach(sampler, prompts, sampling, job)) {
        results.push(result);
        if (performance.now() - shownAt > SUMMARY_INTERVAL_MS) show();
      }
    } finally {
      if (results.length > 0) show();
    }
  });
}

export function pageOfBulk(session: Session, start: number, end: number): BulkRow[] {
  return session.bulkResults.slice(start, end).map(({ prompt, candidates: [best] }, offset) => ({
    index: start + offset,
    prompt: prompt.at(-1)!.content.slice(0, CELL_CHARACTERS),
    best: (best.reason ?? best.text).slice(0, CELL_CHARACTERS),
    score: best.score,
    judgeScore: best.judgeScore,
  }));
}

/** Shows one prompt of the bulk run as the conversation's result, and gives that prompt. */
export function openBulkResult(session: Session, index: number): Message[] {
  const result = session.bulkResults[index];
  const { policy, reward, rewardId, judge } = session.state.bulk!;
  session.publish({
    sampling: { policy, reward, rewardId, judge, prompt: result.prompt, texts: [], result },
  });
  return result.prompt;
}

export function exportBulk(session: Session, kind: "sft" | "pairs"): NamedBlob {
  const examples = (kind === "sft" ? demonstrationsOf : pairsOf)(session.bulkResults);
  return { name: `best-of-n-${kind}.jsonl`, blob: examplesFile(examples) };
}
