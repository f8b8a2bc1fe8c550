// Ctrl-C, and a polite kill, as an AbortSignal.
import { constants } from "node:os";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** Under `npm run` one Ctrl-C arrives twice: from the terminal and from npm. */
const SAME_PRESS_MS = 1000;

export class Interrupted extends Error {
  readonly exitCode: number;

  constructor(signal: NodeJS.Signals) {
    super("Stopped.");
    this.exitCode = 128 + constants.signals[signal];
  }
}

/** Aborts with an `Interrupted` on the first signal. A second one ends the process at once. */
export function abortOnInterrupt(controller = new AbortController()): AbortSignal {
  let firstAt = Infinity;
  for (const name of SIGNALS) {
    process.on(name, () => {
      const reason = new Interrupted(name);
      if (performance.now() - firstAt > SAME_PRESS_MS) process.exit(reason.exitCode);
      firstAt = Math.min(firstAt, performance.now());
      controller.abort(reason);
    });
  }
  return controller.signal;
}
