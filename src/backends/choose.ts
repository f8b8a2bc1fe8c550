// Which back end runs. The command and the studio both decide here.
import type { FileStore } from "../core/file-store.ts";
import type { DeviceChoice } from "../core/device.ts";
import type { Backend, BackendOptions } from "./backend.ts";

/** More threads than this mostly wait for memory. */
const MOST_DEFAULT_THREADS = 16;

export interface OpenOptions extends BackendOptions, DeviceChoice {
  /** Remembers what tuning found. */
  store?: FileStore;
}

export interface Platform {
  cores: number;
  hasHardwareGpu(): Promise<boolean>;
  openGpu(options: OpenOptions): Promise<Backend>;
  openCpu(options: OpenOptions & { threads: number }): Promise<Backend>;
}

/** `auto` passes over WebGPU in software, which is many times slower than the CPU back end on the same cores. */
export async function chooseBackend(platform: Platform, options: OpenOptions): Promise<Backend> {
  const { device = "auto", threads = Math.min(platform.cores, MOST_DEFAULT_THREADS) } = options;
  const usesGpu = device === "webgpu" || (device === "auto" && (await platform.hasHardwareGpu()));
  return usesGpu ? platform.openGpu(options) : platform.openCpu({ ...options, threads });
}
