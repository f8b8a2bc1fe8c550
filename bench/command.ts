// The Node half of the benchmark: reads the flags and the data, drives Chrome, and prints the report.
import { chromium, type Page } from "@playwright/test";
import { Command, InvalidArgumentError, Option } from "commander";
import { formatHeading } from "../src/bench/report.ts";
import { parseLayers } from "../src/cli/bench-command.ts";
import { encodingOption, mapOption } from "../src/cli/data-input.ts";
import { findChrome } from "../src/cli/find-chrome.ts";
import { say } from "../src/cli/terminal.ts";
import { formatCount } from "../src/core/format.ts";
import { type BatchFlags, REAL_TOKENIZER, typicalBatch } from "./batch.ts";
import type { Benchmark } from "./main.ts";
import { formatRatios, formatRow } from "./report.ts";
import { type Request, type Row, ROW_NAMES, type RowName, SHARED_CANDIDATES, TARGETS } from "./rows.ts";

/** The page's. */
declare const benchmark: Benchmark;

interface Flags extends BatchFlags, Omit<Request, "batch"> {
  rows: RowName[];
  json?: boolean;
}

function parseRounds(text: string): number {
  if (!/^[1-9]\d?$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1 to 99.");
  return Number(text);
}

function readFlags(): Flags {
  return new Command("npm run bench --")
    .description("Times Merit and its peers on one adapter, and checks that their outputs agree.")
    .addOption(new Option("--rows <row...>", "what to measure").choices(ROW_NAMES).default(ROW_NAMES, "all"))
    .option(
      "--data <data...>",
      "preference pairs: files, URLs or Hub data sets; default: the synthetic sample",
    )
    .addOption(mapOption())
    .addOption(encodingOption())
    .option(
      "--tokenizer <model>",
      `whose tokenizer and template read the pairs; default with --data: ${REAL_TOKENIZER}`,
    )
    .option("--layers <count>", "of SmolLM2-135M's 30; default: all, or 3 on a software adapter", parseLayers)
    .option("--rounds <count>", "timed runs; default: 5, or 3 on a software adapter", parseRounds)
    .option("--json", "print the report as JSON, not Markdown")
    .parse()
    .opts();
}

/** Two rows also stand in the JSON in a shorter form. */
function summariesOf({ matmul, "shared-prompt": shared }: Partial<Record<RowName, Row>>): object {
  const [{ speeds = {}, difference } = {}] = shared?.cases ?? [];
  const [together, oneByOne] = Object.values(speeds).map((speed) => SHARED_CANDIDATES / speed);
  return {
    matmul: matmul?.cases.map(({ work, speeds: gflops, ratio }) => ({ work, gflops, ratio })),
    sharedPrompt: shared && { together, oneByOne, difference },
  };
}

async function measure(page: Page, flags: Flags, request: Request): Promise<void> {
  const print = (text: string): unknown => flags.json || process.stdout.write(`${text}\n\n`);
  const device = await page.evaluate((each) => benchmark.start(each), request);
  print(formatHeading(device.adapter));
  print(`Medians of ${formatCount(device.rounds, "interleaved run")} after a warm-up.`);
  const rows: Record<string, Row> = {};
  for (const name of flags.rows) {
    say(`Measuring ${name}`);
    rows[name] = await page.evaluate((each) => benchmark.measure(each), name);
    print(formatRow(name, rows[name]));
  }
  const ratios = Object.fromEntries(
    Object.entries(rows).flatMap(([name, { ratio }]) => (name in TARGETS ? [[name, ratio]] : [])),
  );
  console.log(
    flags.json ? JSON.stringify({ ...device, rows, ratios, ...summariesOf(rows) }) : formatRatios(ratios),
  );
}

export async function runBenchmark(pageUrl: string): Promise<void> {
  const flags = readFlags();
  const batch = flags.rows.includes("step-pairs") ? await typicalBatch(flags) : undefined;
  const browser = await chromium.launch({ executablePath: findChrome(), args: ["--enable-unsafe-webgpu"] });
  try {
    const page = await browser.newPage();
    page.on("pageerror", (error) => say(error.message));
    await page.goto(pageUrl);
    await page.waitForFunction(() => "benchmark" in globalThis);
    await measure(page, flags, { layers: flags.layers, rounds: flags.rounds, batch });
  } finally {
    await browser.close();
  }
}
