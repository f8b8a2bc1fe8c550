// A benchmark as Markdown whose tables also line up in a terminal.
import { version } from "../../package.json";
import type { ProfileMethod } from "../backends/backend.ts";
import { describeDevice, type DeviceInfo } from "../core/device.ts";
import { formatCount } from "../core/format.ts";
import type { BenchmarkReport } from "./benchmark.ts";
import { CANDIDATES } from "./best-of-work.ts";
import type { KernelShare } from "./workload.ts";

export function formatFigure(value: number): string {
  return value.toLocaleString("en-US", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
}

export function formatShare(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

/** The first row is the heading. Every column but the first is aligned right. */
export function formatTable(rows: string[][]): string {
  const widths = rows[0].map((_, col) => Math.max(3, ...rows.map((row) => row[col].length)));
  const rule = widths.map((width, col) => (col === 0 ? "-".repeat(width) : ":".padStart(width, "-")));
  return [rows[0], rule, ...rows.slice(1)]
    .map((row) => row.map((cell, col) => (col === 0 ? cell.padEnd(widths[col]) : cell.padStart(widths[col]))))
    .map((cells) => `| ${cells.join(" | ")} |`)
    .join("\n");
}

export function formatProfile(profile: KernelShare[]): string {
  return formatTable([
    ["Kernel", "Dispatches", "ms", "Share"],
    ...profile.map(({ kernel, dispatches, seconds, share }) => [
      kernel,
      dispatches.toLocaleString("en-US"),
      (1000 * seconds).toFixed(1),
      formatShare(share),
    ]),
  ]);
}

export function formatHeading(device: DeviceInfo): string {
  const warning = "\n\nThis is a software adapter. It runs on the CPU, and says nothing of a GPU's speed.";
  return `# Merit ${version} on ${describeDevice(device)}${device.software && device.kind === "webgpu" ? warning : ""}`;
}

const CLOCKS: Record<ProfileMethod, string> = {
  timestamps: "Kernels are timed by the device's timestamps.",
  waiting: "This device has no timestamps, so kernels are timed by waiting for each, which is rough.",
  clock: "Kernels are timed by the clock.",
};

export function formatBenchmark(report: BenchmarkReport): string {
  const { adapter, tuning, size, matmul, step, bestOf } = report;
  const variants = Object.entries(tuning).flatMap(([name, value]) =>
    name === "flopsPerSecond" ? [] : `${name} ${String(value)}`,
  );
  return [
    formatHeading(adapter),
    `SmolLM2-135M's shape with ${formatCount(size.config.layers, "layer")}, and random weights. ` +
      `Medians of ${formatCount(size.rounds, "run")} after a warm-up.\n${CLOCKS[report.profileMethod]}\n` +
      `Variants: ${variants.join(", ")}.`,
    "## Matmul",
    formatTable([
      ["Rows × depth × columns", "GFLOP/s"],
      ...matmul.map(({ work, gflops }) => [work, formatFigure(gflops)]),
    ]),
    "## A reward step",
    `${formatCount(size.pairs, "pair")} of ${size.length}-token sequences, with rank 8 on q and v: ` +
      `${formatFigure(step.seconds)} s, or ${formatFigure(step.tokensPerSecond)} tokens a second.\n` +
      `Its ${formatFigure(step.gflops)} useful GFLOP/s are ${formatShare(step.efficiency)} of the best matmul's.`,
    formatProfile(step.profile),
    `## Best-of-${CANDIDATES}`,
    `${size.newTokens} tokens each after a prompt of ${size.promptTokens}, generated and scored: ` +
      `${formatFigure(bestOf.seconds)} s, or ${formatFigure(bestOf.tokensPerSecond)} new tokens a second.`,
    formatProfile(bestOf.profile),
  ].join("\n\n");
}
