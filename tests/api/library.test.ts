// The public API, as a program uses it. scripts/checks/package.py runs the README's example on the installed package.
import { existsSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import * as merit from "../../src/node.ts";
import { scratch } from "../cli/support.ts";
import { testRuntime } from "../support/backends.ts";

const { loadDataset, Policy, RewardModel, RewardTrainer } = merit;
const { here } = scratch();
const warn = vi.fn();
const runtime = testRuntime({ logger: { info() {}, warn } });
const PROMPT = "The lamp costs 40. Would you take 20?";
const ROWS = [10, 20, 30, 40].map((price) => ({
  prompt: `${price}?`,
  chosen: "Thank you.",
  rejected: "No.",
}));
const SHORT = { maxSteps: 2, batchSize: 2, valFraction: 0, warmupSteps: 0 };
const inputsFor = (name, args = {}) => ({
  runtime,
  model: "starter",
  trainDataset: ROWS,
  args: { outputDir: here(name), ...SHORT, ...args },
});
let result, reward;

beforeAll(async () => {
  const trainDataset = await loadDataset(ROWS, { runtime });
  result = await new RewardTrainer({ ...inputsFor("reward", { maxSteps: 6 }), trainDataset }).train();
  reward = await RewardModel.fromPretrained(here("reward"), { runtime });
});
afterAll(() => runtime.dispose());

it("exports these names, which later releases must keep", () => {
  expect(Object.keys(merit).sort().join(" ")).toBe(
    "AmbiguousDataError AutoTrainer DPOTrainer DamagedFileError DataError DeviceFailure GRPOTrainer MeritError " +
      "NewerFormatError NotFoundError PPOTrainer Policy RewardModel RewardTrainer SFTTrainer SavingError " +
      "SettingsError TemplateError TooBigError bestOfN createRuntime evaluate loadDataset",
  );
});

describe("a trained reward model", () => {
  it("prefers what was chosen, and reads a text as one user message", async () => {
    expect(result).toMatchObject({ step: 6, totalSteps: 6, finished: true, metrics: { length: 6 } });
    const [chosen, rejected, same] = await reward.score([
      { prompt: "10?", response: "Thank you." },
      { prompt: "10?", response: "No." },
      { prompt: [{ role: "user", content: "10?" }], response: "No." },
    ]);
    expect(chosen.score).toBeGreaterThan(rejected.score);
    expect(same).toEqual(rejected);
  });

  it("is evaluated, as a plain function is", async () => {
    const dataset = await loadDataset(ROWS, { runtime });
    const accuracyOf = async (scorer) =>
      (await merit.evaluate(scorer, dataset, { probes: 0 })).evaluation.metrics.find(
        ({ id }) => id === "accuracy",
      ).model.value;
    expect(await accuracyOf(reward)).toBe(1);
    expect(await accuracyOf(({ response }) => -response.length)).toBe(0);
  });

  it("ranks a policy's responses on the same copy of the base", async () => {
    const bytes = runtime.backend.allocatedBytes;
    const policy = await Policy.fromPretrained("starter", { runtime });
    expect(runtime.backend.allocatedBytes).toBe(bytes);
    const judge = ({ response }) => response.length;
    const { candidates } = await merit.bestOfN(PROMPT, { policy, reward, judge, n: 3, maxNewTokens: 8 });
    const scores = await reward.score(candidates.map(({ text }) => ({ prompt: PROMPT, response: text })));
    expect(candidates.map(({ score }) => score)).toEqual(
      scores
        .map(({ score }) => score)
        .sort((a, b) => b - a)
        .map((score) => expect.closeTo(score, 5)),
    );
    expect(candidates.map(({ judgeScore }) => judgeScore)).toEqual(candidates.map(({ text }) => text.length));
  });

  it("teaches a policy the same from inside a function as by itself", async () => {
    const inside = async (exchange) => (await reward.score([exchange]))[0].score;
    const rewards = [];
    for (const [name, given] of Object.entries({ reward, inside })) {
      const inputs = inputsFor(`grpo-${name}`, { groupSize: 2, maxNewTokens: 4 });
      const { metrics } = await new merit.GRPOTrainer({ ...inputs, reward: given }).train();
      rewards.push(metrics.map((line) => line.reward));
    }
    expect(rewards[0]).toHaveLength(2);
    expect(rewards[1]).toEqual(rewards[0].map((value) => expect.closeTo(value, 4)));
  });
});

it("saves a stopped run, which then ends as an unbroken one", async () => {
  const stop = new AbortController();
  const onMetrics = ({ step }) => step === 3 && stop.abort(new Error("Enough."));
  const inputs = inputsFor("stopped", { maxSteps: 6, resume: true });
  await expect(new RewardTrainer(inputs).train({ signal: stop.signal, onMetrics })).rejects.toThrow(
    "Enough.",
  );
  expect(existsSync(here("stopped/adapter_model.safetensors"))).toBe(true);
  const losses = ({ metrics }) => metrics.map(({ loss }) => loss);
  expect(losses(await new RewardTrainer(inputs).train())).toEqual(losses(result));
  expect(runtime.pinned.size).toBe(0);
});

it("warns of rows that it sets aside", async () => {
  const { setAside } = await loadDataset([...ROWS, { prompt: "50?", chosen: "Yes." }], { runtime });
  expect(setAside).toHaveLength(1);
  expect(warn).toHaveBeenLastCalledWith(expect.stringContaining("1 set aside"));
});

it.each([
  [
    "SettingsError",
    /no argument learning_rate/,
    () => new RewardTrainer(inputsFor("x", { learning_rate: 1 })),
  ],
  ["SettingsError", /^loraR: /, () => new RewardTrainer(inputsFor("x", { loraR: 0 }))],
  ["SettingsError", /objective is sft/, () => new merit.SFTTrainer(inputsFor("x", { objective: "dpo" }))],
  ["SettingsError", /needs a reward model/, () => new merit.PPOTrainer(inputsFor("x")).train()],
  ["NotFoundError", /no file absent.jsonl/, () => loadDataset("absent.jsonl", { runtime })],
  ["NotFoundError", /no folder .\/absent/, () => RewardModel.fromPretrained("./absent", { runtime })],
  ["DataError", /is empty/, () => loadDataset(new File([], "a.csv"), { runtime })],
  [
    "AmbiguousDataError",
    /--map/,
    () => loadDataset([{ a: "Some text.", b: "More text.", c: "A third." }], { runtime }),
  ],
  ["MeritError", /no trained score head/, () => RewardModel.fromPretrained("starter", { runtime })],
  [
    "DataError",
    /scored or compared/,
    () =>
      new RewardTrainer({ ...inputsFor("x"), trainDataset: [{ prompt: "Hi", response: "Hello." }] }).train(),
  ],
])("throws a %s that says %s, and writes nothing", async (type, message, action) => {
  const error = await Promise.resolve()
    .then(action)
    .catch((caught) => caught);
  expect(error).toBeInstanceOf(merit[type]);
  expect(error).toMatchObject({ name: type, message: expect.stringMatching(message) });
  expect(existsSync(here("x"))).toBe(false);
});
