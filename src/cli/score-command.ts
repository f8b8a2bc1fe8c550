// merit score: a JSON line for every row of the data, in order.
import { once } from "node:events";
import type { Command } from "commander";
import { MeritError } from "../core/errors.ts";
import { repliesOf } from "../core/example.ts";
import { formatCount } from "../core/format.ts";
import type { Dataset } from "../data/types.ts";
import { createExchangeEncoder } from "../hub/text-encoder.ts";
import type { ExchangeEncoder, TokenSequence } from "../hub/types.ts";
import type { Scorer } from "../model/scorer.ts";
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
import { createScorer } from "./scorer-input.ts";
import { settingOption, settingsOf, type SettingFlags } from "./setting-flags.ts";
import { clearStatus, say, showProgress } from "./terminal.ts";

interface ScoreFlags extends ModelFlags, DeviceFlags, SettingFlags {
  data: string[];
  map?: string;
  encoding?: string;
}

/** Rows scored together: enough to fill the GPU and share prompts, few enough that lines keep coming. */
const BLOCK_ROWS = 128;

/** A row with a reason has no sequences. */
interface EncodedRow {
  sequences: TokenSequence[];
  shortened?: boolean;
  isPartly?: boolean;
  reason?: string;
}

function encodeRow(
  outcome: Dataset["outcomes"][number],
  { examples }: Dataset,
  encoder: ExchangeEncoder,
): EncodedRow {
  if ("reason" in outcome) return { sequences: [], reason: outcome.reason };
  const example = examples[outcome.example];
  const row: EncodedRow = { sequences: [] };
  for (const response of repliesOf(example)) {
    const encoded = encoder.encode(example.prompt, response);
    if (!encoded.sequence) return { sequences: [], reason: encoded.reason };
    row.sequences.push(encoded.sequence);
    row.shortened = encoded.shortened;
    row.isPartly ||= encoded.omitted !== undefined;
  }
  return row;
}

async function printScores(dataset: Dataset, encoder: ExchangeEncoder, scorer: Scorer): Promise<void> {
  const keys = dataset.mapping.kind === "pair" ? ["chosen", "rejected"] : ["score"];
  const total = dataset.outcomes.length;
  let [unscored, shortened, partly] = [0, 0, 0];
  for (let first = 0; first < total; first += BLOCK_ROWS) {
    const rows = dataset.outcomes
      .slice(first, first + BLOCK_ROWS)
      .map((outcome) => encodeRow(outcome, dataset, encoder));
    const sequences = rows.flatMap((row) => row.sequences);
    const scores =
      sequences.length === 0
        ? []
        : await scorer.score(sequences, {
            onProgress: (block) =>
              showProgress({
                label: "Scoring rows",
                done: first + (rows.length * block.done) / block.total,
                total,
              }),
          });
    const lines = rows.map((row, at) => {
      // A row that holds a list gives several lines, so each says where it is from.
      const { item, row: source } = dataset.outcomes[first + at];
      const origin = item === undefined ? {} : { row: source, item };
      const own = scores.splice(0, row.sequences.length);
      const reason = own.every(Number.isFinite) ? row.reason : "The model's score is not a finite number.";
      unscored += Number(reason !== undefined);
      shortened += Number(row.shortened === true);
      partly += Number(row.isPartly === true);
      const values = Object.fromEntries(
        keys.map((key, index) => [key, reason === undefined ? own[index] : null]),
      );
      return `${JSON.stringify({ ...origin, ...values, reason })}\n`;
    });
    clearStatus();
    if (!process.stdout.write(lines.join(""))) await once(process.stdout, "drain");
  }
  const notes = [
    ...(shortened > 0 ? [`${shortened} with the prompt shortened`] : []),
    ...(partly > 0 ? [`${partly} with a part that the chat template does not print`] : []),
    ...(unscored > 0 ? [`${unscored} more could not be scored`] : []),
  ];
  say(`Scored ${[formatCount(total - unscored, "row"), ...notes].join("; ")}.`);
}

async function runScore(flags: ScoreFlags): Promise<void> {
  const job = { onProgress: showProgress };
  const settings = settingsOf(flags);
  const { model, adapter } = await openModelAndAdapter(flags, job);
  const encoder = createExchangeEncoder(model, await encodingOf(flags, adapter, settings));
  const dataset = await loadData(flags.data, {
    ...job,
    map: flags.map,
    encoding: flags.encoding,
    labelsOptional: true,
  });
  if (dataset.mapping.kind === "prompt") {
    throw new MeritError(
      "The data has prompts but no responses to score. Name their column with --map response=COLUMN.",
    );
  }
  const base = await loadBase(await openDevice(model, flags, job), model, job);
  await printScores(dataset, encoder, await createScorer(base, { model, adapter }, job));
}

export function addScoreCommand(program: Command): void {
  const command = program
    .command("score")
    .description("print a JSON line of scores for each row")
    .addOption(modelOption())
    .option("--adapter <folder>", "a trained reward adapter; without one, the model must have its own head")
    .requiredOption(
      "--data <data...>",
      "files, URLs or Hub data sets of responses or pairs; labels are optional",
    )
    .addOption(mapOption())
    .addOption(encodingOption())
    .action(runScore);
  const text = [...templateOptions(), settingOption("maxLength"), settingOption("responseReserve")];
  for (const option of [...text, quantizeOption(), ...deviceOptions()]) command.addOption(option);
}
