// Many values to the few that a chart can show.
import { extent } from "d3-array";
import { seededRandom, shuffled } from "../core/random.ts";
import { mean } from "../core/statistics.ts";
import type { Bin, Calibration, Histogram, Point } from "./types.ts";

const MOST_POINTS = 1000;
const MOST_BINS = 10;
const LEAST_IN_BIN = 15;

/** Up to 1, 2 or 5 times a power of ten. d3's ticks go to the nearest, and so can make more parts than were asked for. */
export function roundUp(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((unit) => unit * power >= least) ?? 10);
}

/** The least round step that cuts the range into at most `parts`. */
export function roundStep(low: number, high: number, parts: number): number {
  const size = Math.max(Math.abs(low), Math.abs(high));
  return roundUp(low === high ? (size || 1) / parts : Math.max((high - low) / parts, size * 1e-9));
}

/** 3 × 0.1 is not 0.3. */
export function multiple(times: number, step: number): number {
  return Number((times * step).toPrecision(12)) + 0;
}

/** Edges are multiples of a round width, so none straddles zero. `zeroBelow` puts 0 in the bin that ends there. */
export function histogramOf(values: readonly number[], zeroBelow = false): Histogram {
  const [low, high] = extent(values) as [number, number];
  const width = roundStep(low, high, Math.min(40, Math.ceil(3 * Math.sqrt(values.length))));
  const binOf = (value: number): number => {
    if (zeroBelow && value === 0) return -1;
    const nearest = Math.round(value / width);
    return value >= multiple(nearest, width) ? nearest : nearest - 1;
  };
  const first = binOf(low);
  const counts = new Array<number>(binOf(high) - first + 1).fill(0);
  for (const value of values) counts[binOf(value) - first]++;
  const edges = Array.from({ length: counts.length + 1 }, (_, index) => multiple(first + index, width));
  return { edges, counts };
}

/** Ascending groups of about equal size. Items with equal keys stay together. */
export function quantileGroups<T>(items: readonly T[], keyOf: (item: T) => number, count: number): T[][] {
  const sorted = [...items].sort((a, b) => keyOf(a) - keyOf(b));
  const groups: T[][] = [];
  for (let first = 0; first < sorted.length;) {
    let end = first + Math.ceil((sorted.length - first) / (count - groups.length));
    while (end < sorted.length && keyOf(sorted[end]) === keyOf(sorted[end - 1])) end++;
    groups.push(sorted.slice(first, end));
    first = end;
  }
  return groups;
}

export function meansAlongX(points: readonly Omit<Point, "example">[]): Bin[] {
  const count = Math.max(1, Math.min(MOST_BINS, Math.floor(points.length / LEAST_IN_BIN)));
  return quantileGroups(points, ({ x }) => x, count).map((group) => ({
    x: mean(group.map(({ x }) => x)),
    y: mean(group.map(({ y }) => y)),
    count: group.length,
  }));
}

export function calibrationOf(points: readonly Omit<Point, "example">[]): Calibration {
  const bins = meansAlongX(points);
  const gaps = bins.reduce((sum, { x, y, count }) => sum + count * Math.abs(x - y), 0);
  return { bins, error: gaps / points.length };
}

export function samplePoints(points: Point[], seed: number): Point[] {
  return points.length <= MOST_POINTS ? points : shuffled(points, seededRandom(seed)).slice(0, MOST_POINTS);
}
