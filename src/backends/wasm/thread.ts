// What every thread does, the caller's too: claim a task of the current launch, run it, and count it off.
// A helper is started from this function's own text, which therefore uses nothing from outside itself.

/** The places of the threads' shared words. The two that change all the time have a cache line each. */
export const CELLS = {
  unclaimed: 0,
  unfinished: 16,
  kernel: 32,
  items: 33,
  grain: 34,
  tasks: 35,
  length: 48,
};

export interface ThreadSetup {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  /** Each kernel's name and number of arguments. */
  kernels: [string, number][];
  cells: typeof CELLS;
  /** The addresses of the shared words, which the launch's arguments follow, and of this thread's scratch memory. */
  control: number;
  scratch: number;
}

export interface Thread {
  words: Int32Array;
  args: Float64Array;
  /** False if every task is taken. */
  runTask(): boolean;
  /** Whether the word changes from `value` within a moment. The next launch mostly comes sooner than a sleep would end. */
  spin(cell: number, value: number): boolean;
  /** A helper's whole life. */
  serve(): never;
}

export function joinThreads({ module, memory, kernels, cells, control, scratch }: ThreadSetup): Thread {
  const SPIN_MS = 0.2;
  const exports = new WebAssembly.Instance(module, { env: { memory } }).exports as Record<
    string,
    (...args: number[]) => void
  >;
  const words = new Int32Array(memory.buffer, control, cells.length);
  const args = new Float64Array(memory.buffer, control + words.byteLength, 64);
  exports.useScratch(scratch);

  const thread: Thread = {
    words,
    args,
    runTask() {
      let unclaimed;
      do {
        unclaimed = Atomics.load(words, cells.unclaimed);
        if (unclaimed === 0) return false;
      } while (Atomics.compareExchange(words, cells.unclaimed, unclaimed, unclaimed - 1) !== unclaimed);
      // The launch cannot be replaced until this task is counted off.
      const [name, count] = kernels[words[cells.kernel]];
      const first = (words[cells.tasks] - unclaimed) * words[cells.grain];
      const call = [first, Math.min(words[cells.items], first + words[cells.grain])];
      for (let at = 0; at < count; at++) call.push(args[at]);
      exports[name](...call);
      if (Atomics.sub(words, cells.unfinished, 1) === 1) Atomics.notify(words, cells.unfinished);
      return true;
    },
    spin(cell, value) {
      for (const until = performance.now() + SPIN_MS; performance.now() < until;)
        for (let look = 0; look < 32; look++) if (Atomics.load(words, cell) !== value) return true;
      return false;
    },
    serve() {
      for (;;)
        if (!thread.runTask() && !thread.spin(cells.unclaimed, 0)) Atomics.wait(words, cells.unclaimed, 0);
    },
  };
  return thread;
}
