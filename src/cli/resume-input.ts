// From a stored run, and the flags of `merit train --resume`, to what it takes to go on.
import { isDeepStrictEqual } from "node:util";
import { MeritError } from "../core/errors.ts";
import type { JobOptions } from "../core/job.ts";
import type { SettingName, Settings } from "../core/settings.ts";
import type { ModelFiles } from "../hub/model-files.ts";
import type { ScorerInput, ScorerRole } from "../runs/inputs.ts";
import type { RunRecord } from "../runs/record.ts";
import type { StoredRun } from "../runs/stored-run.ts";
import { SAMPLE_REWARD_ID } from "../sample/sample-reward.ts";
import type { PreparedRun } from "../train/prepare.ts";
import { readTemplate } from "./model-input.ts";
import { openRecordedBase, openRunModel } from "./run-input.ts";
import { readScorer } from "./scorer-input.ts";
import { flagOf, settingsOf } from "./setting-flags.ts";
import { say } from "./terminal.ts";
import { ASKED_NOTE, type TrainFlags } from "./train-input.ts";

export interface RunParts {
  model: ModelFiles;
  prepared: PreparedRun;
  reward?: ScorerInput;
  judge?: ScorerInput;
}

/** These decide when the run is saved and how much memory it takes, not what it learns. */
const MAY_CHANGE: SettingName[] = ["saveSteps", "tokenBudget", "recompute"];

function askedSettings({ notes }: RunRecord): Partial<Settings> {
  try {
    return { ...(JSON.parse(notes[ASKED_NOTE]) as Partial<Settings>) };
  } catch {
    return {};
  }
}

/** The command that began the run may be given again. Any other setting would be silently ignored, so it is refused. */
async function changedSettings(flags: TrainFlags, record: RunRecord): Promise<Partial<Settings>> {
  const [given, unset, asked] = [settingsOf(flags), settingsOf({}), askedSettings(record)];
  const named = (Object.keys(given) as SettingName[]).filter(
    (name) => flags[name] !== undefined || !isDeepStrictEqual(given[name], unset[name]),
  );
  const recorded = { ...record.encoding, ...record.settings };
  const errors = named
    .filter((name) => !MAY_CHANGE.includes(name))
    .filter((name) => ![recorded[name], asked[name]].some((value) => isDeepStrictEqual(value, given[name])))
    .map((name) => `${flagOf(name)} (the run has ${String(recorded[name] ?? "none")})`);
  const text = { template: await readTemplate(flags), templateVars: flags.templateVars };
  for (const [name, flag] of [
    ["template", "--template"],
    ["templateVars", "--template-vars"],
  ] as const)
    if (text[name] !== undefined && !isDeepStrictEqual(text[name], record.encoding[name])) errors.push(flag);
  if (errors.length > 0) {
    throw new MeritError(
      `A run goes on with its own settings, so --resume cannot change ${errors.join(", ")}. ` +
        "To train further in another way, start a new run from its adapter, with --adapter.",
    );
  }
  return Object.fromEntries(
    MAY_CHANGE.filter((name) => named.includes(name)).map((name) => [name, given[name]]),
  );
}

async function storedScorer(
  run: StoredRun,
  role: ScorerRole,
  flags: TrainFlags,
  job: JobOptions,
): Promise<ScorerInput | undefined> {
  const stored = await run.scorer(role);
  if (!stored) return undefined;
  const { name, base, bundled, adapter, encoding } = stored;
  if (base) {
    // A base that it shares with the policy has moved with the policy's.
    const moved = flags[`${role}Model`] ?? (base.name === run.record.base.name ? flags.model : undefined);
    return {
      name,
      adapter,
      encoding,
      model: await openRecordedBase({ base, bundled }, { flag: `--${role}-model`, moved }, job),
    };
  }
  const scorer = name === SAMPLE_REWARD_ID ? { name } : await readScorer(role, flags, job);
  if (scorer) return scorer;
  if (role === "reward")
    throw new MeritError(
      `This run's reward, ${name}, runs only in the studio. Resume it there, or give --reward.`,
    );
  say(`The second scorer, ${name}, runs only in the studio, so the run goes on without it.`);
  return undefined;
}

export async function readStoredRun(run: StoredRun, flags: TrainFlags, job: JobOptions): Promise<RunParts> {
  const changes = await changedSettings(flags, run.record);
  if ((flags.data ?? flags.valData ?? flags.adapter ?? flags.reward ?? flags.judge) !== undefined)
    say("The run goes on with its own copy of the rows and adapters that it began with.");
  const model = await openRunModel(run, flags.model, job);
  const prepared = await run.prepare(model, job);
  return {
    model,
    prepared: { ...prepared, settings: { ...prepared.settings, ...changes } },
    reward: await storedScorer(run, "reward", flags, job),
    judge: await storedScorer(run, "judge", flags, job),
  };
}
