// The CPU back end: WebAssembly SIMD kernels on one shared memory, which is 4 GiB at the most.
import built from "virtual:wasm-kernels";
import type { DeviceInfo } from "../../core/device.ts";
import { MeritError, messageOf } from "../../core/errors.ts";
import { takeTurns } from "../../core/job.ts";
import type { DeviceBuffer } from "../../ops/arena.ts";
import type { Work } from "../../ops/ops.ts";
import { Backend, type BackendOptions, DEFAULT_LIMITS, type KernelTime, type Limits } from "../backend.ts";
import { Heap, PAGE_BYTES } from "./heap.ts";
import { launchesOf } from "./kernels.ts";
import type { Launch, Machine } from "./launch.ts";
import { Pool, reservedBytes, type StartThread } from "./pool.ts";
import { quickestTile, TILES, type TimedTile } from "./tuner.ts";

/** The last page stays unused, so that no buffer's end wraps round to 0. */
const MOST_BYTES = 2 ** 32 - PAGE_BYTES;
/** Past 512 tokens a matmul gains nothing here, and SmolLM2-135M's activations alone would pass 400 MiB. */
const LIMITS: Limits = { ...DEFAULT_LIMITS, bufferBytes: MOST_BYTES, batchTokens: 512 };
/** About 30 µs, so that claiming a task costs little beside it. */
const TASK_COST = 1.5e6;
const LAUNCH_SECONDS = 10e-6;
/** Of the tuner's best speed, which it reaches within the cache. SmolLM2's steps reach this on an AMD EPYC. */
const SUSTAINED_SHARE = 0.75;

export interface CpuOptions extends BackendOptions {
  threads: number;
  startThread: StartThread;
  /** False for the build without relaxed SIMD, even where the engine has it. */
  fma?: boolean;
}

interface Build {
  module: WebAssembly.Module;
  fma: boolean;
  timed?: TimedTile;
}

const builds: Partial<Record<"plain" | "relaxed", Promise<Build>>> = {};

function compile(name: keyof typeof builds): Promise<Build> {
  const bytes = Uint8Array.from(atob(built[name]), (character) => character.charCodeAt(0));
  return (builds[name] ??= WebAssembly.compile(bytes).then((module) => ({
    module,
    fma: name === "relaxed",
  })));
}

function grainOf({ items, cost }: Launch): number {
  return Math.max(1, Math.min(items, Math.floor((items * TASK_COST) / (cost + 1))));
}

export class Cpu extends Backend {
  readonly info: DeviceInfo;
  readonly limits: Limits;
  readonly memoryLimit: number;
  readonly profileMethod = "clock";
  private readonly build: Build;
  private readonly machine: Machine;
  private readonly memory: WebAssembly.Memory;
  private readonly heap: Heap;
  private readonly pool: Pool;
  private readonly addresses = new WeakMap<DeviceBuffer, number>();
  private readonly inTurn = takeTurns();
  private isTuned = false;
  private times?: KernelTime[];

  constructor(build: Build, { threads, startThread, memoryLimit, hostMemory, limits }: CpuOptions) {
    super();
    const reserved = reservedBytes(threads);
    this.info = { kind: "cpu", name: "CPU", software: true, threads };
    this.limits = { ...LIMITS, ...limits };
    this.memoryLimit = Math.min(memoryLimit ?? hostMemory ?? Infinity, MOST_BYTES - reserved);
    this.build = build;
    this.machine = { tile: TILES[0], threads };
    // The limit counts bytes in use. Gaps between them may take more.
    const maximum = Math.ceil(Math.min(MOST_BYTES, reserved + 2 * this.memoryLimit) / PAGE_BYTES);
    this.memory = new WebAssembly.Memory({ initial: reserved / PAGE_BYTES, maximum, shared: true });
    this.heap = new Heap(this.memory, reserved, maximum * PAGE_BYTES);
    this.pool = new Pool(build.module, this.memory, threads, {
      startThread,
      fail: (message) => this.fail(message),
      check: () => this.check(),
    });
  }

  get tuning(): Record<string, unknown> {
    const { tileHeight, tileWidth } = this.machine.tile;
    return { tile: `${tileHeight}x${4 * tileWidth}`, fma: this.build.fma };
  }

