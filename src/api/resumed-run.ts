// From a stored run, and what a trainer is given beside it, to what it takes to go on.
import { MeritError, NotFoundError, SettingsError } from "../core/errors.ts";
import { flagOf } from "../core/format.ts";
import type { JobOptions } from "../core/job.ts";
import type { SettingName, Settings } from "../core/settings.ts";
import { type ModelFiles, openModel } from "../hub/model-files.ts";
import { RECORD_FILE } from "../runs/layout.ts";
import type { RunRecord } from "../runs/record.ts";
import type { StoredRun } from "../runs/stored-run.ts";
import { ASKED_NOTE } from "./new-run.ts";
import { type Runtime, runtimeOf } from "./runtime.ts";
import { openScorer } from "./scorers.ts";
import { SETTING_NAMES, settingsFrom, type TrainerInputs, type TrainingArgs } from "./training-args.ts";
import { type RunResolver, TrainingRun } from "./training-run.ts";
import { openWeights } from "./weights.ts";

/** These decide when the run is saved and how much memory it takes, not what it learns. */
const MAY_CHANGE: SettingName[] = ["saveSteps", "tokenBudget", "recompute"];

/** As JSON, in which the order of keys means nothing. */
function isEqual(a: unknown, b: unknown): boolean {
  const keys = new Set<string>();
  JSON.stringify([a, b], (key, value: unknown) => keys.add(key) && value);
  return JSON.stringify(a, [...keys]) === JSON.stringify(b, [...keys]);
}

function askedSettings({ notes }: RunRecord): Partial<Settings> {
  try {
    return { ...(JSON.parse(notes[ASKED_NOTE]) as Partial<Settings>) };
  } catch {
    return {};
  }
}

/** What began the run may be given again. Any other setting would be silently ignored, so it is refused. */
function changedSettings(args: Partial<TrainingArgs>, record: RunRecord): Partial<Settings> {
  const [given, unset, asked] = [settingsFrom(args), settingsFrom({}), askedSettings(record)];
  const named = SETTING_NAMES.filter(
    (name) => args[name] !== undefined || !isEqual(given[name], unset[name]),
  );
  const recorded = { ...record.encoding, ...record.settings };
  const refused = named
    .filter((name) => !MAY_CHANGE.includes(name))
    .filter((name) => ![recorded[name], asked[name]].some((value) => isEqual(value, given[name])))
    .map((name) => `${flagOf(name)} (the run has ${String(recorded[name] ?? "none")})`);
  for (const name of ["template", "templateVars"] as const)
    if (args[name] !== undefined && !isEqual(args[name], record.encoding[name])) refused.push(flagOf(name));
  if (refused.length > 0) {
    throw new SettingsError(
      `A run goes on with its own settings, so --resume cannot change ${refused.join(", ")}. ` +
        "To train further in another way, start a new run from its adapter, with --adapter.",
    );
  }
  return Object.fromEntries(
    MAY_CHANGE.filter((name) => named.includes(name)).map((name) => [name, given[name]]),
  );
}

export async function openStoredRun({ platform }: Runtime, path: string): Promise<StoredRun> {
  const run = await platform.findRun(path);
  if (!run) throw new NotFoundError(`${path} holds no run: it has no ${RECORD_FILE}.`);
  return run;
}

type Given = Omit<TrainerInputs, "args"> & { args?: Partial<TrainingArgs> };

/** Finds bases by their recorded names, unless `given` says where they are now. */
export function resolverOf({ record }: StoredRun, given: Given, job: JobOptions): RunResolver {
  const runtime = runtimeOf(given);
  return {
    scorer: (role) => openScorer(runtime, role, { ...given, ...given.args }, job),
    async base(role, { name, revision, quantize }, bundled) {
      const key = role === "base" ? "model" : (`${role}Model` as const);
      // A base that a scorer shares with the policy has moved with the policy's.
      const moved = given[key] ?? (name === record.base.name ? given.model : undefined);
      const open = async (model: string): Promise<ModelFiles> =>
        (await openWeights(runtime, { model, quantize }, job)).model;
      if (moved !== undefined && moved !== name) return open(moved);
      if (bundled) return { ...(await openModel(bundled, job)), quantize };
      return open(revision ? `${name}@${revision}` : name).catch((error: unknown) => {
        if (error instanceof MeritError)
          error.message = `The run needs ${name}. ${error.message} If it is elsewhere, give it with ${flagOf(key)}.`;
        throw error;
      });
    },
  };
}

export async function prepareResumedRun(
  stored: StoredRun,
  given: Given,
  job: JobOptions,
): Promise<TrainingRun> {
  const runtime = runtimeOf(given);
  const changes = changedSettings(given.args ?? {}, stored.record);
  if ((given.trainDataset ?? given.evalDataset ?? given.adapter ?? given.reward ?? given.judge) !== undefined)
    runtime.logger.info("The run goes on with its own copy of the rows and adapters that it began with.");
  const run = await TrainingRun.resume(
    runtime,
    stored,
    { resolver: resolverOf(stored, given, job), changes },
    job,
  );
  for (const warning of run.warnings) runtime.logger.warn(warning);
  return run;
}
