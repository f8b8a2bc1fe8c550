// Best-of-n for one conversation, or for each of many prompts.
import { MeritError } from "../../../core/errors.ts";
import type { Message } from "../../../core/example.ts";
import { examplesFile } from "../../../data/export-rows.ts";
import { type BestOf, bestOfN, type BestOfNSampler } from "../../../sample/best-of.ts";
import { bestOfEach, demonstrationsOf, distinctPrompts, pairsOf, summarize } from "../../../sample/bulk.ts";
import type { BulkRow, Cast, SamplingState } from "./state.ts";
import { countOf, samplingOf } from "../choices.ts";
import type { NamedBlob } from "../dropped-files.ts";
import { type Job, runJob, stopJob } from "../jobs.ts";
import { currentReward } from "../model/rewards.ts";
import { openSampler } from "./samplers.ts";
import { session, splitExamples } from "../session.ts";
import { nameOfTable, readSample } from "../data/side-files.ts";
import { studio } from "../state.ts";

const STREAM_INTERVAL_MS = 80;
/** A summary resamples every prompt so far. */
const SUMMARY_INTERVAL_MS = 1000;
const CELL_CHARACTERS = 200;
const EXAMPLE_ROWS = 1000;

let bulkResults: BestOf[] = [];

async function openCast(apiKey: string, job: Job): Promise<{ sampler: BestOfNSampler; cast: Cast }> {
  const rewardId = currentReward().id;
  const sampler = await openSampler(apiKey, job);
  const { policy, reward, judge } = sampler;
  return { sampler, cast: { policy: policy.name, reward: reward.name, rewardId, judge: judge?.name } };
}

export function sampleBestOf(prompt: Message[], apiKey: string): Promise<void> {
  return runJob(
    { channel: "sample", label: "Opening the models", failure: "Could not sample" },
    async (job) => {
      await stopJob("bulk");
      const sampling = samplingOf(studio.getState().choices);
      const { sampler, cast } = await openCast(apiKey, job);
      const texts = new Array<string>(sampling.n).fill("");
      let timer: ReturnType<typeof setTimeout> | undefined;
      const show = (result?: BestOf): void => {
        clearTimeout(timer);
        timer = undefined;
        const state: SamplingState = { ...cast, prompt, texts: [...texts], result };
        studio.setState({ sampling: state });
      };
      const onText = (index: number, text: string): void => {
        texts[index] = text;
        timer ??= setTimeout(() => show(), STREAM_INTERVAL_MS);
      };
      const earlier = studio.getState().sampling;
      show();
      job.stage("Sampling");
      try {
        show(await bestOfN(sampler, prompt, sampling, { ...job, onText }));
      } catch (error) {
        show();
        if (texts.every((text) => text === "")) studio.setState({ sampling: earlier });
        throw error;
      }
    },
  );
}

async function samplePrompts(job: Job): Promise<Message[][]> {
  return distinctPrompts(await readSample("prompts", job));
}

/** Goes round the training prompts, as a pick on a held-out one could not be trained on; else the sample's. */
export function examplePrompt(turn: number): Promise<Message[] | undefined> {
  const own = distinctPrompts(splitExamples().train.slice(0, EXAMPLE_ROWS));
  if (own.length > 0) return Promise.resolve(own[turn % own.length]);
  return runJob(
    { channel: "sample", label: "Loading a prompt", failure: "Could not load a prompt" },
    async (job) => {
      const prompts = await samplePrompts(job);
      return prompts[turn % prompts.length];
    },
  );
}

export type PromptSource = "file" | "held-out" | "sample";

async function promptsOf(source: PromptSource, job: Job): Promise<{ name: string; prompts: Message[][] }> {
  if (source === "sample") return { name: "the sample's prompts", prompts: await samplePrompts(job) };
  if (source === "held-out")
    return { name: "the held-out prompts", prompts: distinctPrompts(splitExamples().validation) };
  const { table, dataset } = session.sideFiles.prompts!;
  if (!dataset) throw new MeritError("Answer the question about the file's columns first.");
  return { name: nameOfTable(table), prompts: distinctPrompts(dataset.examples) };
}

/** A stop or a failure keeps the prompts that are finished. */
export function sampleInBulk(source: PromptSource, apiKey: string): Promise<void> {
  return runJob(
    { channel: "bulk", label: "Opening the models", failure: "The bulk run failed" },
    async (job) => {
      await stopJob("sample");
      const { choices } = studio.getState();
      const sampling = samplingOf(choices);
      const { name, prompts: all } = await promptsOf(source, job);
      const prompts = all.slice(0, countOf(choices.promptLimit));
      const { sampler, cast } = await openCast(apiKey, job);
      const results: BestOf[] = [];
      let shownAt = -Infinity;
      const show = (): void => {
        bulkResults = [...results];
        const counts = { demonstrations: demonstrationsOf(results).length, pairs: pairsOf(results).length };
        const progress = { done: results.length, total: prompts.length };
        studio.setState({ bulk: { ...cast, ...counts, ...progress, name, summary: summarize(results) } });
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
    },
  );
}

export function pageOfBulk(start: number, end: number): BulkRow[] {
  return bulkResults.slice(start, end).map(({ prompt, candidates: [best] }, offset) => ({
    index: start + offset,
    prompt: prompt.at(-1)!.content.slice(0, CELL_CHARACTERS),
    best: (best.reason ?? best.text).slice(0, CELL_CHARACTERS),
    score: best.score,
    judgeScore: best.judgeScore,
  }));
}

/** Shows one prompt of the bulk run as the conversation's result, and gives that prompt. */
export function openBulkResult(index: number): Message[] {
  const result = bulkResults[index];
  const { policy, reward, rewardId, judge } = studio.getState().bulk!;
  studio.setState({
    sampling: { policy, reward, rewardId, judge, prompt: result.prompt, texts: [], result },
  });
  return result.prompt;
}

export function exportBulk(kind: "sft" | "pairs"): NamedBlob {
  const examples = kind === "sft" ? demonstrationsOf(bulkResults) : pairsOf(bulkResults);
  return { name: `best-of-n-${kind}.jsonl`, blob: examplesFile(examples) };
}
