// A forest as the layers with a sliding window see it. Each key's range shrinks to run from the first query that sees it
// to the last, so that attention skips the rest. Deeper tokens of another branch may lie between, and positions mask those.
import type { ForestArrays } from "./forest.ts";

interface Layout {
  paths: number[][];
  positions: number[];
  ranges: number[];
  readoutSlots: Uint32Array;
  /** For each slot, and one past the last. */
  readoutsBefore: number[];
}

/** Laid out as `ranges` of an attention op with a window. */
export function windowArrays(
  { paths, positions, ranges, readoutSlots, readoutsBefore }: Layout,
  causal: boolean,
  window: number,
): Pick<ForestArrays, "windowRanges" | "readoutWindowRanges"> {
  const bounds = new Uint32Array(ranges.length);
  for (const path of paths) {
    path.forEach((slot, position) => {
      const lastSeer = path[Math.min(path.length, position + window) - 1];
      bounds[2 * slot] = causal ? slot : path[Math.max(0, position - window + 1)];
      bounds[2 * slot + 1] = Math.max(bounds[2 * slot + 1], lastSeer + 1);
    });
  }
  const laidOut = (queries: number[], rowOf: (slot: number) => number): Uint32Array =>
    Uint32Array.from([
      ...bounds.map(rowOf),
      ...positions.flatMap((position, slot) => [position + window, rowOf(ranges[2 * slot + 1])]),
      ...queries.flatMap((slot) => [positions[slot], 0]),
    ]);
  return {
    windowRanges: laidOut([...positions.keys()], (slot) => slot),
    readoutWindowRanges: laidOut([...readoutSlots], (slot) => readoutsBefore[slot]),
  };
}
