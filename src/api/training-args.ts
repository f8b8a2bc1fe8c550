// What a trainer is given, and the settings that follow from it.
import { SettingsError } from "../core/errors.ts";
import { withoutUndefined } from "../core/objects.ts";
import { POLICY_PRESETS } from "../core/policy-presets.ts";
import {
  parseSettings,
  PRESETS,
  type Settings,
  type SettingsInput,
  settingsSchema,
} from "../core/settings.ts";
import type { Dataset } from "../data/types.ts";
import type { DatasetOptions, DataSource } from "./dataset.ts";
import type { UsesRuntime } from "./runtime.ts";
import type { ScorerNames } from "./scorers.ts";
import type { TextOptions, WeightNames } from "./weights.ts";

export const ALL_PRESETS = { ...PRESETS, ...POLICY_PRESETS };

export interface SettingArgs extends SettingsInput {
  /** Settings to start from. Any that are given override them. */
  preset?: keyof typeof ALL_PRESETS;
}

/** The flags of `merit train`, in camel case. */
export interface TrainingArgs extends SettingArgs, Pick<TextOptions, "template" | "templateVars"> {
  /** Gets the adapter, metrics.jsonl and a run that can be resumed. In a page it is in the site's own storage. */
  outputDir: string;
  /** The run's name in the studio. By default, the folder's. */
  name?: string;
  /** Replaces an adapter or a run that is already there. */
  overwrite?: boolean;
  /** Goes on with the run in `outputDir`, or brings this run file or folder there and goes on with it. */
  resume?: boolean | string;
  /** Pauses after this step. 0 writes the run without using the device. */
  stopAfter?: number;
}

export interface TrainerInputs
  extends
    UsesRuntime,
    Omit<WeightNames, "quantize">,
    Pick<DatasetOptions, "map" | "encoding">,
    Omit<ScorerNames, keyof SettingsInput> {
  trainDataset?: Dataset | DataSource;
  /** Validates on this instead of a share of the training data. */
  evalDataset?: Dataset | DataSource;
  args: TrainingArgs;
}

export const SETTING_NAMES = settingsSchema.keyof().options;
const OTHER_ARGS = [
  "preset",
  "template",
  "templateVars",
  "outputDir",
  "name",
  "overwrite",
  "resume",
  "stopAfter",
];

/** Takes the settings among `given`. `nameOf` words a setting's name for an error. */
export function settingsFrom(given: SettingArgs, nameOf: (name: string) => string = String): Settings {
  const { preset } = given;
  if (preset !== undefined && !Object.hasOwn(ALL_PRESETS, preset))
    throw new SettingsError(
      `There is no preset "${preset}". There are: ${Object.keys(ALL_PRESETS).join(", ")}.`,
    );
  const settings = Object.fromEntries(SETTING_NAMES.map((name) => [name, given[name]]));
  return parseSettings(
    { ...(preset && ALL_PRESETS[preset].settings), ...withoutUndefined(settings) },
    nameOf,
  );
}

/** A mistyped name would otherwise be a setting that is trusted and never applied. */
export function checkArgs(args: TrainingArgs): void {
  const unknown = Object.keys(args).filter((name) => ![...SETTING_NAMES, ...OTHER_ARGS].includes(name));
  if (unknown.length > 0) throw new SettingsError(`Training has no argument ${unknown.join(" or ")}.`);
  if (!args.outputDir) throw new SettingsError("Give a folder to write to, as outputDir.");
  const { stopAfter = 0 } = args;
  if (!Number.isInteger(stopAfter) || stopAfter < 0)
    throw new SettingsError("stopAfter must be a whole number, 0 or more.");
  settingsFrom(args);
}
