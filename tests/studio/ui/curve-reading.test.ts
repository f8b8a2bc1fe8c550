import { expect, it } from "vitest";
import { bestOfCurve } from "../../../src/sample/curve.ts";
import { readCurve } from "../../../src/studio/ui/panels/best-of/curve-reading.ts";

it.each([
  [undefined, "can only rise"],
  [[0, 1, 2, 3], "rises from 1.50 to 3.00"],
  [[0, 0, 6.1, 6], "rises from 3.0"],
  [[0.1, 0.1, 0.1, 0.1], "no difference"],
  [[3, 2, 1, 0], "disagrees"],
  // The best of two is the third with chance 1/3, and the fourth with 1/2.
  [[0, 0, 6, 1], "peaks at n = 2, then falls from 2.50 to 1.00"],
])("reads a second scorer's %j", (judged, words) => {
  expect(readCurve(bestOfCurve([1, 2, 3, 4], judged))).toContain(words);
});
