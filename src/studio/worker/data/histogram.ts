import { extent, median } from "d3-array";
import { roundUp } from "../../../toolkit.ts";

export interface Bins {
  /** Bin i holds values from start + i·width up to, and not including, the next bin's start. */
  start: number;
  width: number;
  counts: number[];
  /** Every value is a whole number. */
  whole: boolean;
  min: number;
  median: number;
  max: number;
}

const MOST_BINS = 40;

/** Bins with round edges; none for no values. */
export function binValues(values: readonly number[]): Bins | undefined {
  const [min, max] = extent(values);
  if (min === undefined) return undefined;
  const whole = values.every(Number.isInteger);
  // Narrower bins than this could not be told apart at the values' own size.
  const finest = Math.max(whole ? 1 : 1e-12, Math.max(-min, max) * 1e-9);
  const width = roundUp(Math.max(finest, min === max ? 1 : max / MOST_BINS - min / MOST_BINS));
  // 0.3 / 0.1 is just below 3.
  const binOf = (value: number): number => Math.floor(value / width + 1e-9);
  const counts = new Array<number>(binOf(max) - binOf(min) + 1).fill(0);
  for (const value of values) counts[binOf(value) - binOf(min)]++;
  return { start: binOf(min) * width, width, counts, whole, min, median: median(values)!, max };
}
