// The device, its limits and its health. Every wait goes through `wait`, so that none outlives the device.
import { MeritError, messageOf } from "../core/errors.ts";
import { Pipelines } from "./pipelines.ts";
import { Queue } from "./queue.ts";

export interface Limits {
  bindingBytes: number;
  /** The size at which weights, parameters and wide activations are cut into pieces. */
  shardBytes: number;
  groupsPerDispatch: number;
}

/** WebGPU's defaults. Merit never asks for more, so every device takes the same paths. */
export const DEFAULT_LIMITS: Limits = {
  bindingBytes: 128 * 2 ** 20,
  shardBytes: 128 * 2 ** 20,
  groupsPerDispatch: 65_535,
};

export interface GpuOptions {
  /** WebGPU does not tell how much memory a device has; the user may. */
  memoryLimit?: number;
  /** The limit for a software adapter, which would otherwise run the host itself out of memory. */
  hostMemory?: number;
  limits?: Partial<Limits>;
  /** Called when a wait begins; the function it returns is called when the wait ends. */
  whileWaiting?: () => () => void;
}

export interface GpuInfo {
  name: string;
  software: boolean;
}

/** The device cannot be used again, but a new one may work. */
export class GpuFailure extends MeritError {
  readonly outOfMemory: boolean;

  constructor(message: string, outOfMemory = false) {
    super(message);
    this.outOfMemory = outOfMemory;
  }
}

const OUT_OF_MEMORY = /out.?of.?(device.?|host.?)?memory/i;

export class Gpu {
  readonly device: GPUDevice;
  readonly info: GpuInfo;
  readonly limits: Limits;
  readonly memoryLimit?: number;
  readonly pipelines: Pipelines;
  readonly queue: Queue;
  /** Dawn tears the device down when its entry point is garbage collected. */
  readonly entry: GPU;
  allocatedBytes = 0;
  /** Set once the device is lost or has reported an error. It cannot be used again. */
  failure?: Error;
  private readonly waiters = new Set<(error: Error) => void>();
  private readonly whileWaiting: GpuOptions["whileWaiting"];

  constructor(entry: GPU, device: GPUDevice, info: GpuInfo, options: GpuOptions) {
    this.entry = entry;
    this.device = device;
    this.info = info;
    this.limits = { ...DEFAULT_LIMITS, ...options.limits };
    this.memoryLimit = options.memoryLimit ?? (info.software ? options.hostMemory : undefined);
    this.whileWaiting = options.whileWaiting;
    void device.lost.then(({ message }) => this.fail(`The GPU was lost: ${message}`));
    // After an error, reads give zeros, and zeros give a believable loss.
    device.addEventListener("uncapturederror", ({ error }) =>
      this.fail(`The GPU reported an error: ${error.message}`, error instanceof GPUOutOfMemoryError),
    );
    this.pipelines = new Pipelines(this);
    this.queue = new Queue(this);
  }

  get freeBytes(): number {
    return (this.memoryLimit ?? Infinity) - this.allocatedBytes;
  }

  check(): void {
    if (this.failure) throw this.failure;
  }

  /** Not `Promise.race` with `device.lost`: that keeps every result alive for as long as the device. */
  async wait<T>(promise: Promise<T>): Promise<T> {
    const stopWaiting = this.whileWaiting?.();
    try {
      const result = await new Promise<T>((resolve, reject) => {
        if (this.failure) reject(this.failure);
        this.waiters.add(reject);
        void promise.then(resolve, reject).finally(() => this.waiters.delete(reject));
      });
      this.check();
      return result;
    } finally {
      stopWaiting?.();
    }
  }

  fail(message: string, outOfMemory = false): void {
    this.failure ??= new GpuFailure(message, outOfMemory || OUT_OF_MEMORY.test(message));
    for (const reject of this.waiters) reject(this.failure);
    this.waiters.clear();
  }

  destroy(): void {
    this.fail("The GPU was closed.");
    this.device.destroy();
  }
}

function describe({ vendor, architecture, device, description, isFallbackAdapter }: GPUAdapterInfo): GpuInfo {
  const words = [vendor, architecture, device, description].join(" ");
  if (/swiftshader/i.test(words)) return { name: "SwiftShader", software: true };
  if (/llvmpipe|lavapipe/i.test(words)) return { name: "lavapipe", software: true };
  const software = isFallbackAdapter || /basic render|\bwarp\b/i.test(words);
  const isName = device !== "" && !device.startsWith("0x");
  const name = isName ? device : description || `${vendor} ${architecture}`.trim();
  return { name: name || "Unnamed GPU", software };
}

export async function openGpu(entry: GPU | undefined, options: GpuOptions = {}): Promise<Gpu> {
  if (!entry) throw new MeritError("WebGPU is not available in this browser.");
  const adapter = await entry.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter)
    throw new MeritError("WebGPU found no adapter: there is no supported GPU, or its driver is blocked.");
  const info = describe(adapter.info);
  // Only the benchmark's profile uses timestamps, and it can do without.
  const requiredFeatures = adapter.features.has("timestamp-query") ? ["timestamp-query" as const] : [];
  const device = await adapter.requestDevice({ requiredFeatures }).catch((error: unknown) => {
    throw new MeritError(`WebGPU could not open ${info.name}: ${messageOf(error)}`);
  });
  return new Gpu(entry, device, info, options);
}
