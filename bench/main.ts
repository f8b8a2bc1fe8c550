// The page's half of the benchmark. Every library runs here, and so on one adapter.
import { benchmarkSize } from "../src/bench/benchmark.ts";
import { type GpuInfo, openGpu } from "../src/gpu/gpu.ts";
import { tuneKernels, type Tuning } from "../src/kernels/tuner.ts";
import { MEASURES, type Setup } from "./measure.ts";
import type { Request, Row, RowName } from "./rows.ts";

let setup: Setup;

const benchmark = {
  async start({
    layers,
    rounds,
    batch,
  }: Request): Promise<{ adapter: GpuInfo; tuning: Tuning; rounds: number }> {
    const gpu = await openGpu(navigator.gpu);
    const size = benchmarkSize(gpu.info, layers);
    size.rounds = rounds ?? size.rounds;
    setup = { gpu, tuning: await tuneKernels(gpu, undefined), size, batch };
    return { adapter: gpu.info, tuning: setup.tuning, rounds: size.rounds };
  },
  measure: (name: RowName): Promise<Row> => MEASURES[name](setup),
};

export type Benchmark = typeof benchmark;

Object.assign(globalThis, { benchmark });
