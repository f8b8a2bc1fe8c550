// Files that are read beside the training data and leave it alone: rows to evaluate, prompts to sample,
// or a policy's data. Only the last is kept across reloads.
import { type Dataset, type Example, MeritError } from "../../../index.ts";
import {
  type Answer,
  baseName,
  buildDataset,
  carryMapping,
  detectMapping,
  fetchDataFiles,
  type Mapping,
  placeOf,
  readTable,
  type Table,
} from "../../../toolkit.ts";
import type { NamedBlob } from "../dropped-files.ts";
import { type Job, runJob } from "../jobs.ts";
import { choose, type Session } from "../session.ts";
import type { SideFileState, SideUse } from "../state.ts";
import type { Sample } from "./load.ts";

type Given = Answer["given"];

const CHANNELS = { rows: "inspect", prompts: "bulk", policyData: "policy" } as const;

export function nameOfTable({ files }: Table): string {
  return baseName(files[0].name) + (files.length > 1 ? ` and ${files.length - 1} more` : "");
}

export function encodingOfTable({ files }: Table): string | undefined {
  return files.find(({ encoding }) => encoding)?.encoding;
}

/** The training data's mapping, where the columns are the same; else its choice of label, where the file has that. */
function familiarMapping(session: Session, table: Table): Mapping | undefined {
  const { dataset } = session.data ?? {};
  if (!dataset || dataset.mapping.parts) return undefined;
  const paths = ({ columns }: Table): string[] => columns.map(({ path }) => path).sort();
  const isSame = String(paths(table)) === String(paths(dataset.table));
  // A file with other columns may have a label where the training data has none, and is then read by its own.
  const hasLabel = dataset.mapping.value ?? dataset.mapping.winner;
  const { same, detected } = carryMapping(dataset.mapping, dataset.table, table);
  return isSame ? same : hasLabel && detected;
}

/** With its labels if it has any, as only then can it be evaluated. */
async function read(
  table: Table,
  mapping: Mapping,
  job: Job,
): Promise<{ dataset: Dataset; isLabelled: boolean }> {
  const hasLabels = mapping.kind === "pair" || (mapping.kind === "scored" && Boolean(mapping.value?.length));
  const labelled = hasLabels ? await buildDataset(table, mapping, job) : undefined;
  if (labelled?.examples.length) return { dataset: labelled, isLabelled: true };
  const dataset = await buildDataset(table, mapping, { ...job, labelsOptional: true });
  if (dataset.examples.length > 0) return { dataset, isLabelled: false };
  const [first] = dataset.setAside;
  throw new MeritError(
    `No row can be read. ${first ? `${placeOf(table.rows[first.row])}: ${first.reason}` : ""}`,
  );
}

async function adopt(
  session: Session,
  use: SideUse,
  files: NamedBlob[],
  job: Job,
  given?: Given,
): Promise<void> {
  const table = await readTable(files, { ...job, given });
  const familiar = given ? undefined : familiarMapping(session, table);
  const strict = detectMapping(table, { given });
  const needsNoLabels = strict.question && (use === "prompts" || strict.question.choices.length === 0);
  const detection = needsNoLabels
    ? detectMapping(table, { given, labelsOptional: true, promptsOnly: use === "prompts" })
    : strict;
  const question = familiar ? undefined : detection.question;
  if (question?.choices.length === 0)
    throw new MeritError(`${question.text} Load the file in the Data panel, where you can map its columns.`);
  const reading = question ? undefined : await read(table, familiar ?? detection.mapping, job);
  session.sideFiles[use] = { files, table, ...reading };
  const shown: SideFileState = {
    name: nameOfTable(table),
    kind: reading?.dataset.examples[0].kind,
    examples: reading?.dataset.examples.length ?? 0,
    setAside: reading?.dataset.setAside.length ?? 0,
    question,
    unused: reading?.dataset.unused ?? [],
    encoding: encodingOfTable(table),
  };
  session.publishInputs({ sideFiles: { ...session.state.sideFiles, [use]: shown } });
}

function readingJob(session: Session, use: SideUse, work: (job: Job) => Promise<void>): Promise<void> {
  return runJob(session, CHANNELS[use], "Reading the file", "Could not read the file", work);
}

export function loadSideFiles(session: Session, use: SideUse, files: NamedBlob[]): Promise<void> {
  return readingJob(session, use, async (job) => {
    await adopt(session, use, files, job);
    await choose(session, { [use]: "file" });
    if (use !== "policyData") return;
    const copy = await session.workspace.keep(files, job.signal);
    await session.workspace.update({ policyData: copy.kept && { files: copy.kept } });
    session.sideFiles[use]!.files = copy.files;
  });
}

export function setSideEncoding(session: Session, use: SideUse, encoding?: string): Promise<void> {
  const files = session.sideFiles[use]!.files.map((file) => ({ ...file, encoding }));
  return loadSideFiles(session, use, files);
}

export function answerSideQuestion(session: Session, use: SideUse, given: Given): Promise<void> {
  return readingJob(session, use, async (job) => {
    await adopt(session, use, session.sideFiles[use]!.files, job, given);
    const { policyData } = session.workspace.record;
    if (use === "policyData" && policyData)
      await session.workspace.update({ policyData: { ...policyData, given } });
  });
}

export function restorePolicyData(session: Session): Promise<void> {
  const { files, given } = session.workspace.record.policyData!;
  return readingJob(session, "policyData", async (job) =>
    adopt(session, "policyData", await session.workspace.read(files), job, given as Given | undefined),
  );
}

/** One of the samples, read without becoming the studio's data. */
export async function readSample(session: Session, sample: Sample, job: Job): Promise<Example[]> {
  const files = await fetchDataFiles(`${session.host.siteUrl}samples/${sample}.jsonl`, {}, job);
  const table = await readTable(files, job);
  return (await buildDataset(table, detectMapping(table).mapping, job)).examples;
}
