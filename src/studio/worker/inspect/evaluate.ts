// The Inspect panel's work on a data set: evaluating, slicing, probing, and the downloads.
import { MeritError } from "../../../core/errors.ts";
import { formatCount } from "../../../core/format.ts";
import type { Reward, Scored } from "../../../core/reward.ts";
import { placeOf } from "../../../data/columns.ts";
import { buildDataset } from "../../../data/dataset.ts";
import { promptKey } from "../../../data/grouping.ts";
import type { Dataset } from "../../../data/types.ts";
import { scoreDistribution } from "../../../inspect/distribution.ts";
import { evaluate } from "../../../inspect/evaluate.ts";
import { runProbes } from "../../../inspect/probes.ts";
import { buildReport } from "../../../inspect/report.ts";
import { renderReport } from "../../../inspect/report/page.ts";
import { scoreRows } from "../../../inspect/score-rows.ts";
import { scoresFile } from "../../../inspect/scores-file.ts";
import { sliceBy, sliceColumns } from "../../../inspect/slices.ts";
import { mean } from "../../../inspect/statistics.ts";
import type { RowScores, Slicing } from "../../../inspect/types.ts";
import { type RewardEntry, rewardsOf } from "../choices.ts";
import { exampleKey, originalOf, withCorrections } from "../data/corrections.ts";
import type { NamedBlob } from "../dropped-files.ts";
import { encodingChosenFor } from "../model/encoding.ts";
import { type LabelledRow, type RowSource, rowSourceOf } from "./state.ts";
import { type Job, runJob, stopJob } from "../jobs.ts";
import { remembering } from "./remembered-scores.ts";
import { currentReward, openReward } from "../model/rewards.ts";
import { promptsSeenBy } from "../train/seen-prompts.ts";
import { session, splitExamples } from "../session.ts";
import { nameOfTable } from "../data/side-files.ts";
import { studio } from "../state.ts";

interface Subject {
  reward: RewardEntry;
  /** Names the weights and the encoding. */
  scorer: string;
  source: RowSource;
  /** Of a side file, before corrections. */
  dataset: Dataset;
  only?: number[];
  isLabelled: boolean;
}

let known = { scorer: "", scores: new Map<number, Scored>() };
let attempted: (Subject & { corrections: unknown }) | undefined;
let scored: (Subject & { rows: RowScores[]; trainingMean?: number }) | undefined;

function subjectNow(): Subject | undefined {
  const state = studio.getState();
  const source = rowSourceOf(state);
  const reward = currentReward();
  const held = session.adapters.find(({ facts }) => facts.id === reward.id);
  const base = held?.base ?? session.model!.choice;
  // Folders of one name may hold different weights, so a model's own head is known by when it was opened.
  const weights = held ? reward.id : session.model!.openedAt;
  const scorer = JSON.stringify([weights, !held?.facts.run && encodingChosenFor(base.name)]);
  const { dataset: side, isLabelled = false } = session.sideFiles.rows ?? {};
  if (source === "file") return side && { reward, scorer, source, dataset: side, isLabelled };
  const { dataset, split, validation } = session.data ?? {};
  if (!source || !dataset) return undefined;
  const own = {
    reward,
    scorer,
    source,
    dataset,
    isLabelled: ["pair", "scored"].includes(dataset.examples[0].kind),
  };
  if (source === "all") return own;
  return validation ? { ...own, dataset: validation.dataset } : { ...own, only: split?.validation };
}

function isSameRows(a: Subject | undefined, b: Subject): boolean {
  return (
    a?.scorer === b.scorer &&
    a.source === b.source &&
    a.dataset.table === b.dataset.table &&
    a.dataset.mapping === b.dataset.mapping &&
    a.only?.join() === b.only?.join()
  );
}

/** It may have been renamed since. */
function rewardOf({ reward }: Subject): RewardEntry {
  return rewardsOf(studio.getState()).find(({ id }) => id === reward.id) ?? reward;
}

async function openRemembering(subject: Subject, job: Job): Promise<Reward> {
  const { scorer } = subject;
  if (known.scorer !== scorer) known = { scorer, scores: new Map() };
  const { scores } = known;
  return remembering(await openReward(rewardOf(subject), job), scores);
}

function trainingMeanOf({ source }: Subject): number | undefined {
  if (source !== "held-out") return undefined;
  const labels = splitExamples().train.flatMap((row) => (row.kind === "scored" ? row.value : []));
  return labels.length > 0 ? mean(labels) : undefined;
}

function rowAt({ examples, table, origins }: Dataset, index: number): LabelledRow {
  const original = originalOf(examples[index]) as LabelledRow["original"];
  const place = placeOf(table.rows[origins[index].row]);
  return { original, key: exampleKey(original), place, isSideFile: table === session.sideFiles.rows?.table };
}

