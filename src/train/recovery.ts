// What to do when the device fails under a run: try again, try smaller, or give up and say why.
import { type Backend, DeviceFailure, TooBigError } from "../backends/backend.ts";
import { deviceNoun } from "../core/device.ts";
import { MeritError, messageOf } from "../core/errors.ts";
import { formatBytes } from "../core/format.ts";
import { sleep } from "../core/job.ts";

/** A driver that has just been reset offers no adapter for a few seconds. */
const WAITS_MS = [0, 500, 2000, 8000];
/** A call on a lost device can reject a moment before the loss itself is told. */
const LOSS_DELAY_MS = 100;
const ADVICE =
  "Lower the length limit, the batch size or the rank, hold the base in 8 or 4 bits, or choose a smaller model.";

export class Recovery {
  /** The cap on the next plan, once one has proved too big. */
  memoryBytes?: number;
  /** Since the run last got further than ever. */
  private failures = 0;
  private device = "device";
  private furthestStep = 0;
  private refusedBytes = Infinity;

  progressed(step: number): void {
    if (step > this.furthestStep) this.failures = 0;
    this.furthestStep = Math.max(this.furthestStep, step);
  }

  /** Says what happened, if the run should be tried again, and otherwise throws. `planBytes` is the plan in use. */
  async after(
    error: unknown,
    { backend, planBytes }: { backend?: Backend; planBytes?: number },
    signal?: AbortSignal,
  ): Promise<string> {
    if (backend && !(error instanceof MeritError)) await sleep(LOSS_DELAY_MS);
    if (backend) this.device = deviceNoun(backend.info);
    if (error instanceof DeviceFailure) backend?.fail(error.message, error.outOfMemory);
    const cause = backend?.failure ?? error;
    const isReopening = this.failures > 0 && !backend;
    const isOutOfMemory =
      cause instanceof TooBigError || (cause instanceof DeviceFailure && cause.outOfMemory);
    const message = messageOf(cause).replace(/\.?$/, ".");

    if (isOutOfMemory && planBytes !== undefined) {
      if (planBytes >= this.refusedBytes)
        throw new MeritError(
          `The ${this.device} ran out of memory, even on the smallest plan (${formatBytes(planBytes)}). ${ADVICE}`,
          { cause },
        );
      this.refusedBytes = planBytes;
      this.memoryBytes = planBytes / 2;
      return `The ${this.device} ran out of memory on a plan of ${formatBytes(planBytes)}. Trying a smaller one.`;
    }
    if (!(cause instanceof DeviceFailure) && !isReopening) {
      if (!(cause instanceof TooBigError) || this.memoryBytes === undefined) throw cause;
      throw new MeritError(`The ${this.device} ran out of memory, and there is no smaller plan. ${ADVICE}`, {
        cause,
      });
    }
    if (this.failures === WAITS_MS.length) {
      const advice = isOutOfMemory
        ? ADVICE
        : this.device === "CPU"
          ? "Close other programs, or use fewer threads, and resume."
          : "Close other programs that use the GPU, or update its driver, and resume.";
      throw new MeritError(`${message} Merit tried ${WAITS_MS.length} more times. ${advice}`, { cause });
    }
    // Some drivers drop the device rather than say that they are out of memory.
    if (this.failures >= 2 && planBytes !== undefined) this.memoryBytes = planBytes / 2;
    await sleep(WAITS_MS[this.failures++], signal);
    return `${message} Opening it again.`;
  }
}
