import { expect, it } from "vitest";
import { pearson, spearman } from "../../src/core/statistics.ts";

it("gives SciPy's correlations, with ties", () => {
  const xs = [1.5, 2, 2, 7, -3, 4, 4, 4];
  const ys = [0, 3, 1, 9, 1, 2, 8, 2];
  expect(pearson(xs, ys)).toBeCloseTo(0.6765359983106405, 12);
  expect(spearman(xs, ys)).toBeCloseTo(0.8013813714460625, 12);
});

it("gives no correlation with a constant", () => {
  expect(pearson([0.1, 0.1, 0.1], [1, 2, 3])).toBeNaN();
});
