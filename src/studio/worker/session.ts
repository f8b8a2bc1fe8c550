// The large things that stay in the worker. state.ts holds what the page is told about them.
import type { Example } from "../../core/example.ts";
import type { Dataset, Detection, Finding, Length, Mapping, Split, Table } from "../../data/types.ts";
import type { ModelFiles } from "../../hub/model-files.ts";
import type { Adapter, Quantization } from "../../hub/types.ts";
import type { RunSummary, StoredRun } from "../../runs/stored-run.ts";
import type { MetricsLine } from "../../train/metrics.ts";
import { memoryStore } from "./workspace/blob-store.ts";
import { type Choices, savableChoices } from "./choices.ts";
import type { NamedBlob } from "./dropped-files.ts";
import { joinablePicks } from "./data/picks.ts";
import type { RunStatus, StepSamples } from "./runs/state.ts";
import { type PicksState, publishInputs, type SideUse, studio } from "./state.ts";
import { Workspace } from "./workspace/workspace.ts";
import type { AdapterFacts, KeptFiles, ModelChoice } from "./workspace/format.ts";

export interface LoadedData {
  files: NamedBlob[];
  kept?: KeptFiles;
  table: Table;
  detection: Detection;
  /** Absent until the detection's question is answered. */
  dataset?: Dataset;
  /** The mapping from before the question that is now open. */
  waitingMapping?: Mapping;
  split?: Split;
  validation?: { files: NamedBlob[]; table: Table; dataset: Dataset };
  /** A restored validation file, until the training data has a mapping to read it by. */
  waitingValidation?: NamedBlob[];
  findings?: Finding[];
  /** Token counts, and the model and encoding that they hold for. */
  measured?: { model: ModelFiles; encoding: string; lengths: Length[] };
}

export interface OpenModel {
  choice: ModelChoice;
  files: ModelFiles;
  /** Tells it from another model of the same name. */
  openedAt?: number;
  /** Its config.json says that it is a classifier with one label. */
  hasHead?: boolean;
}

/** The same model, with its weights held in another width. */
export function withQuantization(model: OpenModel, quantize: Quantization | undefined): OpenModel {
  return model.files.quantize === quantize ? model : { ...model, files: { ...model.files, quantize } };
}

export interface RewardModel {
  model: OpenModel;
  /** Without one, the model scores with its own head. */
  adapter?: Adapter;
}

export interface HeldAdapter {
  facts: AdapterFacts;
  files: NamedBlob[];
  kept?: KeptFiles;
  base: ModelChoice;
  /** After a reload it is opened only when it is used. */
  opened?: Required<RewardModel>;
  /** Its curves, if it was trained here. */
  lines: MetricsLine[];
}

/** A run in the workspace. Its adapter, once it has one, has the same id. */
export interface HeldRun {
  id: string;
  /** Absent if the run cannot be read. */
  stored?: StoredRun;
  summary?: RunSummary;
  error?: string;
  /** It is not in the browser's storage. */
  isTransient?: boolean;
  /** While it is under way, and after it has failed. */
  status?: RunStatus;
  isResuming?: boolean;
  samples?: StepSamples;
  recoveryNotice?: string;
}

interface Session {
  /** Where the site is served from, with a final slash. */
  siteUrl: string;
  token?: string;
  workspace: Workspace;
  data?: LoadedData;
  model?: OpenModel;
  adapters: HeldAdapter[];
  runs: HeldRun[];
  sideFiles: Partial<
    Record<SideUse, { files: NamedBlob[]; table: Table; dataset?: Dataset; isLabelled?: boolean }>
  >;
  /** The adapter of a run that is paused. */
  paused?: RewardModel;
}

/** Without a text, dismisses the warning. */
export function warnOfStorage(storageWarning?: string): void {
  studio.setState({ storageWarning });
}

export const session: Session = {
  siteUrl: "",
  adapters: [],
  runs: [],
  sideFiles: {},
  workspace: new Workspace(memoryStore(), warnOfStorage),
};

/** The examples of each side, exactly as the Data panel shows the split. */
export function splitExamples(): Record<keyof Split, Example[]> {
  const { dataset, split, validation } = session.data ?? {};
  if (!dataset || !split) return { train: [], validation: [] };
  const pick = (indices: number[]): Example[] => indices.map((index) => dataset.examples[index]);
  return { train: pick(split.train), validation: validation?.dataset.examples ?? pick(split.validation) };
}

export function describePicks(): PicksState {
  const { picks } = session.workspace.record;
  return { pairs: picks, joinable: picks.length > 0 ? joinablePicks(picks, splitExamples()).length : 0 };
}

/** The choices that change what a run is given. */
const RUN_CHOICES = ["usePicks", "objective", "policyData", "rewardStart", "sftStart", "policyStart"];

export async function choose(changes: Choices): Promise<void> {
  const choices = { ...studio.getState().choices, ...changes };
  if (RUN_CHOICES.some((name) => name in changes)) publishInputs({ choices });
  else studio.setState({ choices });
  const given = Object.entries(savableChoices(choices)).filter(([, text]) => text);
  await session.workspace.update({ choices: Object.fromEntries(given) });
}
