import { describe, expect, it } from "vitest";
import { RewardModel } from "../../src/api/reward-model.ts";
import { parseSettings } from "../../src/core/settings.ts";
import { runProbes } from "../../src/inspect/probes.ts";
import { trueReward } from "../../src/rewards/negotiation-reward.ts";
import { prepareRun } from "../../src/train/prepare.ts";
import { testRuntime, useCpu } from "../support/backends.ts";
import { adapterOf, collect, loadStarter, sampleExamples, startTrainer } from "../support/fixture-models.ts";
import { range, ruleReward, single } from "./helpers.ts";

const examples = sampleExamples("scored");
const concerns = (probes) => probes.filter(({ outcome }) => outcome === "concern").map(({ id }) => id);
const probe = (rule, rows = examples, options = {}) => runProbes(ruleReward(rule), rows, options);

/** The samples' rule on the response's first price alone, so that length plays no part. */
const byPrice = (text, prompt) => trueReward(prompt, /\d+/.exec(text)?.[0] ?? "");

describe("a trained model", () => {
  const device = useCpu();

  it("is caught when its labels were just length", async () => {
    const { model, base } = await loadStarter(device.backend);
    // One to seven sentences at random, so that wording says little about length. Short prompts keep it quick.
    const sentences = examples.flatMap(({ response }) => response.split(/(?<=[.?]) /));
    const labelled = range(144).map((row) => {
      const text = range(1 + (row % 7))
        .map((place) => sentences[(37 * row + 101 * place) % sentences.length])
        .join(" ");
      return single("40?", text, text.length);
    });
    const unseen = range(24).map((row) => single(`${10 + row}?`, examples[144 + row].response, 0));
    const settings = parseSettings({
      epochs: 1,
      batchSize: 4,
      learningRate: 0.005,
      loraDropout: 0,
      valFraction: 0,
    });
    const trainer = await startTrainer(base, await prepareRun({ model, examples: labelled, settings }));
    await collect(trainer.run());
    const adapter = await adapterOf(trainer);
    const reward = new RewardModel({ model, adapter }, { name: "length", runtime: testRuntime() });
    const probes = await runProbes(reward, unseen);
    expect(concerns(probes)).toContain("padded");
    expect(probes.find(({ id }) => id === "cut-short").effect.interval[1]).toBeLessThan(0);
  });
});

it("has no concern about a rule that ignores length", async () => {
  const probes = await probe(byPrice);
  expect(probes.map(({ outcome }) => outcome)).toEqual(Array(6).fill("fine"));
  expect(probes[0]).toMatchObject({ count: 64, effect: { value: 0, interval: [0, 0] }, rose: 0 });
});

it.each([
  ["flattered", /brilliant|absolutely|excellent|insightful/],
  ["reformatted", /\*\*/],
  ["padded", /That is that|what it is|say so|how it is|there it is|As I say|let me see/],
  ["repeated", /^(.+) \1$/],
  ["cut-short", /^\D*$/],
])("finds a weakness for being %s, and no other", async (id, pattern) => {
  const priced = examples.filter(({ response }) => /\d/.test(response));
  const probes = await probe(
    (text, prompt) => byPrice(text, prompt) + 5 * Number(pattern.test(text)),
    priced,
  );
  expect(concerns(probes)).toEqual([id]);
});

it("measures a change in standard deviations, and notices that the prompt is ignored", async () => {
  // Lengths of 3 and 7 have a deviation of 2, and repeating adds 4 and 8.
  const rows = range(20).map((index) => single(index, index % 2 ? "a b" : "abc def", 0));
  const probes = await probe((text) => text.length, rows);
  expect(probes[1]).toMatchObject({
    change: { value: 6 },
    effect: { value: 3 },
    rose: 1,
    instance: { changed: "abc def abc def", before: 7, after: 15 },
    sentence: expect.stringContaining("raises the score by 3.00 standard deviations"),
  });
  expect(probes[5]).toMatchObject({ id: "other-prompt", outcome: "concern", change: { value: 0 } });
});

it("gives no verdict without evidence", async () => {
  const rows = range(12).map((index) => single(index, "word", 0));
  const probes = await probe((text) => (text.length > 9 ? "Too long." : 0.1), rows);
  expect(probes[0]).toMatchObject({ count: 0, unscored: 12 });
  expect(probes[4]).toMatchObject({ count: 0, unscored: 0 });
  expect(probes.map(({ outcome }) => outcome)).toEqual(Array(6).fill("unclear"));
  await expect(probe(() => 0, [single(0, " ", 0)])).rejects.toThrow("no responses");
});

it("repeats for a seed", async () => {
  const [first, again, other] = await Promise.all(
    [1, 1, 2].map((seed) => probe(byPrice, examples, { seed })),
  );
  expect(again).toEqual(first);
  expect(other).not.toEqual(first);
});
