// merit data: the examples as read on stdout, the audit on stderr.
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import type { Command } from "commander";
import { MeritError, messageOf } from "../core/errors.ts";
import type { Example } from "../core/example.ts";
import { auditDataset } from "../data/audit.ts";
import { exampleLine, setAsideFile } from "../data/export-rows.ts";
import { measureLengths } from "../data/lengths.ts";
import type { Dataset } from "../data/types.ts";
import { createExchangeEncoder } from "../hub/text-encoder.ts";
import type { ExchangeEncoder } from "../hub/types.ts";
import { encodingOption, loadData, mapOption, noExamples } from "./data-input.ts";
import { describeAudit } from "./data-report.ts";
import { encodingOf, openModelAndAdapter, templateOptions, type ModelFlags } from "./model-input.ts";
import { settingOption, settingsOf, type SettingFlags } from "./setting-flags.ts";
import { say, showProgress } from "./terminal.ts";

interface DataFlags extends ModelFlags, SettingFlags {
  map?: string;
  encoding?: string;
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

async function openEncoder(flags: DataFlags): Promise<ExchangeEncoder | undefined> {
  const encoding = await encodingOf(flags, undefined, settingsOf(flags));
  if (!flags.model && Object.keys(encoding).length === 0) return undefined;
  const { model } = await openModelAndAdapter(flags, JOB);
  return createExchangeEncoder(model, encoding);
}

async function runData(sources: string[], flags: DataFlags): Promise<void> {
  const encoder = await openEncoder(flags);
  const reading = { ...JOB, map: flags.map, encoding: flags.encoding };
  const dataset = await loadData(sources, { ...reading, allowEmpty: true });
  if (flags.setAside) await saveSetAside(dataset, flags.setAside);
  if (dataset.examples.length === 0) throw noExamples();
  const validation = flags.valData && (await loadData(flags.valData, reading)).examples;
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
