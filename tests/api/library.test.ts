// The public API, as a program uses it. scripts/checks/package.py runs the README's example on the installed package.
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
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
    "AmbiguousDataError AutoTrainer DPOTrainer DamagedFileError DataError DeviceFailure GRPOTrainer Judge MeritError " +
      "NewerFormatError NotFoundError PPOTrainer Policy RewardError RewardModel RewardTrainer SFTTrainer SavingError " +
      "SettingsError TemplateError TooBigError bestOfN composeRewards createRuntime evaluate loadDataset",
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

describe("an error in the program's own code", () => {
  const mine = new Error("Mine.");
  const stepOf = async (Trainer, inputs) =>
    (await new Trainer({ ...inputs, args: { ...inputs.args, resume: true, stopAfter: 0 } }).train()).step;

  it("loses no step if a callback throws it", async () => {
    const inputs = inputsFor("callback", { maxSteps: 6 });
    const onMetrics = ({ step }) => {
      if (step === 3) throw mine;
    };
    await expect(new RewardTrainer(inputs).train({ onMetrics })).rejects.toBe(mine);
    expect(await stepOf(RewardTrainer, inputs)).toBe(3);
  });

  it("loses no step if a reward throws it, and the run is resumed with no other reward", async () => {
    let calls = 0;
    // It has the name of the sample data's reward.
    const sample = () => {
      if (++calls > 4) throw mine;
      return calls;
    };
    const inputs = inputsFor("throwing", { groupSize: 2, maxNewTokens: 2 });
    await expect(
      new merit.GRPOTrainer({ ...inputs, reward: [{ reward: sample, retries: 0 }] }).train(),
    ).rejects.toMatchObject({
      message: "The reward sample failed: Mine.",
      cause: mine,
    });
    expect(await stepOf(merit.GRPOTrainer, { ...inputs, reward: sample })).toBe(1);
    await expect(stepOf(merit.GRPOTrainer, inputs)).rejects.toThrow("is not stored with it");
  });
});

it("lets only one of two trainers write to a folder", async () => {
  const train = () => new RewardTrainer(inputsFor("contested")).train();
  const outcomes = await Promise.allSettled([train(), train()]);
  expect(outcomes.map(({ value, reason }) => value?.step ?? reason.message).sort()).toEqual([
    2,
    expect.stringContaining("is writing to"),
  ]);
});

it("resumes with the same template variables in another order", async () => {
  const train = (args) => new RewardTrainer(inputsFor("variables", { stopAfter: 0, ...args })).train();
  await train({ templateVars: { a: 1, b: { c: [2], d: 3 } } });
  await train({ resume: true, templateVars: { b: { d: 3, c: [2] }, a: 1 } });
  await expect(train({ resume: true, templateVars: { a: 1, b: { c: [2] } } })).rejects.toThrow(
    "cannot change --template-vars",
  );
});

it("reads a model again once its folder holds other weights", async () => {
  cpSync("public/starter", here("base"), { recursive: true });
  const score = async () => {
    const model = await RewardModel.fromPretrained(here("reward"), { runtime, model: here("base") });
    return (await model.score([{ prompt: "10?", response: "No." }]))[0].score;
  };
  expect(await score()).not.toBe(0);
  const bytes = readFileSync(here("base/model.safetensors"));
  writeFileSync(here("base/model.safetensors"), bytes.fill(0, 8 + bytes.readUInt32LE(0)));
  expect(await score()).toBe(0);
});

it("touches a reward on another runtime only in that runtime's turns", async () => {
  const other = testRuntime();
  const foreign = await RewardModel.fromPretrained(here("reward"), { runtime: other });
  const [used, endTurn] = [vi.spyOn(other, "scorerOf"), await other.takeTurn()];
  const waited = vi.spyOn(other, "takeTurn");
  const inputs = inputsFor("foreign", { maxSteps: 1, groupSize: 2, maxNewTokens: 2 });
  const training = new merit.GRPOTrainer({ ...inputs, reward: foreign }).train();
  await vi.waitFor(() => expect(waited).toHaveBeenCalled(), 20_000);
  expect(used).not.toHaveBeenCalled();
  endTurn();
  expect(await training).toMatchObject({ finished: true });
  other.dispose();
});

