// The CPU back end in Node, with worker threads.
import { setFlagsFromString } from "node:v8";
import { Worker } from "node:worker_threads";
import { type Cpu, type CpuOptions, openCpu } from "./cpu.ts";
import type { StartThread } from "./pool.ts";

export const startNodeThread: StartThread = (script, workerData, onDeath) => {
  const code = `(${script})(require("node:worker_threads").workerData)`;
  const worker = new Worker(code, { eval: true, workerData, execArgv: [] });
  worker.on("error", ({ message }) => onDeath(message)).on("exit", () => onDeath("it was ended"));
  // A program that has finished need not close its back end in order to exit.
  worker.unref();
  return () => void worker.terminate();
};

export function openNodeCpu(options: Omit<CpuOptions, "startThread"> & Partial<CpuOptions>): Promise<Cpu> {
  // Later versions have relaxed SIMD by default, and print an error for a flag that they no longer know.
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--experimental-wasm-relaxed-simd");
  return openCpu({ startThread: startNodeThread, ...options });
}
