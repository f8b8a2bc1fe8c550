// merit eval: how good a reward model is on labelled data, as JSON or as a page.
import { basename, resolve } from "node:path";
import { InvalidArgumentError, type Command } from "commander";
import { MeritError } from "../core/errors.ts";
import { responsesOf, type Example } from "../core/example.ts";
import { formatCount } from "../core/format.ts";
import { splitByPrompt } from "../data/split.ts";
import { createExchangeEncoder } from "../hub/text-encoder.ts";
import { DEFAULT_SEED } from "../inspect/bootstrap.ts";
import { checkLabelled } from "../inspect/labelled-rows.ts";
import { DEFAULT_PROBE_SAMPLE, runProbes } from "../inspect/probes.ts";
import { buildReport } from "../inspect/report.ts";
import { renderReport } from "../inspect/report/page.ts";
import { scoreRows } from "../inspect/score-rows.ts";
import { scoresFile } from "../inspect/scores-file.ts";
import { checkColumn } from "../inspect/slices.ts";
import { mean } from "../inspect/statistics.ts";
import type { Report } from "../inspect/types.ts";
import { rewardModel } from "../model/reward-model.ts";
import { encodingOption, loadData, mapOption } from "./data-input.ts";
import { deviceOptions, loadBase, openDevice, type DeviceFlags } from "./device.ts";
import {
  encodingOf,
  modelOption,
  openModelAndAdapter,
  quantizeOption,
  templateOptions,
  type ModelFlags,
} from "./model-input.ts";
import { checkOutputs, writeOutput } from "./output-file.ts";
import { createScorer } from "./scorer-input.ts";
import { settingOption, settingsOf, type SettingFlags } from "./setting-flags.ts";
import { print, say, showProgress } from "./terminal.ts";

interface EvalFlags extends ModelFlags, DeviceFlags, SettingFlags {
  data: string[];
  map?: string;
  encoding?: string;
  heldOut?: true | number;
  slice?: string[];
  probes: number;
  seed: number;
  html?: string;
  scores?: string;
  overwrite?: boolean;
}

function parseWhole(text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 2 ** 32) return Number(text);
  throw new InvalidArgumentError("It must be a whole number, from 0 to 4294967295.");
}

function parseShare(text: string): number {
  if (Number(text) > 0 && Number(text) < 1) return Number(text);
  throw new InvalidArgumentError("It must be the share that training held out, such as 0.1.");
}

/** The rows that `merit train` validates on, and the mean that its baseline predicts. */
function heldOutOf(examples: Example[], share: true | number): { only: number[]; trainingMean?: number } {
  const { train, validation } = splitByPrompt(examples, share === true ? undefined : share);
  if (validation.length === 0) throw new MeritError("No rows are held out, as the data has only one prompt.");
  const labels = train
    .map((index) => examples[index])
    .flatMap((row) => (row.kind === "scored" ? row.value : []));
  return { only: validation, trainingMean: labels.length > 0 ? mean(labels) : undefined };
}

function summarize({ evaluation: { verdict, unscored }, probes }: Report): void {
  if (unscored.count > 0)
    say(
      `${formatCount(unscored.count, "row")} could not be scored. Most often: ${unscored.reasons[0].reason}`,
    );
  say(verdict.sentence);
  for (const { outcome, sentence } of probes) if (outcome === "concern") say(`Probe: ${sentence}`);
}

async function save(path: string, content: string | Blob): Promise<void> {
  await writeOutput(path, content);
  say(`Wrote ${path}.`);
}

async function runEval(flags: EvalFlags): Promise<void> {
  const job = { onProgress: showProgress };
  const { seed, heldOut, slice: columns } = flags;
  const settings = settingsOf(flags);
  checkOutputs([flags.html ?? [], flags.scores ?? []].flat(), flags.data, flags.overwrite);
  const { model, adapter } = await openModelAndAdapter(flags, job);
  const encoder = createExchangeEncoder(model, await encodingOf(flags, adapter, settings));

  const dataset = await loadData(flags.data, { ...job, map: flags.map, encoding: flags.encoding });
  const { examples } = dataset;
  checkLabelled(examples);
  for (const column of columns ?? []) checkColumn(dataset, column);
  const part = heldOut ? heldOutOf(examples, heldOut) : undefined;

  const base = await loadBase(await openDevice(model, flags, job), model, job);
  const rewardName = basename(resolve(flags.adapter ?? flags.model!));
  const reward = rewardModel(rewardName, await createScorer(base, { model, adapter }, job), encoder);
  const rows = await scoreRows(reward, examples, { ...job, only: part?.only });
  if (flags.scores) await save(flags.scores, scoresFile(dataset, rows, rewardName));
  const scorable = rows.flatMap(({ example, scores }) => (scores ? examples[example] : []));
  const canProbe = flags.probes > 0 && scorable.some((row) => responsesOf(row).some((text) => text.trim()));
  const probes = canProbe ? await runProbes(reward, scorable, { ...job, seed, sample: flags.probes }) : [];

  const report = await buildReport(
    { rewardName, dataset, rows, probes, columns, subset: part && "held-out rows" },
    { ...job, seed, trainingMean: part?.trainingMean },
  );
  summarize(report);
  try {
    if (flags.html) await save(flags.html, renderReport(report));
  } finally {
    // A page takes the place of JSON on a terminal, but a pipe or a file still gets it.
    if (!flags.html || !process.stdout.isTTY) await print(`${JSON.stringify(report)}\n`);
  }
}

export function addEvalCommand(program: Command): void {
  const command = program
    .command("eval")
    .description("measure a reward model against labels and baselines, and probe it for shortcuts")
    .addOption(modelOption())
    .option("--adapter <folder>", "a trained reward adapter; without one, the model must have its own head")
    .requiredOption("--data <data...>", "files, URLs or Hub data sets of pairs or scored responses")
    .addOption(mapOption())
    .addOption(encodingOption())
    .option(
      "--held-out [share]",
      "use only the rows that merit train held out, with that --val-fraction",
      parseShare,
    )
    .option("--slice <column...>", "columns to break the result down by; default: up to four with few values")
    .option("--probes <count>", "responses to probe with; 0 for no probes", parseWhole, DEFAULT_PROBE_SAMPLE)
    .option("--seed <seed>", "fixes the resamples and the probes' choice of rows", parseWhole, DEFAULT_SEED)
    .option("--html <file>", "write the report as a self-contained page")
    .option("--scores <file>", "write each row with its scores, as JSON Lines")
    .option("--overwrite", "replace those files if they exist")
    .action(runEval);
  const text = [...templateOptions(), settingOption("maxLength"), settingOption("responseReserve")];
  for (const option of [...text, quantizeOption(), ...deviceOptions()]) command.addOption(option);
}
