// Runs one launch at a time on several threads that share a memory. The caller's thread takes tasks like the rest,
// and returns to its event loop every few milliseconds, so that a stop is heard. Helpers sleep while there is no work.
import built from "virtual:wasm-kernels";
import { nextTask } from "../../core/job.ts";
import { CELLS, joinThreads, type Thread, type ThreadSetup } from "./thread.ts";

/** The kernels' constants come first in memory, then the shared words, then each thread's scratch memory. */
const CONTROL = 2 ** 15;
const FIRST_SCRATCH = 2 ** 16;
const SCRATCH_BYTES = 2 ** 20;
const SLICE_MS = 25;
/** A browser does not tell of a worker that was ended. No task takes a hundredth of this. */
const PATIENCE_MS = 20_000;
const KERNELS = Object.entries(built.parameters).map(([name, { length }]): [string, number] => [
  name,
  length,
]);

/** Runs `(script)(setup)` on a new thread, and gives a function that ends it. */
export type StartThread = (
  script: string,
  setup: ThreadSetup,
  onDeath: (cause: string) => void,
) => () => void;

export interface PoolHost {
  startThread: StartThread;
  fail(message: string): void;
  /** Throws once it has failed. */
  check(): void;
}

export function reservedBytes(threads: number): number {
  return FIRST_SCRATCH + threads * SCRATCH_BYTES;
}

/** A page's main thread may not. */
function maySleep(words: Int32Array): boolean {
  try {
    return Atomics.wait(words, CELLS.unclaimed, -1, 0) === "not-equal";
  } catch {
    return false;
  }
}

export class Pool {
  private readonly host: PoolHost;
  private readonly own: Thread;
  private readonly maySleep: boolean;
  private readonly stops: (() => void)[] = [];
  private sliceEnd = 0;

  constructor(module: WebAssembly.Module, memory: WebAssembly.Memory, threads: number, host: PoolHost) {
    const shared = { module, memory, kernels: KERNELS, cells: CELLS, control: CONTROL };
    this.host = host;
    this.own = joinThreads({ ...shared, scratch: FIRST_SCRATCH });
    this.maySleep = maySleep(this.own.words);
    const script = `(setup) => (${joinThreads.toString()})(setup).serve()`;
    for (let index = 1; index < threads; index++)
      this.stops.push(
        host.startThread(script, { ...shared, scratch: reservedBytes(index) }, (cause) => this.lose(cause)),
      );
  }

  /** Runs `items` in tasks of `grain`. If the signal aborts, the tasks that were begun end first. */
  async run(
    kernel: string,
    args: number[],
    { items, grain }: { items: number; grain: number },
    signal?: AbortSignal,
  ): Promise<void> {
    const { own, host } = this;
    const { words } = own;
    const tasks = Math.ceil(items / grain);
    host.check();
    own.args.set(args);
    words.set([KERNELS.findIndex(([name]) => name === kernel), items, grain, tasks], CELLS.kernel);
    Atomics.store(words, CELLS.unfinished, tasks);
    Atomics.store(words, CELLS.unclaimed, tasks);
    if (tasks > 1) Atomics.notify(words, CELLS.unclaimed, tasks - 1);

    for (let waits = 0; ;) {
      if (performance.now() > this.sliceEnd) {
        await nextTask();
        host.check();
        this.sliceEnd = performance.now() + SLICE_MS;
        if (signal?.aborted)
          Atomics.sub(words, CELLS.unfinished, Atomics.exchange(words, CELLS.unclaimed, 0));
        // Slices are counted, and not the clock, which would run on while a laptop sleeps.
        if (Atomics.load(words, CELLS.unclaimed) === 0 && ++waits * SLICE_MS > PATIENCE_MS)
          this.lose("it stopped answering");
      }
      if (own.runTask()) continue;
      const unfinished = Atomics.load(words, CELLS.unfinished);
      if (unfinished === 0) return signal?.throwIfAborted();
      if (!own.spin(CELLS.unfinished, unfinished) && this.maySleep)
        Atomics.wait(words, CELLS.unfinished, unfinished, SLICE_MS);
    }
  }

  close(): void {
    for (const stop of this.stops.splice(0)) stop();
  }

  private lose(cause: string): void {
    this.host.fail(`One of the CPU's threads died: ${cause}`);
  }
}
