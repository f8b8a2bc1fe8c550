// What the page is asked to measure, and what it answers.
import type { KernelTime } from "../src/bench/profile.ts";
import type { Pair } from "../src/bench/step-work.ts";

/** The least ratio that each row aims for. */
export const TARGETS = { matmul: 2, "step-pairs": 5, "step-plain": 2, "best-of": 2, efficiency: 0.6 };

export const SHARED_CANDIDATES = 10;

/** With no peer and no target. */
const EXTRA_ROWS = ["shared-prompt"] as const;

export type RowName = keyof typeof TARGETS | (typeof EXTRA_ROWS)[number];

export const ROW_NAMES = [...Object.keys(TARGETS), ...EXTRA_ROWS] as RowName[];

export interface Batch {
  /** Where the pairs came from, for the report. */
  source: string;
  pairs: Pair[];
}

export interface Request {
  layers?: number;
  rounds?: number;
  batch?: Batch;
}

export interface Row {
  /** What was measured, in a sentence or two. */
  method: string;
  unit: string;
  /** Speeds in `unit`, by contender. `difference` is the outputs', as a share of their size. */
  cases: { work: string; speeds: Record<string, number>; ratio: number; difference?: number }[];
  /** The one that is held against the target. */
  ratio: number;
  profile?: KernelTime[];
}
