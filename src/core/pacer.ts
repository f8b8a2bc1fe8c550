import type { JobOptions, Progress } from "./job.ts";

const WORK_BETWEEN_PAUSES_MS = 40;

/** Keeps a long loop cancellable. Use as `if (pacer.due) await pacer.pause(progress)`. */
export class Pacer {
  readonly #job: JobOptions;
  #nextPause = performance.now() + WORK_BETWEEN_PAUSES_MS;

  constructor(job: JobOptions = {}) {
    this.#job = job;
    this.throwIfStopped();
  }

  get due(): boolean {
    return performance.now() >= this.#nextPause;
  }

  throwIfStopped(): void {
    this.#job.signal?.throwIfAborted();
  }

  /** Waits for a whole turn of the event loop: a settled promise would not let a worker's messages in. */
  async pause(progress: Progress): Promise<void> {
    this.#job.onProgress?.(progress);
    await new Promise((resolve) => setTimeout(resolve));
    this.throwIfStopped();
    this.#nextPause = performance.now() + WORK_BETWEEN_PAUSES_MS;
  }

  async map<T, U>(label: string, items: readonly T[], convert: (item: T, index: number) => U): Promise<U[]> {
    const results: U[] = [];
    for (let index = 0; index < items.length; index++) {
      if (this.due) await this.pause({ label, done: index, total: items.length });
      results.push(convert(items[index], index));
    }
    return results;
  }
}
