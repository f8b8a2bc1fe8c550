import { describe, expect, it } from "vitest";
import { seededRandom } from "../../src/core/random.ts";
import { overOptimisedSince } from "../../src/train/over-optimisation.ts";

const SEEDS = [...Array(100).keys()];

/** The two scorers see the same samples, so part of their noise is shared. */
function linesOf(seed, steps, rewardAt, judgeAt) {
  const random = seededRandom(seed);
  const noise = () => 0.2 * (random() + random() + random() - 1.5);
  return Array.from({ length: steps }, (_, at) => {
    const shared = noise();
    const [reward, judge] = [rewardAt, judgeAt].map((curve) => curve(at / steps) + shared + noise() / 2);
    return { step: at + 1, loss: 0, reward, judge: 50 * judge };
  });
}

describe("the warning that two scorers part ways", () => {
  const rising = (time) => 2 * time;
  const levelling = (time) => Math.min(1, 3 * time);

  it.each([
    ["rise", rising, rising],
    ["level off", levelling, levelling],
    ["stay flat", () => 0, () => 0],
  ])("is not given when both %s", (_, reward, judge) => {
    for (const steps of [12, 40, 300])
      expect(SEEDS.filter((seed) => overOptimisedSince(linesOf(seed, steps, reward, judge)))).toEqual([]);
  });

  it("names the step at which the second scorer turned", () => {
    const peaked = (time) => 1 - 2.5 * Math.abs(time - 0.4);
    for (const seed of SEEDS)
      expect(Math.abs(overOptimisedSince(linesOf(seed, 60, rising, peaked)) - 24)).toBeLessThan(8);
  });
});
