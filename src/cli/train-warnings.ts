// What is said before a run starts: the flags that do nothing, and the warnings of `merit data`.
import type { JobOptions } from "../core/job.ts";
import { isUsedBy, settingsSchema } from "../core/settings.ts";
import { auditDataset } from "../data/audit.ts";
import { measureLengths } from "../data/lengths.ts";
import type { Dataset } from "../data/types.ts";
import type { ModelFiles } from "../hub/model-files.ts";
import { createExchangeEncoder } from "../hub/text-encoder.ts";
import type { PreparedRun } from "../train/prepare.ts";
import { describeAudit } from "./data-report.ts";
import { flagOf, type SettingFlags } from "./setting-flags.ts";
import { say } from "./terminal.ts";

interface NewRunParts {
  model: ModelFiles;
  prepared: PreparedRun;
  data: Dataset;
  validation?: Dataset;
}

async function auditWarnings(
  { model, prepared, validation }: NewRunParts,
  dataset: Dataset,
  job: JobOptions,
): Promise<string[]> {
  // GRPO and PPO read only the prompts, so faults in any responses and labels do not concern them.
  const examples = prepared.rollout
    ? dataset.examples.map(({ prompt }) => ({ kind: "prompt" as const, prompt }))
    : dataset.examples;
  const lengths = await measureLengths(examples, createExchangeEncoder(model, prepared.encoding), job);
  const heldOut = dataset === validation ? undefined : validation?.examples;
  const audit = await auditDataset({ ...dataset, examples }, { lengths, validation: heldOut }, job);
  // The rows that were set aside have been listed already.
  const findings = audit.findings.filter(({ id, severity }) => severity === "warning" && id !== "too-long");
  return describeAudit({ ...audit, findings }, dataset).filter((line) => line.startsWith("Warning"));
}

export async function sayWarnings(run: NewRunParts, flags: SettingFlags, job: JobOptions): Promise<void> {
  const { objective } = run.prepared.settings;
  for (const name of settingsSchema.keyof().options) {
    if (flags[name] !== undefined && !isUsedBy(objective, name))
      say(`Warning: ${flagOf(name)} does nothing in a run with the ${objective} objective.`);
  }
  for (const warning of await auditWarnings(run, run.data, job)) say(warning);
  for (const warning of run.validation ? await auditWarnings(run, run.validation, job) : [])
    say(`${warning} This is in --val-data.`);
}
