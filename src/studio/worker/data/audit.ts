// The audit and the histograms: first from the text alone, then again with token counts, which take longer.
import { type Example, responsesOf } from "../../../core/example.ts";
import { auditDataset } from "../../../data/audit.ts";
import { lengthLead } from "../../../data/baseline.ts";
import { measureLengths } from "../../../data/lengths.ts";
import type { Dataset, Length } from "../../../data/types.ts";
import { createExchangeEncoder } from "../../../hub/text-encoder.ts";
import { chosenEncoding } from "../model/encoding.ts";
import { binValues } from "./histogram.ts";
import { type Job, runJob } from "../jobs.ts";
import { type LoadedData, session } from "../session.ts";
import { type AuditState, studio } from "../state.ts";

/** Of the prompt with its longest response. */
export function charactersOf(example: Example): number {
  const prompt = example.prompt.reduce((sum, { content }) => sum + content.length, 0);
  return prompt + Math.max(0, ...responsesOf(example).map(({ length }) => length));
}

function lengthsOf(examples: Example[], lengths?: Length[]): AuditState["lengths"] {
  if (!lengths) return { unit: "characters", bins: binValues(examples.map(charactersOf)) };
  return { unit: "tokens", bins: binValues(lengths.flatMap(({ tokens }) => tokens ?? [])) };
}

async function publishAudit(data: LoadedData, dataset: Dataset, job: Job): Promise<void> {
  const { examples } = dataset;
  const lengths = data.measured?.lengths;
  const audit = await auditDataset(dataset, { lengths, validation: data.validation?.dataset.examples }, job);
  job.signal.throwIfAborted();
  data.findings = audit.findings;
  studio.setState({
    rowsVersion: studio.getState().rowsVersion + 1,
    audit: {
      ...audit,
      findings: audit.findings.map(({ examples: found, ...finding }) => ({
        ...finding,
        count: found.length,
      })),
      lengths: lengthsOf(examples, lengths),
      labelBins: binValues(examples.flatMap((each) => (each.kind === "scored" ? each.value : []))),
      leadBins: binValues(examples.flatMap((each) => lengthLead(each) ?? [])),
    },
  });
}

/** Gives false if the tokens are still to be counted. */
async function runAudit(data: LoadedData, dataset: Dataset, job: Job): Promise<boolean> {
  const model = session.model?.files;
  const given = chosenEncoding();
  const encoding = JSON.stringify(given);
  if (data.measured?.model !== model || data.measured?.encoding !== encoding) data.measured = undefined;
  await publishAudit(data, dataset, job);
  if (!model || data.measured) return true;
  // Tokenizing would take the worker's time from a run.
  if (studio.getState().jobs.train) return false;
  data.measured = {
    model,
    encoding,
    lengths: await measureLengths(dataset.examples, createExchangeEncoder(model, given), job),
  };
  await publishAudit(data, dataset, job);
  return true;
}

let auditedRevision: number | undefined;

/** Does nothing if the audit is of the current data, model and settings, or on its way there. */
export async function refreshAudit(): Promise<void> {
  const { revision } = studio.getState();
  const { data } = session;
  const dataset = data?.dataset;
  if (!data || !dataset || auditedRevision === revision) return;
  auditedRevision = revision;
  const isComplete = await runJob(
    { channel: "audit", label: "Auditing the data", failure: "Could not finish the audit" },
    (job) => runAudit(data, dataset, job),
  );
  if (!isComplete && auditedRevision === revision) auditedRevision = undefined;
}
