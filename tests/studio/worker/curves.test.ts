import { describe, expect, it } from "vitest";
import { curvesOf } from "../../../src/studio/worker/runs/curves.ts";

const stepsWith = (losses: number[]) =>
  losses.map((loss, index) => ({
    step: index + 1,
    loss,
    grad_norm: 1,
    learning_rate: 0.1,
    epoch: 0,
    tokens: 30,
    seconds: 2,
  }));

describe("curves", () => {
  it("leaves a gap where the loss is not finite, and smooths over it", () => {
    expect(curvesOf(stepsWith([4, NaN, 2]))).toMatchObject({
      steps: [1, 2, 3],
      loss: [4, null, 2],
      smoothedLoss: [4, 4, 3],
      tokensPerSecond: 15,
    });
  });

  it("averages a long run into few points that end at its last step", () => {
    const { steps, loss } = curvesOf(stepsWith(Array.from({ length: 1001 }, (_, index) => index + 1)));
    expect([steps.length, steps[0], loss[0], steps.at(-1), loss.at(-1)]).toEqual([334, 3, 2, 1001, 1000.5]);
  });
});
