import type { Gpu } from "../gpu/gpu.ts";
import { quantile } from "../inspect/statistics.ts";
import type { Tuning } from "../kernels/tuner.ts";

export interface TunedGpu {
  gpu: Gpu;
  tuning: Tuning;
}

/** Something to time, with its operands on the device. A run ends when its result has been read back. */
export interface Workload {
  run(): Promise<ArrayLike<number>>;
  dispose(): void | Promise<void>;
}

export async function secondsOf(action: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await action();
  return (performance.now() - started) / 1000;
}

export function median(values: readonly number[]): number {
  return quantile(Float64Array.from(values).sort(), 0.5);
}
