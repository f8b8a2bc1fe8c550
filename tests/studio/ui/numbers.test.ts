import { expect, it } from "vitest";
import { formatFigure, formatShort } from "../../../src/studio/ui/numbers.ts";

it.each([
  [0, "0", "0"],
  [0.5, "0.500", "0.5"],
  [-0.69314, "-0.693", "-0.6931"],
  [999.7, "1,000", "999.7"],
  [123_456, "123,456", "123,456"],
  [0.00025, "2.5e-4", "2.5e-4"],
])("writes %d", (value, figure, tick) => {
  expect([formatFigure(value), formatShort(value)]).toEqual([figure, tick]);
});

it("writes a dash for what is not a number", () => {
  expect([NaN, Infinity, null, undefined].map(formatFigure)).toEqual(["–", "–", "–", "–"]);
});
