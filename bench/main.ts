// The page's half of the benchmark. Every library runs here, and so on one adapter or the same cores.
import type { Backend } from "../src/backends/backend.ts";
import { openBrowserBackend } from "../src/backends/browser.ts";
import { benchmarkSize } from "../src/bench/benchmark.ts";
import type { DeviceInfo } from "../src/core/device.ts";
import { MEASURES, type Setup } from "./measure.ts";
import type { PageRowName, Request, Row } from "./rows.ts";

let setup: Setup | undefined;

const benchmark = {
  async start(
    device: DeviceInfo["kind"],
    { layers, rounds, threads, batch }: Request,
  ): Promise<{ adapter: DeviceInfo; tuning: Backend["tuning"]; rounds: number }> {
    setup?.backend.destroy();
    const backend = await openBrowserBackend({ device, threads });
    await backend.tune();
    const size = benchmarkSize(backend.info, layers);
    size.rounds = rounds ?? size.rounds;
    setup = { backend, size, batch };
    return { adapter: backend.info, tuning: backend.tuning, rounds: size.rounds };
  },
  measure: (name: PageRowName): Promise<Row> => MEASURES[name](setup!),
};

export type Benchmark = typeof benchmark;

Object.assign(globalThis, { benchmark });
