// Pairs that are made from ratings, and soft labels. scripts/checks/scale_out.py compares a whole run with PyTorch.
import { readFileSync } from "node:fs";
import { afterAll, expect, it, vi } from "vitest";
import { describePairing, pairRated } from "../../src/data/pairing.ts";
import { withSoftLabels } from "../../src/data/soft-labels.ts";
import { loadDataset, RewardModel, RewardTrainer } from "../../src/node.ts";
import { splitOf } from "../../src/train/prepare.ts";
import { scratch } from "../cli/support.ts";
import { range, single } from "../inspect/helpers.ts";
import { testRuntime } from "../support/backends.ts";

const { here } = scratch();
const info = vi.fn();
const runtime = testRuntime({ logger: { info, warn() {} } });
afterAll(() => runtime.dispose());

const TEXTS = ["Thank you. I can do 30.", "It is sturdy.", "Let us say 40.", "What an insult."];
const RATINGS = [5, 3, 3, 1];
const RATED = ["20?", "25?"].flatMap((prompt) =>
  TEXTS.map((response, at) => ({ prompt, response, rating: RATINGS[at] })),
);

async function train(name, trainDataset, args = {}, evalDataset = undefined) {
  const usual = { outputDir: here(name), maxSteps: 3, batchSize: 16, valFraction: 0, learningRate: 1e-3 };
  await new RewardTrainer({
    runtime,
    model: "starter",
    trainDataset,
    evalDataset,
    args: { ...usual, ...args },
  }).train();
  return readFileSync(here(`${name}/metrics.jsonl`), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

it("trains on ratings as on the pairs that they make", async () => {
  const pairs = RATED.flatMap((a) =>
    RATED.filter((b) => a.prompt === b.prompt && a.rating > b.rating).map((b) => ({
      prompt: a.prompt,
      chosen: a.response,
      rejected: b.response,
    })),
  );
  const args = { objective: "pairwise", margin: 0.3, centering: 0.1, loraDropout: 0 };
  const [made, given] = [await train("made", RATED, args, RATED), await train("given", pairs, args, pairs)];
  const figures = (lines) =>
    lines.flatMap((line) =>
      "loss" in line
        ? [line.loss, line.grad_norm]
        : [line.eval_loss, line.eval_rows, line.eval_baseline_accuracy],
    );
  expect(figures(made)).toEqual(figures(given).map((value) => expect.closeTo(value, 3)));
  expect(info.mock.calls.join()).toMatch(/10 pairs, in 2 groups.*Left out: 2 pairs with equal ratings/);
});

it("refuses ratings that make no pair", async () => {
  const alone = RATED.map((row, at) => ({ ...row, prompt: `${at}?` }));
  await expect(train("alone", alone, { objective: "pairwise" })).rejects.toThrow(
    "No training prompt has two",
  );
});

it("accounts for every pair and response", () => {
  const examples = [
    ...range(10).map((at) => single("many", `${at}`, at)),
    single("twice", "a", 1),
    single("twice", "a", 2),
    single("once", "a", 1),
  ];
  const { groups, leftOut } = pairRated(examples);
  expect(groups.map(({ members }) => members)).toEqual([
    [9, 7, 5, 3, 1],
    [8, 6, 4, 2, 0],
  ]);
  expect(leftOut).toEqual({ equal: 0, identical: 1, apart: 25, responses: 3 });
  expect(describePairing(examples)).toMatch(
    /20 pairs.*1 pair of identical.*25 pairs across groups.*3 responses/,
  );
});

const sides = (prompt) => ({ prompt, response_a: TEXTS[0], response_b: TEXTS[3] });
const VOTED = ["A A A A", "A B B B", "A A B B", "A tie tie tie", "A A B tie"].map((votes, at) => ({
  ...sides(`${at}?`),
  ...Object.fromEntries(votes.split(" ").map((vote, voter) => [`annotator${voter + 1}`, vote])),
}));

it("learns each pair's share of the votes, ties included", async () => {
  const last = (await train("soft", VOTED, { softLabels: true }, VOTED)).at(-1);
  const reward = await RewardModel.fromPretrained(here("soft"), { runtime });
  const losses = [];
  for (const [at, share] of [1, 0.25, 0.5, 0.625, 0.625].entries()) {
    const [a, b] = await reward.score(
      [TEXTS[0], TEXTS[3]].map((response) => ({ prompt: `${at}?`, response })),
    );
    const chance = 1 / (1 + Math.exp(b.score - a.score));
    losses.push(-share * Math.log(chance) - (1 - share) * Math.log(1 - chance));
  }
  expect(last.eval_loss).toBeCloseTo(losses.reduce((sum, loss) => sum + loss) / 5, 5);
  expect(last.eval_rows).toBe(3);
});

it.each([
  ["votes", 0.75],
  ["score", undefined],
])("reads columns of %s as a share of %s", async (name, share) => {
  const rows = [{ ...sides("?"), [`${name}_a`]: 1, [`${name}_b`]: 3 }];
  const dataset = await loadDataset(rows, { runtime, map: `winner=${name}_a+${name}_b,coding=highest` });
  expect(withSoftLabels(dataset).examples.map((pair) => [pair.chosen, pair.share])).toEqual([
    [TEXTS[3], share],
  ]);
});

it("holds out the same prompts with ties as without, and their ties with them", async () => {
  const rows = range(30).map((at) => ({ ...sides(`${at % 10}?`), winner: at % 3 ? "A" : "tie" }));
  const dataset = await loadDataset(rows, { runtime });
  const promptsOf = ({ examples }) => {
    const { train, validation } = splitOf({ examples }, 0.3);
    return [train, validation].map((side) => new Set(side.map((at) => examples[at].prompt[0].content)));
  };
  expect(withSoftLabels(dataset).examples).toHaveLength(30);
  expect(promptsOf(withSoftLabels(dataset))).toEqual(promptsOf(dataset));
});
