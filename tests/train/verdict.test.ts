import { describe, expect, it } from "vitest";
import { seededRandom } from "../../src/core/random.ts";
import { judgeRun } from "../../src/train/verdict/index.ts";

const pairs = (eval_rows, eval_accuracy, eval_baseline_accuracy, more = {}) => ({
  ...{ step: 1, eval_loss: 0.7, eval_rows, eval_accuracy, eval_baseline_accuracy, ...more },
});
const scores = (eval_rows, eval_mse, eval_baseline_mse) => ({
  step: 1,
  eval_loss: eval_mse,
  eval_rows,
  eval_mse,
  eval_baseline_mse,
});
const steps = (losses, more = {}) => losses.map((loss, at) => ({ step: at + 1, loss, ...more }));
const after = (losses, validation) => [...steps(losses), { ...validation, step: losses.length }];
const PAIRWISE = { objective: "pairwise", learningRate: 0.01, defaultLearningRate: 0.01 };
const REGRESSION = { ...PAIRWISE, objective: "regression", labelVariance: 1.6 };

describe("against the baseline", () => {
  it("states both figures", () => {
    expect(judgeRun([pairs(80, 0.9, 0.55)], {})).toEqual({
      outcome: "better",
      title: "The model beats the baseline",
      sentence:
        "On 80 held-out pairs it picks the better response 90.0% of the time. Picking the longer one gets 55.0%.",
    });
  });

  it.each([
    ["an older line", pairs(100, 1, 0)],
    ["a line of today", pairs(100, 1, 1, { eval_baseline_longer: 0 })],
  ])("takes the shorter response where that wins, in %s", (_, line) => {
    expect(judgeRun([line], {})).toMatchObject({
      title: "The model does not beat the baseline",
      sentence: expect.stringContaining("Picking the shorter one gets 100.0%"),
      advice: expect.stringContaining("Add pairs in which the shorter response loses"),
    });
  });

  it.each([
    ["a tie with the baseline", pairs(1000, 0.7, 0.7), "worse"],
    ["a tie but for rounding", pairs(10, 0.1 + 0.8, 0.1 + 2 ** -53), "worse"],
    ["a coin, where the longer response mostly loses", pairs(1000, 0.5, 0.1), "worse"],
    // A two-proportion z of 1.5, and of 4.7.
    ["ten points on 100 pairs", pairs(100, 0.7, 0.6), "unclear"],
    ["ten points on 1,000 pairs", pairs(1000, 0.7, 0.6), "better"],
    ["a perfect score on 4 pairs", pairs(4, 1, 0.5), "unclear"],
    ["half the error on 100 rows", scores(100, 5, 10), "better"],
    ["1% less error on 100 rows", scores(100, 9.9, 10), "unclear"],
    ["more error", scores(100, 11, 10), "worse"],
    ["constant labels", scores(100, 0, 0), "worse"],
    ["an error that is not a number", scores(100, NaN, 10), "diverged"],
  ])("judges %s", (_, line, outcome) => {
    expect(judgeRun([line], {}).outcome).toBe(outcome);
  });
});

