import type { Backend, KernelTime } from "../backends/backend.ts";
import { quantile } from "d3-array";

export interface KernelShare extends KernelTime {
  /** Of all the kernels' time. */
  share: number;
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

/** Where the time of `action` goes, from the dearest kernel down. */
export async function profileOf(backend: Backend, action: () => Promise<unknown>): Promise<KernelShare[]> {
  const times = await backend.profile(action);
  const sum = (some: KernelTime[], field: "seconds" | "dispatches"): number =>
    some.reduce((total, time) => total + time[field], 0);
  const total = sum(times, "seconds");
  return [...new Set(times.map(({ kernel }) => kernel))]
    .map((kernel) => {
      const own = times.filter((time) => time.kernel === kernel);
      const seconds = sum(own, "seconds");
      return { kernel, dispatches: sum(own, "dispatches"), seconds, share: total > 0 ? seconds / total : 0 };
    })
    .sort((a, b) => b.seconds - a.seconds);
}

export function median(values: readonly number[]): number {
  return quantile(values, 0.5) ?? NaN;
}
