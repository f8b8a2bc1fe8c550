// What the page is told of the runs and their adapters.
import { inAnyLayer } from "../../../hub/projections.ts";
import type { RunRecord } from "../../../runs/record.ts";
import { SAMPLE_REWARD, SAMPLE_REWARD_ID } from "../../../sample/sample-reward.ts";
import { baselineOf, type MetricsLine } from "../../../train/metrics.ts";
import { overOptimisedSince } from "../../../train/over-optimisation.ts";
import { judgeRun, type RunContext } from "../../../train/verdict/index.ts";
import { curvesOf } from "./curves.ts";
import { isPolicyObjective } from "../policy/choices.ts";
import {
  type Charts,
  isLive,
  type RunCast,
  type RunDetails,
  type RunEntry,
  type RunState,
  type Trains,
} from "./state.ts";
import { type HeldAdapter, type HeldRun, session } from "../session.ts";
import { type SettingTexts, textsOf } from "../train/settings-form.ts";
import { publishInputs, studio } from "../state.ts";
import type { RunFacts } from "../workspace/format.ts";

/** The note of a run that names the adapter that it started from. */
export const START_NOTE = "startName";
/** The note that says what became of the base model's own head. */
export const HEAD_NOTE = "ownHead";

export function heldUnder(id: string | undefined): { run?: HeldRun; adapter?: HeldAdapter } {
  return {
    run: session.runs.find((each) => each.id === id),
    adapter: session.adapters.find(({ facts }) => facts.id === id),
  };
}

export function factsOf({ stored, summary }: HeldRun): RunFacts | undefined {
  if (!stored || !summary) return undefined;
  const { base, data, totalSteps, validationRows, settings } = stored.record;
  const { step, seconds, device = "" } = summary;
  const status = summary.status === "finished" ? "finished" : "stopped";
  return {
    status,
    model: base.name,
    data,
    step,
    totalSteps,
    validationRows,
    seconds,
    gpu: device,
    objective: settings.objective,
  };
}

/** An adapter is written when its run ends. It is ahead of the checkpoints if those could not be saved. */
function progressOf(id: string): { facts?: RunEntry["run"]; lines: MetricsLine[] } {
  const { run, adapter } = heldUnder(id);
  const [saved, ended] = [run && factsOf(run), adapter?.facts.run];
  if (run && saved && (isLive(run.status) || !ended || ended.step < saved.step))
    return { facts: { ...saved, status: run.status ?? "interrupted" }, lines: run.summary!.lines };
  return { facts: ended && { ...ended, status: run?.status ?? ended.status }, lines: adapter?.lines ?? [] };
}

function entryOf(id: string): RunEntry {
  const { run, adapter } = heldUnder(id);
  const record = run?.stored?.record;
  const { facts, lines } = progressOf(id);
  const isPolicy = adapter ? !adapter.facts.hasHead : isPolicyObjective(record?.settings.objective);
  return {
    id,
    name: adapter?.facts.name ?? record?.name ?? "An unreadable run",
    created: record?.created ?? adapter?.facts.created ?? "",
    base: adapter?.facts.base ?? record?.base.name ?? "",
    trains: isPolicy ? "policy" : "reward",
    run: facts && { ...facts, last: lines.findLast((line) => "eval_rows" in line) },
    isWhole: run?.summary !== undefined,
    bestStep: run?.summary?.bestStep,
    error: run?.error,
  };
}

function chartsOf(lines: MetricsLine[]): Charts {
  const heldOut = lines.filter((line) => "eval_rows" in line);
  const pairs = heldOut.findLast((line) => "eval_accuracy" in line);
  return {
    curves: curvesOf(lines.filter((line) => "loss" in line)),
    heldOut,
    evals: heldOut.filter((line) => "eval_accuracy" in line || "eval_mse" in line),
    lengthBaseline: pairs && baselineOf(pairs),
    overOptimisedSince: overOptimisedSince(lines),
  };
}

export function castOf(id: string): RunCast {
  const { notes, reward, judge } = heldUnder(id).run?.stored?.record ?? {};
  const nameOf = (scorer: typeof reward): string | undefined =>
    scorer?.name === SAMPLE_REWARD_ID && !scorer.base ? SAMPLE_REWARD.name : scorer?.name;
  return { start: notes?.[START_NOTE], reward: nameOf(reward), judge: nameOf(judge) };
}

function runStateOf(id: string | undefined): RunState | undefined {
  if (id === undefined) return undefined;
  const { facts, lines } = progressOf(id);
  if (!facts) return undefined;
  const { samples, recoveryNotice, stored } = heldUnder(id).run ?? {};
  const { settings, defaultLearningRate, labelVariance } = stored?.record ?? {};
  const objective = facts.objective as RunContext["objective"];
  const verdict = judgeRun(lines, {
    objective,
    learningRate: settings?.learningRate,
    defaultLearningRate,
    labelVariance,
  });
  return {
    ...facts,
    ...chartsOf(lines),
    id,
    cast: castOf(id),
    verdict,
    samples,
    recoveryNotice,
    headNote: stored?.record.notes[HEAD_NOTE],
  };
}

/** The newest first. */
function entries(): RunEntry[] {
  const ids = new Set([
    ...session.adapters.map(({ facts }) => facts.id),
    ...session.runs.map(({ id }) => id),
  ]);
  return [...ids].map(entryOf).sort((a, b) => b.created.localeCompare(a.created));
}

function shownId(runs: RunEntry[], trains: Trains): string | undefined {
  const { shownAdapter, shownPolicy } = session.workspace.record;
  const own = runs.filter((entry) => entry.trains === trains && (entry.run || !entry.error));
  return (own.find(({ id }) => id === (trains === "reward" ? shownAdapter : shownPolicy)) ?? own.at(0))?.id;
}

export function publishRuns(): void {
  const runs = entries();
  const [reward, policy] = [shownId(runs, "reward"), shownId(runs, "policy")];
  const adapters = session.adapters.map(({ facts }) => facts);
  publishInputs({
    runs,
    adapters,
    adapter: adapters.find(({ id }) => id === reward),
    shownPolicy: policy,
    run: runStateOf(reward),
    policyRun: runStateOf(policy),
  });
}

/** Of the run under way alone, so that nothing else is drawn or planned again. */
export function publishProgress(id: string): void {
  const entry = entryOf(id);
  studio.setState(({ runs }) => ({
    runs: runs.map((each) => (each.id === id ? entry : each)),
    [entry.trains === "reward" ? "run" : "policyRun"]: runStateOf(id),
  }));
}

/** Has its panel show this run or adapter. */
export async function showInPanel(id: string): Promise<Trains> {
  const { trains } = entryOf(id);
  await session.workspace.update(trains === "reward" ? { shownAdapter: id } : { shownPolicy: id });
  publishRuns();
  return trains;
}

export function unusedName(wanted: string, ownId?: string): string {
  const taken = new Set(entries().flatMap(({ id, name }) => (id === ownId ? [] : name)));
  let name = wanted;
  for (let suffix = 2; taken.has(name); suffix++) name = `${wanted}-${suffix}`;
  return name;
}

function settingsShown({ settings, totalSteps }: RunRecord): SettingTexts {
  return textsOf({
    ...settings,
    maxSteps: totalSteps,
    targetModules: settings.targetModules && inAnyLayer(settings.targetModules),
  });
}

export function viewRuns(ids: string[]): RunDetails[] {
  return ids.map((id) => {
    const record = heldUnder(id).run?.stored?.record;
    return {
      id,
      cast: castOf(id),
      settings: record ? settingsShown(record) : {},
      ...chartsOf(progressOf(id).lines),
    };
  });
}
