// merit data: the examples as read on stdout, the audit on stderr.
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import type { Command } from "commander";
import { type Dataset, type Example, MeritError, type Runtime } from "../../node.ts";
import {
  auditDataset,
  createExchangeEncoder,
  describeAudit,
  exampleLine,
  type ExchangeEncoder,
  measureLengths,
  messageOf,
  noExamples,
  openWeights,
  overrideEncoding,
  setAsideFile,
} from "../../toolkit.ts";
import { type DataFlags, encodingOption, loadData, mapOption } from "../flags/data.ts";
import { runtimeFor } from "../flags/device.ts";
import { type ModelFlags, templateOptions, textOptionsFor } from "../flags/model.ts";
import { settingOption, settingsOf } from "../flags/settings.ts";
import { say, showProgress } from "../terminal.ts";

interface Flags extends ModelFlags, DataFlags {
  valData?: string[];
  setAside?: string;
}

const JOB = { onProgress: showProgress };

async function printExamples(examples: readonly Example[]): Promise<void> {
  for (const example of examples) {
    if (!process.stdout.write(exampleLine(example))) await once(process.stdout, "drain");
  }
}

/** Never over an existing file, which could be the data itself. */
async function saveSetAside(dataset: Dataset, path: string): Promise<void> {
  const content = new Uint8Array(await setAsideFile(dataset).arrayBuffer());
  await writeFile(path, content, { flag: "wx" }).catch((error: unknown) => {
    throw new MeritError(`Cannot save the set-aside rows as ${path}: ${messageOf(error)}`);
  });
}

async function openEncoder(runtime: Runtime, flags: Flags): Promise<ExchangeEncoder | undefined> {
  settingsOf(flags);
  const encoding = await textOptionsFor(flags);
  if (!flags.model && Object.keys(encoding).length === 0) return undefined;
  return createExchangeEncoder(
    (await openWeights(runtime, flags, JOB)).model,
    overrideEncoding({}, encoding),
  );
}

async function runData(sources: string[], flags: Flags): Promise<void> {
  const runtime = runtimeFor();
  const encoder = await openEncoder(runtime, flags);
  const dataset = await loadData(runtime, sources, flags, { allowEmpty: true });
  if (flags.setAside) await saveSetAside(dataset, flags.setAside);
  if (dataset.examples.length === 0) throw noExamples();
  const validation = flags.valData && (await loadData(runtime, flags.valData, flags)).examples;
  const lengths = encoder && (await measureLengths(dataset.examples, encoder, JOB));
  say(describeAudit(await auditDataset(dataset, { validation, lengths }, JOB), dataset).join("\n"));
  await printExamples(dataset.examples);
}

export function addDataCommand(program: Command): void {
  const command = program
    .command("data")
    .description("print the examples as Merit reads them, and what is wrong with them")
    .argument("<data...>", "files, URLs or Hub data sets (owner/name[/subset][:split]); - for standard input")
    .addOption(mapOption())
    .addOption(encodingOption())
    .option("--val-data <data...>", "validation data, to check for prompts that it shares")
    .option("--set-aside <file>", "save the rows that were set aside, as JSON Lines, in a new file")
    .option("--model <model>", "also count tokens with this model's tokenizer; no weights are fetched")
    .action(runData);
  for (const option of [...templateOptions(), settingOption("maxLength"), settingOption("responseReserve")]) {
    command.addOption(option);
  }
}
