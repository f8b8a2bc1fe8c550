// merit bench: how fast this device is, and where its time goes.
import { type Command, InvalidArgumentError } from "commander";
import { benchmarkDevice, benchmarkSize, formatBenchmark, SMOLLM2 } from "../../toolkit.ts";
import { type DeviceFlags, deviceOptions, runtimeFor } from "../flags/device.ts";
import { abortOnInterrupt } from "../interrupt.ts";
import { clearStatus, showProgress } from "../terminal.ts";

interface BenchFlags extends DeviceFlags {
  layers?: number;
  json?: boolean;
}

export function parseLayers(text: string): number {
  const layers = Number(text);
  if (!Number.isInteger(layers) || layers < 1 || layers > SMOLLM2.layers)
    throw new InvalidArgumentError(`Give a whole number from 1 to ${SMOLLM2.layers}.`);
  return layers;
}

async function runBench(flags: BenchFlags): Promise<void> {
  const job = { onProgress: showProgress, signal: abortOnInterrupt() };
  const backend = await runtimeFor(flags).openBackend();
  const report = await benchmarkDevice(backend, job, benchmarkSize(backend.info, flags.layers));
  clearStatus();
  process.stdout.write(`${flags.json ? JSON.stringify(report) : formatBenchmark(report)}\n`);
}

export function addBenchCommand(program: Command): void {
  const command = program
    .command("bench")
    .description("measure this device: matmuls, a training step and best-of-8, with a profile by kernel")
    .option("--layers <count>", "of SmolLM2-135M's 30; default: all, or 3 on a software adapter", parseLayers)
    .option("--json", "print the report as JSON, not Markdown")
    .action(runBench);
  for (const option of deviceOptions()) command.addOption(option);
}