  async tune(): Promise<void> {
    if (this.isTuned) return;
    this.build.timed ??= await this.inTurn(() => quickestTile(this, (launch) => this.launch(launch)));
    this.machine.tile = this.build.timed.tile;
    this.isTuned = true;
  }

  restoreTuning(stored: unknown): void {
    const tile = TILES.find(
      ({ tileHeight, tileWidth }) =>
        (stored as { tile?: unknown })?.tile === `${tileHeight}x${4 * tileWidth}`,
    );
    if (tile) this.machine.tile = tile;
  }

  /** The kernels were compiled when the back end was opened. */
  async prepare(): Promise<void> {}

  run(work: Work, signal?: AbortSignal): Promise<void> {
    return this.inTurn(async () => {
      for (const op of work) {
        const started = performance.now();
        for (const launch of launchesOf(op, this.machine)) await this.launch(launch, signal);
        this.times?.push({ kernel: op.op, dispatches: 1, seconds: (performance.now() - started) / 1000 });
      }
    });
  }

  write(buffer: DeviceBuffer, data: ArrayBufferView, byteOffset = 0): void {
    this.bytesOf(buffer).set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), byteOffset);
  }

  read(buffer: DeviceBuffer, floats = buffer.bytes / 4): Promise<Float32Array<ArrayBuffer>> {
    return this.inTurn(() => {
      this.check();
      return new Float32Array(this.bytesOf(buffer).slice(0, 4 * floats).buffer);
    });
  }

  finish(): Promise<void> {
    return this.inTurn(() => this.check());
  }

  secondsFor(work: Work): number {
    const { machine, build } = this;
    let seconds = 0;
    for (const op of work) {
      for (const launch of launchesOf(op, machine)) {
        const busy = Math.max(1, Math.min(machine.threads, launch.items / grainOf(launch)));
        seconds += LAUNCH_SECONDS + launch.cost / busy / (SUSTAINED_SHARE * build.timed!.flopsPerSecond);
      }
    }
    return seconds;
  }

  async profile(action: () => Promise<unknown>): Promise<KernelTime[]> {
    const times = (this.times = []);
    await action().finally(() => (this.times = undefined));
    return times;
  }

  destroy(): void {
    this.fail("The CPU back end was closed.");
    this.pool.close();
  }

  protected async take(buffers: DeviceBuffer[]): Promise<boolean> {
    return buffers.every((buffer) => {
      const address = this.heap.take(buffer.bytes);
      return address !== undefined && this.addresses.set(buffer, address);
    });
  }

  protected release(buffers: DeviceBuffer[]): void {
    for (const buffer of buffers.filter((each) => this.addresses.has(each))) {
      this.heap.release(this.addressOf(buffer), buffer.bytes);
      this.addresses.delete(buffer);
    }
  }

  private addressOf(buffer: DeviceBuffer): number {
    const address = this.addresses.get(buffer);
    if (address === undefined) throw new Error(`The buffer "${buffer.label}" is not allocated.`);
    return address;
  }

  private bytesOf(buffer: DeviceBuffer): Uint8Array {
    return new Uint8Array(this.memory.buffer, this.addressOf(buffer), buffer.bytes);
  }

  private launch(launch: Launch, signal?: AbortSignal): Promise<void> {
    const { kernel, args, items } = launch;
    const values = built.parameters[kernel].map((name) => {
      const value = args[name];
      if (value === undefined && !(name in args))
        throw new Error(`The kernel ${kernel} was not given its "${name}".`);
      if (typeof value !== "object") return Number(value ?? 0);
      return "start" in value ? this.addressOf(value.buffer) + 4 * value.start : this.addressOf(value);
    });
    return this.pool.run(kernel, values, { items, grain: grainOf(launch) }, signal);
  }
}

export async function openCpu(options: CpuOptions): Promise<Cpu> {
  try {
    const build = options.fma === false ? compile("plain") : compile("relaxed").catch(() => compile("plain"));
    return new Cpu(await build, options);
  } catch (error) {
    throw new MeritError(
      `The CPU back end, which needs WebAssembly SIMD, did not start: ${messageOf(error)}`,
    );
  }
}
