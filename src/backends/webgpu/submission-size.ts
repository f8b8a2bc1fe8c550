// Windows resets a GPU whose one submission takes 2 s, so submissions are sized by measured speed.

const TARGET_MS = 100;
/** 1 GFLOP/s: a software adapter's speed. Hardware outgrows it within a dozen submissions. */
const INITIAL_BUDGET = 1e8;
const SMALLEST_BUDGET = 1e7;
/** Two submissions reported in one poll make the second look instant, so only work really done is trusted. */
const GREATEST_GROWTH = 2;

export class SubmissionSize {
  /** The cost that one submission may have. */
  budget = INITIAL_BUDGET;

  record(cost: number, elapsedMs: number): void {
    const affordable = (cost * TARGET_MS) / Math.max(elapsedMs, 0.01);
    // A small submission's time is mostly latency: it can show that the device is fast, but not that it is slow.
    if (affordable > this.budget)
      this.budget = Math.max(this.budget, Math.min(affordable, GREATEST_GROWTH * cost));
    else if (elapsedMs > 1.5 * TARGET_MS)
      this.budget = Math.max(affordable, this.budget / 4, SMALLEST_BUDGET);
  }
}