it("stops a call that is waiting for the device, and serves the next", async () => {
  const exchanges = [{ prompt: "10?", response: "No." }];
  const endTurn = await runtime.takeTurn();
  await expect(reward.score(exchanges, { signal: AbortSignal.timeout(20) })).rejects.toThrow("timeout");
  endTurn();
  expect(await reward.score(exchanges)).toMatchObject([{ score: expect.any(Number) }]);
});

it("records the shorter response as the baseline where that wins", async () => {
  const trainDataset = ROWS.map((row) => ({ ...row, chosen: row.rejected, rejected: row.chosen }));
  const { metrics } = await new RewardTrainer({
    ...inputsFor("terse", { valFraction: 0.5 }),
    trainDataset,
  }).train();
  expect(metrics.at(-1)).toMatchObject({ eval_baseline_accuracy: 1, eval_baseline_longer: 0 });
});

it("warns of rows that it sets aside", async () => {
  const { setAside } = await loadDataset([...ROWS, { prompt: "50?", chosen: "Yes." }], { runtime });
  expect(setAside).toHaveLength(1);
  expect(warn).toHaveBeenLastCalledWith(expect.stringContaining("1 set aside"));
});

it.each([
  [
    "SettingsError",
    /no setting named learning_rate/,
    () => new RewardTrainer(inputsFor("x", { learning_rate: 1 })),
  ],
  ["SettingsError", /^loraR: /, () => new RewardTrainer(inputsFor("x", { loraR: 0 }))],
  ["SettingsError", /objective is sft/, () => new merit.SFTTrainer(inputsFor("x", { objective: "dpo" }))],
  ["SettingsError", /needs a reward model/, () => new merit.PPOTrainer(inputsFor("x")).train()],
  ["SettingsError", /named eval_dataset/, () => new RewardTrainer({ ...inputsFor("x"), eval_dataset: ROWS })],
  ["SettingsError", /^overwrite: /, () => new RewardTrainer(inputsFor("x", { overwrite: "false" }))],
  ["SettingsError", /^args: /, () => new RewardTrainer({ model: "starter" })],
  ["SettingsError", /^device: .*\nthreads: /, () => merit.createRuntime({ device: "gpu", threads: 0 })],
  ["SettingsError", /^name: Must be text/, () => Policy.fromPretrained()],
  ["SettingsError", /^url: /, () => Policy.fromServer({ baseURL: "http://localhost:8000" })],
  ["SettingsError", /^quantize: /, () => RewardModel.fromPretrained("starter", { quantize: "int4" })],
  ["SettingsError", /named device/, () => RewardModel.fromPretrained("starter", { device: "cpu" })],
  ["SettingsError", /^heldOut: .*\ndataset: /, () => merit.evaluate(reward, ROWS, { heldOut: 5 })],
  ["SettingsError", /^policy: .*\nreward: /, () => merit.bestOfN(PROMPT, { policy: "starter" })],
  ["SettingsError", /named mapping/, () => loadDataset(ROWS, { mapping: "prompt=a" })],
  ["DataError", /a URL as text/, () => loadDataset(new URL("file:///a.csv"))],
  ["DataError", /Give a list/, () => reward.score({ prompt: "a", response: "b" })],
  ["DataError", /Give a list/, () => reward.score([{ prompt: "a", completion: "b" }])],
  ["DataError", /A prompt must be/, () => reward.score([{ prompt: { content: "a" }, response: "b" }])],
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

it("calls rows without labels responses where they are only to be scored", async () => {
  const info = vi.fn();
  const options = { runtime: testRuntime({ logger: { info, warn } }), labelsOptional: true };
  await loadDataset([{ prompt: PROMPT, response: "No." }], options);
  expect(info).toHaveBeenCalledWith(expect.stringMatching(/^Responses: .*^1 response, 0 set aside/ms));
});
