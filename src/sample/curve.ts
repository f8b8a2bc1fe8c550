// The expected reward of the best of n, for every n, from one pool of candidates.
import { mean } from "../core/statistics.ts";

export interface CurvePoint {
  n: number;
  /** An upper bound, in nats, on the KL divergence of best-of-n from its policy. */
  kl: number;
  /** The expected reward of the pick. It can only rise with n. */
  reward: number;
  /** What the second scorer expects of the same pick. Where it falls, the reward is over-optimised. */
  judge?: number;
}

export function klBound(n: number): number {
  return Math.log(n) - (n - 1) / n;
}

/**
 * The chance that each of `size` candidates, by rising rank k, is the best of n drawn without replacement:
 * C(k−1, n−1) / C(size, n). Each comes from the one above it, as the binomials overflow past 1,029.
 */
export function rankWeights(size: number, n: number): Float64Array {
  const weights = new Float64Array(size);
  weights[size - 1] = n / size;
  for (let k = size; k > n; k--) weights[k - 2] = (weights[k - 1] * (k - n)) / (k - 1);
  return weights;
}

/** Tied candidates are equally likely to be picked, so each stands for the mean of their values. */
function averagedOverTies(rewards: readonly number[], values: readonly number[]): number[] {
  const tied = new Map<number, number[]>();
  rewards.forEach(
    (reward, index) => tied.get(reward)?.push(values[index]) ?? tied.set(reward, [values[index]]),
  );
  const means = new Map([...tied].map(([reward, group]) => [reward, mean(group)]));
  return rewards.map((reward) => means.get(reward)!);
}

/** A point for each n up to the pool's size. `judged` has the second scorer's scores of the same pool. */
export function bestOfCurve(rewards: readonly number[], judged?: readonly number[]): CurvePoint[] {
  const order = [...rewards.keys()].sort((a, b) => rewards[a] - rewards[b]);
  const verdicts = judged && averagedOverTies(rewards, judged);
  return order.map((_, below) => {
    const n = below + 1;
    const weights = rankWeights(order.length, n);
    const expected = (values: readonly number[]): number =>
      order.reduce((sum, index, rank) => sum + weights[rank] * values[index], 0);
    return { n, kl: klBound(n), reward: expected(rewards), ...(verdicts && { judge: expected(verdicts) }) };
  });
}

/**
 * The mean of several prompts' curves. Every point is over the same prompts: a short pool keeps its last
 * value, and if any curve has a second scorer, those without one are left out.
 */
export function averageCurves(curves: readonly CurvePoint[][]): CurvePoint[] {
  const used = comparableCurves(curves);
  const length = used.reduce((longest, curve) => Math.max(longest, curve.length), 0);
  return Array.from({ length }, (_, index) => {
    const points = used.map((curve) => curve[Math.min(index, curve.length - 1)]);
    const verdicts = points.flatMap((point) => point.judge ?? []);
    return {
      n: index + 1,
      kl: klBound(index + 1),
      reward: mean(points.map((point) => point.reward)),
      ...(verdicts.length > 0 && { judge: mean(verdicts) }),
    };
  });
}

export function comparableCurves(curves: readonly CurvePoint[][]): CurvePoint[][] {
  const judged = curves.filter((curve) => curve[0]?.judge !== undefined);
  return judged.length > 0 ? judged : curves.filter((curve) => curve.length > 0);
}
