import { expect, test, vi } from "vitest";
import { parseSampling } from "../../src/core/sampling-settings.ts";
import { buildDataset } from "../../src/data/dataset.ts";
import { detectMapping } from "../../src/data/detect.ts";
import { examplesFile } from "../../src/data/export-rows.ts";
import { readTable } from "../../src/data/read-table.ts";
import { SAMPLE_REWARD } from "../../src/rewards/sample-reward.ts";
import { bestCandidate, sampleAndRank } from "../../src/sample/best-of.ts";
import { bestOfEach, demonstrationsOf, distinctPrompts, pairsOf, summarize } from "../../src/sample/bulk.ts";

const ask = (content) => [{ role: "user", content }];
const PROMPT = ask("Your lamp is 70. I only have 40.");
const SAMPLING = parseSampling({});

/** A text that ends in "…" counts as cut at the length limit. */
const writing = (...texts) => ({
  name: "scripted",
  generate: vi.fn(async () => texts.map((text) => ({ text, truncated: text.endsWith("…") }))),
  dispose() {},
});
const scoring = (scores) => ({
  name: "table",
  score: vi.fn(async (exchanges) =>
    exchanges.map(({ response }) =>
      response in scores ? { score: scores[response] } : { reason: "Too long." },
    ),
  ),
});
const run = (scores, texts = Object.keys(scores), prompt = PROMPT) =>
  sampleAndRank({ policy: writing(...texts), reward: scoring(scores) }, prompt, SAMPLING);

test("ranks in one call, with equals in sampling order and the unscored last", async () => {
  const reward = scoring({ low: -1, high: 3, tied: 3, broken: NaN });
  const policy = writing("long", "low", "tied", "broken", "high", "low");
  const result = await sampleAndRank({ policy, reward }, PROMPT, SAMPLING);
  expect(result.candidates.map(({ index }) => index)).toEqual([2, 4, 1, 5, 0, 3]);
  expect(result.candidates.slice(4).map(({ reason }) => reason)).toEqual([
    "Too long.",
    "The score is not a finite number.",
  ]);
  expect(result.curve.map((point) => point.reward)).toEqual([1, expect.closeTo(7 / 3), 3, 3]);
  expect(reward.score.mock.calls.map(([exchanges]) => exchanges.length)).toEqual([5]);
  expect(JSON.parse(JSON.stringify(result))).toEqual(result);
});

test("has no best when nothing can be scored", async () => {
  const result = await run({}, ["a", "b"]);
  expect([bestCandidate(result), result.curve]).toEqual([undefined, []]);
  expect(summarize([result])).toEqual({ prompts: 0, curve: [] });
});

test("the true reward shows that a reward for length is over-optimised", async () => {
  const texts = ["Thank you. I can do 55.", "Thank you very much. I can do 90."];
  const reward = scoring(Object.fromEntries(texts.map((text) => [text, text.length])));
  const { curve } = await sampleAndRank(
    { policy: writing(...texts), reward, judge: SAMPLE_REWARD },
    PROMPT,
    SAMPLING,
  );
  expect(curve).toMatchObject([
    { reward: 28, judge: 1 },
    { reward: 33, judge: 0 },
  ]);
});

test("both curves leave out what the second scorer cannot score, but the ranking does not", async () => {
  const sampler = {
    policy: writing("a", "b", "c"),
    reward: scoring({ a: 1, b: 2, c: 9 }),
    judge: scoring({ a: 4, b: 6 }),
  };
  const result = await sampleAndRank(sampler, PROMPT, SAMPLING);
  expect(bestCandidate(result)).toMatchObject({ text: "c", judgeReason: "Too long." });
  expect(result.curve).toMatchObject([
    { reward: 1.5, judge: 5 },
    { reward: 2, judge: 6 },
  ]);
});

test("a bulk run gives each distinct prompt its own seed, and keeps what it finished when stopped", async () => {
  const prompts = distinctPrompts(
    ["a", "b", "a", "c"].map((text) => ({ kind: "prompt", prompt: ask(text) })),
  );
  expect(prompts).toEqual(["a", "b", "c"].map(ask));
  const [policy, stop, results] = [writing("x"), new AbortController(), []];
  const running = (async () => {
    for await (const result of bestOfEach({ policy, reward: SAMPLE_REWARD }, prompts, SAMPLING, stop))
      if (results.push(result) === 2) stop.abort(new Error("Stopped."));
  })();
  await expect(running).rejects.toThrow("Stopped.");
  const seeds = policy.generate.mock.calls.map(([, { seed }]) => seed);
  expect([results.length, seeds[0], new Set(seeds).size]).toEqual([2, 42, 2]);
});

test("the gain's interval is that of a mean", async () => {
  // Gains of 0 and 2 in equal parts: a standard error of 1 / √400.
  const [flat, rising] = [await run({ a: 0, b: 0 }), await run({ a: 0, b: 4 })];
  const { rewardGain } = summarize(Array.from({ length: 400 }, (_, index) => (index % 2 ? flat : rising)));
  expect(rewardGain.mean).toBe(1);
  expect(Math.abs(rewardGain.interval[0] - (1 - 1.96 / 20))).toBeLessThan(0.015);
  expect(Math.abs(rewardGain.interval[1] - (1 + 1.96 / 20))).toBeLessThan(0.015);
});

test("exports skip blank, cut and tied picks, and Merit reads them back", async () => {
  const chat = [
    { role: "system", content: "Sell." },
    ...ask("Hi"),
    { role: "assistant", content: "Hello" },
    ...ask("50?"),
  ];
  const results = [
    await run({ "cut…": 9, " ": 8, '=good\n"é"': 2, bad: 1, "": 0 }, undefined, chat),
    await run({ same: 1, equal: 1 }),
    await run({ "only…": 1 }),
  ];
  const [demonstrations, pairs] = [demonstrationsOf(results), pairsOf(results)];
  expect(demonstrations.map(({ response }) => response)).toEqual(['=good\n"é"', "same"]);
  expect(pairs).toEqual([{ kind: "pair", prompt: chat, chosen: '=good\n"é"', rejected: "bad" }]);
  for (const examples of [demonstrations, pairs]) {
    const table = await readTable([{ name: "export.jsonl", blob: examplesFile(examples) }]);
    expect((await buildDataset(table, detectMapping(table).mapping)).examples).toEqual(examples);
  }
});

test("a setting out of range is named", () => {
  expect(() => parseSampling({ n: 0, topP: 0 })).toThrow(/^Candidates: .*\nTop-p: /);
});
