import { expect, it } from "vitest";
import { judgePolicy } from "../../src/train/verdict/policy.ts";

const validation = (step, reward, judge?, rows = 50) => ({
  ...{ step, eval_rows: rows, eval_length: 9, eval_reward: reward, eval_reward_margin: 0.3 },
  ...(judge !== undefined && { eval_judge: judge, eval_judge_margin: 0.3 }),
});

// Two margins of 0.3 make one of 0.42 for the difference.
it.each([
  [validation(9, 0.5), "better", "The reward rose"],
  [validation(9, 0.4), "unclear", "The change in reward could be chance"],
  [validation(9, 5, undefined, 10), "unclear", "The change in reward could be chance"],
  [validation(9, -0.5), "worse", "The reward fell"],
  [validation(9, 2, 0.5), "better", "The reward rose, and the second scorer agrees"],
  [validation(9, 2, -0.5), "worse", "The reward rose, but the second scorer fell"],
])("judges %o from zero as %s", (last, outcome, title) => {
  expect(judgePolicy([validation(0, 0, 0), last])).toMatchObject({ outcome, title });
});

it("says nothing before a step has been validated", () => {
  expect([judgePolicy([]), judgePolicy([validation(0, 0)])]).toEqual([undefined, undefined]);
});