async function inspect(subject: Subject, job: Job): Promise<void> {
  if (!isSameRows(scored, subject)) {
    scored = undefined;
    studio.setState({ inspection: undefined });
    await stopJob("probes");
  }
  const dataset = withCorrections(subject.dataset, studio.getState().corrections);
  if (dataset.examples[0].kind === "prompt")
    throw new MeritError("The data has prompts alone, and no response to score. Best-of-n can write some.");
  const reward = await openRemembering(subject, job);
  const rows = await scoreRows(reward, dataset.examples, { ...job, only: subject.only });
  const trainingMean = trainingMeanOf(subject);
  const evaluation = subject.isLabelled
    ? await evaluate(dataset.examples, rows, { ...job, trainingMean })
    : undefined;
  const distribution = evaluation?.distribution ?? scoreDistribution(rows);
  if (!distribution)
    throw new MeritError(`No row could be scored. ${rows.find((row) => row.scores === undefined)?.reason}`);
  const seen = await promptsSeenBy(subject.reward.id);
  const seenRows = rows.filter(({ example }) => seen.has(promptKey(dataset.examples[example]))).length;
  job.signal.throwIfAborted();
  scored = { ...subject, dataset, rows, trainingMean };
  studio.setState(({ inspection }) => ({
    inspection: {
      source: subject.source,
      rewardId: subject.reward.id,
      seenRows,
      rows: rows.length,
      unscored: rows.filter(({ scores }) => !scores).length,
      setAside: subject.only ? 0 : dataset.setAside.length,
      distribution,
      evaluation,
      mistakeRows: evaluation?.mistakes.map(({ example }) => rowAt(dataset, example)) ?? [],
      suggestedColumns: sliceColumns(dataset),
      columns: dataset.table.columns.map(({ path }) => path),
      probes: inspection?.probes,
    },
  }));
}

/** Unless `again`, does nothing if this was tried already, so that a stop or a failure stays. */
export async function refreshInspection(again = false): Promise<void> {
  const { corrections } = studio.getState();
  const subject = subjectNow();
  if (!subject) {
    attempted = scored = undefined;
    return studio.setState({ inspection: undefined });
  }
  if (!again && isSameRows(attempted, subject) && attempted?.corrections === corrections) return;
  attempted = { ...subject, corrections };
  await runJob({ channel: "inspect", label: "Evaluating", failure: "Could not evaluate the model" }, (job) =>
    inspect(subject, job),
  );
}

export async function sliceRows(column: string): Promise<Slicing | undefined> {
  return scored && sliceBy(scored.dataset, scored.rows, column, { trainingMean: scored.trainingMean });
}

export function probe(): Promise<void> {
  return runJob({ channel: "probes", label: "Probing", failure: "Could not run the probes" }, async (job) => {
    const subject = scored!;
    const examples = subject.rows.flatMap(({ example, scores }) =>
      scores ? subject.dataset.examples[example] : [],
    );
    const probes = await runProbes(await openRemembering(subject, job), examples, job);
    job.signal.throwIfAborted();
    studio.setState(({ inspection }) => ({ inspection: inspection && { ...inspection, probes } }));
  });
}

function fileStem({ table }: Dataset): string {
  return nameOfTable(table).replace(/\.\w+(\.gz)?( and .*)?$/i, "");
}

function downloadJob(label: string, work: (job: Job) => Promise<NamedBlob>): Promise<NamedBlob | undefined> {
  return runJob({ channel: "export", label, failure: "Could not make the download" }, work);
}

/** Every row of the file as it was given, also those that are not held out or have no label. */
export function exportScores(): Promise<NamedBlob | undefined> {
  return downloadJob("Scoring every row", async (job) => {
    const subject = scored!;
    const { table, mapping } = subject.dataset;
    const dataset = await buildDataset(table, mapping, { ...job, labelsOptional: true });
    const reward = await openRemembering(subject, job);
    const rows = await scoreRows(reward, dataset.examples, job);
    return { name: `${fileStem(dataset)}-scores.jsonl`, blob: scoresFile(dataset, rows, reward.name) };
  });
}

export function exportReport(format: "html" | "json"): Promise<NamedBlob | undefined> {
  return downloadJob("Writing the report", async (job) => {
    const { dataset, rows, source, trainingMean } = scored!;
    const { probes, seenRows } = studio.getState().inspection!;
    const notes = [
      source === "held-out" && "held-out rows",
      seenRows > 0 && `${formatCount(seenRows, "row")} with a prompt seen in training`,
    ];
    const subset = notes.filter(Boolean).join(", ") || undefined;
    const parts = { rewardName: rewardOf(scored!).name, dataset, rows, subset, probes };
    const report = await buildReport(parts, { ...job, trainingMean });
    const text = format === "html" ? renderReport(report) : JSON.stringify(report);
    return { name: `${fileStem(dataset)}-report.${format}`, blob: new Blob([text]) };
  });
}
