// From the flags of `merit train` to a new run.
import { basename, resolve } from "node:path";
import { MeritError } from "../core/errors.ts";
import type { JobOptions } from "../core/job.ts";
import { ROLLOUT_OBJECTIVES, type Settings } from "../core/settings.ts";
import type { Dataset } from "../data/types.ts";
import type { NewRun } from "../runs/stored-run.ts";
import { OBJECTIVES } from "../train/objectives/index.ts";
import { prepareRun } from "../train/prepare.ts";
import { isSameBase } from "./bases.ts";
import { loadData } from "./data-input.ts";
import type { DeviceFlags } from "./device.ts";
import { type ModelFlags, readTemplate } from "./model-input.ts";
import { openPolicyFor, readScorer, type ScorerFlags } from "./scorer-input.ts";
import { type SettingFlags, settingsOf } from "./setting-flags.ts";
import { say } from "./terminal.ts";
import { sayWarnings } from "./train-warnings.ts";
import { describeRows } from "./train-report.ts";

export interface TrainFlags extends ModelFlags, DeviceFlags, SettingFlags, ScorerFlags {
  data?: string[];
  valData?: string[];
  map?: string;
  encoding?: string;
  out: string;
  name?: string;
  overwrite?: boolean;
  /** A run file or another run's folder, or true for the run in --out. */
  resume?: string | true;
  stopAfter?: number;
}

/** The note that holds the settings as they were asked for, before any was filled in or overruled. */
export const ASKED_NOTE = "askedSettings";

/** Only the file's own name: its folder and its URL's query are the user's business. */
function nameOfData({ table: { files } }: Dataset): string {
  const name = basename(files[0].name.split(/[?#]/)[0]);
  return files.length > 1 ? `${name} and ${files.length - 1} more` : name;
}

function isRollout({ objective }: Settings): boolean {
  return ROLLOUT_OBJECTIVES.some((name) => name === objective);
}

function chosenSettings(flags: TrainFlags): Settings {
  const hasReward = (flags.reward ?? flags.rewardModel) !== undefined;
  const asked = settingsOf(flags);
  const settings = { ...asked, objective: asked.objective ?? (hasReward ? "grpo" : undefined) };
  if (isRollout(settings) && !hasReward) {
    throw new MeritError(
      `The ${settings.objective} objective needs a reward model. Give one with --reward: the folder that merit train wrote.`,
    );
  }
  if (!isRollout(settings) && (hasReward || (flags.judge ?? flags.judgeModel) !== undefined))
    throw new MeritError("--reward and --judge are for the grpo and ppo objectives, which need --reward.");
  return settings;
}

export async function readNewRun(flags: TrainFlags, job: JobOptions): Promise<NewRun> {
  if (!flags.data)
    throw new MeritError("Give the training data with --data, or go on with a run with --resume.");
  const asked = chosenSettings(flags);
  const template = await readTemplate(flags);
  const reward = await readScorer("reward", flags, job);
  const judge = await readScorer("judge", flags, job);
  const { model, adapter: start } = await openPolicyFor(reward, flags, job);
  const reading = {
    ...job,
    map: flags.map,
    encoding: flags.encoding,
    ...(isRollout(asked)
      ? { labelsOptional: true, promptsOnly: true }
      : { kind: asked.objective && OBJECTIVES[asked.objective].kind }),
  };
  const data = await loadData(flags.data, reading);
  const validation = flags.valData && (await loadData(flags.valData, reading));
  if (start && (flags.loraR ?? flags.loraAlpha ?? flags.targetModules ?? flags.topLayers) !== undefined) {
    say("The rank, alpha, targets and layers come from --adapter; the flags for them are ignored.");
  }

  const sharesBase = reward?.model && isSameBase({ ...reward.model, quantize: model.quantize }, model);
  const request = {
    model,
    examples: data.examples,
    validation: validation?.examples,
    everyTurn: data.mapping.response === undefined,
    settings: { ...asked, quantize: model.quantize ?? "none" } satisfies Settings,
    template,
    templateVars: flags.templateVars,
    start,
    critic: asked.objective === "ppo" && sharesBase ? reward.adapter : undefined,
  };
  const prepared = await prepareRun(request, job);
  say(describeRows(prepared, data, validation));
  await sayWarnings({ model, prepared, data, validation }, flags, job);
  return {
    ...{ request, prepared, reward, judge },
    name: flags.name ?? basename(resolve(flags.out)),
    data: nameOfData(data),
    notes: { [ASKED_NOTE]: JSON.stringify(asked) },
  };
}