describe("divergence", () => {
  // The starter's losses on 80 sample rows, in batches of 4, at the rates named.
  it.each([
    [
      "pairs at 1",
      PAIRWISE,
      "0.693 0.693 2.93 10.8 5.1 4.29 29.4 61.7 33.5 9.86 44.7 31.9 34 16.8 11.8 14.9 0.0681 101 3.34 0.107",
      true,
    ],
    [
      "scores at 0.1",
      REGRESSION,
      "1.05 0.699 8.97 85.6 60.2 72.8 13.9 5.46 10.4 24.7 18.7 10.3 44.4 1.74 4.68 8.55 7.86 22.5 9.5 1.43",
      true,
    ],
    [
      "demonstrations at 0.3",
      { objective: "sft" },
      "0.826 0.717 6.98 9.76 6.83 5.26 6.84 5.67 4.62 4.52 4.59 4.44 4.32 4.57 4.47 4.29 4.69 4.23 4.66 4.21",
      true,
    ],
    [
      "pairs at 0.1, whose spike passed",
      PAIRWISE,
      "0.693 0.693 0.621 0.617 0.702 5.84 0.467 2.36 1.12 0.643 0.508 0.829 0.54 0.919 1.48 1.2 0.45 0.722 0.579 0.27",
      false,
    ],
    [
      "pairs at 0.01",
      PAIRWISE,
      "0.693 0.693 0.632 0.623 0.309 0.286 0.351 0.17 0.214 0.142 0.0782 0.592 0.397 0.164 0.632 0.00638 0.694 0.0977 0.0645 0.654",
      false,
    ],
  ])("needs no validation: %s", (_, context, losses, hasDiverged) => {
    expect(judgeRun(steps(losses.split(" ").map(Number)), context)?.outcome).toBe(
      hasDiverged ? "diverged" : undefined,
    );
  });

  it.each([
    [
      "steps that were skipped",
      steps([0.7, 0.7, 0.7], { skipped: true }),
      "not finite in 3 of the last 3 steps",
    ],
    [
      "a last step that wrecked the model",
      after([0.7, 0.7, 0.9], pairs(20, 0.5, 0.5, { eval_loss: 25 })),
      "held-out rows is 25",
    ],
    [
      "a policy that ran away",
      [...steps([0], { reward: 1, kl: 0 }), ...steps([0, 0, 0, 0, 0], { reward: -2, kl: 4 })],
      "reward fell from 1 to −2",
    ],
  ])("is seen in %s", (_, lines, evidence) => {
    expect(judgeRun(lines, PAIRWISE)).toMatchObject({
      outcome: "diverged",
      sentence: expect.stringContaining(evidence),
      advice: "Lower the learning rate, say to 0.001.",
    });
  });

  it("is not seen in a model that predicts the mean, however rare the high labels", () => {
    const random = seededRandom(1);
    for (let trial = 0; trial < 300; trial++) {
      const share = 0.02 + 0.48 * random();
      const batch = () => Array.from({ length: 8 }, () => (Number(random() < share) - share) ** 2);
      const losses = Array.from({ length: 200 }, () => batch().reduce((a, b) => a + b) / 8);
      expect(judgeRun(steps(losses), { ...REGRESSION, labelVariance: share * (1 - share) })).toBeUndefined();
    }
  });
});

describe("the advice after a run that is worse than its baseline", () => {
  it.each([
    [scores(12, 1.71, 1.22), REGRESSION, "Lower the learning rate, say to 0.0025."],
    [scores(12, 1.25, 1.22), REGRESSION, "Try more epochs"],
    [pairs(100, 0.5, 0.6, { eval_loss: 1.6 }), PAIRWISE, "Lower the learning rate, say to 0.0025."],
    // With a margin, the first step's loss is over ln 2.
    [pairs(100, 0.5, 0.6, { eval_loss: 1.2 }), PAIRWISE, "Try more epochs"],
  ])("tells steps that overshoot from slow learning: %#", (line, context, advice) => {
    expect(judgeRun(after([1.2, 1.3, 1.1, 1.2], line), context).advice).toContain(advice);
  });

  const [FLAT, FITTED] = [Array(9).fill(0.69), [0.69, ...Array(8).fill(0.05)]];
  it.each([
    [FLAT, 0.5, 0.1, "Lower the learning rate: it was 0.1, and the default for this model is 0.01."],
    [FLAT, 0.5, 0.00001, "Raise the learning rate"],
    [FLAT, 0.5, 0.01, "Try more epochs"],
    [FITTED, 0.5, 0.01, "fewer epochs"],
    [FITTED, 0.05, 0.01, "swapped"],
  ])("fits its cause: %#", (losses, accuracy, learningRate, advice) => {
    expect(judgeRun(after(losses, pairs(100, accuracy, 0.6)), { ...PAIRWISE, learningRate })).toMatchObject({
      title: "The model does worse than the baseline",
      advice: expect.stringContaining(advice),
    });
  });

  it("names a better checkpoint, and does not take overfitting for divergence", () => {
    const lines = after(FITTED, pairs(100, 0.5, 0.6, { eval_loss: 4 }));
    lines.splice(3, 0, pairs(100, 0.8, 0.6, { step: 3, eval_loss: 0.4 }));
    expect(judgeRun(lines, PAIRWISE).advice).toContain("checkpoint of step 3");
  });
});
