// From --reward and --judge to something that scores responses.
import { existsSync } from "node:fs";
import { Option } from "commander";
import { MeritError } from "../core/errors.ts";
import type { JobOptions } from "../core/job.ts";
import type { Reward } from "../core/reward.ts";
import { overrideEncoding } from "../hub/encoding.ts";
import type { ModelFiles } from "../hub/model-files.ts";
import { scoringHeadNote } from "../hub/own-head.ts";
import type { Adapter } from "../hub/types.ts";
import type { BaseModel } from "../model/base-model.ts";
import { rewardModel } from "../model/reward-model.ts";
import { Scorer } from "../model/scorer.ts";
import { scorerEncoder, type ScorerInput, type ScorerRole } from "../runs/inputs.ts";
import { SAMPLE_REWARD, SAMPLE_REWARD_ID } from "../sample/sample-reward.ts";
import type { Bases } from "./bases.ts";
import { type ModelFlags, openModelAndAdapter, switchesOf } from "./model-input.ts";
import { say } from "./terminal.ts";

export interface ScorerFlags extends Pick<ModelFlags, "quantize" | "trim" | "splitSpecialTokens"> {
  reward?: string;
  rewardModel?: string;
  judge?: string;
  judgeModel?: string;
}

export function rewardOptions(): Option[] {
  return [
    new Option("--reward <folder>", "a reward adapter, or sample for the sample data's true reward"),
    new Option("--reward-model <model>", "another base for --reward; alone, a model with its own score head"),
  ];
}

export function judgeOptions(): Option[] {
  return [
    new Option("--judge <folder>", "a second scorer, given as --reward is; it shows over-optimisation"),
    new Option("--judge-model <model>", "as --reward-model, for the second scorer"),
  ];
}

export async function readScorer(
  role: ScorerRole,
  flags: ScorerFlags,
  job: JobOptions,
): Promise<ScorerInput | undefined> {
  const [adapter, model] = [flags[role], flags[`${role}Model`]];
  const name = adapter ?? model;
  if (name === undefined) return undefined;
  if (adapter === SAMPLE_REWARD_ID && !existsSync(adapter)) return { name };
  try {
    const files = await openModelAndAdapter({ adapter, model, quantize: flags.quantize }, job);
    // A second scorer is independent, so it reads text in its own way.
    const chosen = role === "reward" ? switchesOf(flags) : {};
    return { name, ...files, encoding: overrideEncoding(files.adapter?.encoding, chosen) };
  } catch (error) {
    if (!(error instanceof MeritError)) throw error;
    throw new MeritError(`--${role}: ${error.message.replace("with --model", `with --${role}-model`)}`);
  }
}

/** Says what becomes of the checkpoint's own head, if the adapter brings none. */
export async function createScorer(
  base: BaseModel,
  { model, adapter }: { model: ModelFiles; adapter?: Adapter },
  job: JobOptions,
): Promise<Scorer> {
  const note = await scoringHeadNote(model, adapter, job);
  if (note) say(`Warning: ${note}`);
  return Scorer.create(base, adapter, job);
}

export async function loadScorer(scorer: ScorerInput, bases: Bases, job: JobOptions): Promise<Reward> {
  const { name, model, adapter } = scorer;
  if (!model) return SAMPLE_REWARD;
  const encoder = scorerEncoder(model, scorer);
  return rewardModel(
    name,
    await createScorer(await bases.load(model, job), { model, adapter }, job),
    encoder,
  );
}

/** A policy that no flag names is the reward's base, if that can write. */
export function openPolicyFor(
  reward: ScorerInput | undefined,
  flags: ModelFlags,
  job: JobOptions,
): ReturnType<typeof openModelAndAdapter> {
  const isNamed = flags.model !== undefined || flags.adapter !== undefined;
  const fallback = reward?.model?.config.family !== "bert" && reward?.model;
  return !isNamed && fallback ? Promise.resolve({ model: fallback }) : openModelAndAdapter(flags, job);
}
