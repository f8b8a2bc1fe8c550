import { describe, expect, it } from "vitest";
import { parseSettings } from "../../src/core/settings.ts";
import { prepareRun } from "../../src/train/prepare.ts";
import { user } from "../data/helpers.ts";
import {
  adapterOf,
  collect,
  loadStarter,
  sampleExamples,
  startTrainer,
  tensorsOf,
} from "../support/fixture-models.ts";
import { useCpu } from "../support/backends.ts";

const device = useCpu();
const PROMPTS = ["Take 20?", "Take 30 for the lamp?", "No."].map((text) => ({
  kind: "prompt",
  prompt: [user(text)],
}));
const SMALL = { valFraction: 0, batchSize: 2, groupSize: 3, maxNewTokens: 5, maxSteps: 2, warmupSteps: 0 };

const scorer = (scoreOf) => ({
  name: "The rule",
  score: async (exchanges) => exchanges.map(({ response }, index) => scoreOf(response, index)),
});
const byLength = scorer((response) => ({ score: response.length }));

async function prepare(settings, more = {}) {
  const { model } = await loadStarter();
  return prepareRun({
    model,
    examples: PROMPTS,
    settings: parseSettings({ ...SMALL, ...settings }),
    ...more,
  });
}

let starter;
async function start(settings, options = { reward: byLength }, more = {}) {
  starter ??= await loadStarter(device.backend);
  return startTrainer(starter.base, await prepare(settings, more), options);
}

describe("preparing GRPO and PPO", () => {
  it("takes each prompt of any kind of rows once, ready to be continued", async () => {
    const [first, second] = sampleExamples("pairs");
    const run = await prepare(
      { objective: "grpo" },
      { examples: [first, { ...first, chosen: "Fine." }, second] },
    );
    expect(run.train.map(({ example }) => example)).toEqual([first, second]);
    expect(run.rollout.tokenizer.decode(run.train[0].sequences[0].ids)).toMatch(/<\|assistant\|>$/);
    expect(run.settings).toMatchObject({ loraDropout: 0, beta: 0.04, passes: 1 });
  });

  it.each([
    [{ objective: "grpo", groupSize: 1 }, "at least 2 samples"],
    [{ objective: "ppo", topLayers: 0 }, "no score head"],
    [{ objective: "ppo", maxNewTokens: 1024 }, "1024 new tokens leave no room"],
  ])("refuses %o", async (settings, message) => {
    await expect(prepare(settings)).rejects.toThrow(message);
  });
});

describe.each(["grpo", "ppo"])("%s", (objective) => {
  it("reports what it sampled, starts at its reference, and allocates nothing as it goes", async () => {
    const seen = [];
    const judge = scorer((response, index) =>
      index === 0 ? { reason: "Too long." } : { score: -response.length },
    );
    const options = { reward: byLength, judge, onSamples: (samples) => seen.push(samples) };
    const trainer = await start({ objective }, options, { validation: PROMPTS.slice(0, 2) });
    const bytes = device.backend.allocatedBytes;
    const lines = await collect(trainer.run());
    const [first, second] = lines.filter((line) => "loss" in line);
    const lengths = seen[0].map(({ response }) => response.length);

    expect(seen.map((samples) => samples.length)).toEqual([6, 3]);
    expect(first.reward).toBeCloseTo(lengths.reduce((sum, length) => sum + length) / 6);
    expect(first.judge).toBeCloseTo(-lengths.slice(1).reduce((sum, length) => sum + length) / 5);
    expect(first.kl).toBe(0);
    expect(second.kl).toBeGreaterThan(0);
    expect(lines[0]).toMatchObject({ step: 0, eval_rows: 2 });
    expect(
      Object.values(first)
        .concat(Object.values(lines.at(-1)))
        .every(Number.isFinite),
    ).toBe(true);
    expect(device.backend.allocatedBytes).toBe(bytes);
    expect((await adapterOf(trainer)).head).toBeUndefined();
    trainer.release();
  });

  it("ends with the same bits after a stopped step and a fresh start from its state", async () => {
    const whole = await start({ objective });
    await collect(whole.run());

    const stop = new AbortController();
    const stopped = await start(
      { objective },
      { reward: byLength, onSamples: (_, step) => step === 2 && stop.abort() },
    );
    await expect(collect(stopped.run(stop))).rejects.toThrow("abort");
    const resumed = await start({ objective }, { reward: byLength, resume: await stopped.state() });
    expect(resumed.step).toBe(1);
    await collect(resumed.run());
    expect(tensorsOf(await adapterOf(resumed))).toEqual(tensorsOf(await adapterOf(whole)));
    for (const trainer of [whole, stopped, resumed]) trainer.release();
  });
});

describe("rewards that tell nothing", () => {
  it("leave a GRPO policy as it was, with no NaN", async () => {
    const trainer = await start(
      { objective: "grpo", maxSteps: 1 },
      { reward: scorer(() => ({ score: 0.1 })) },
    );
    const [line] = await collect(trainer.run());
    expect(line.loss).toBeCloseTo(0, 9);
    expect(line.grad_norm).toBeLessThan(1e-9);
    expect(line.skipped).toBeUndefined();
  });

  it("count as the step's lowest", async () => {
    let samples;
    const reward = scorer((_, index) => [{ reason: "Too long." }, { score: NaN }][index] ?? { score: index });
    const trainer = await start(
      { objective: "grpo", maxSteps: 1 },
      { reward, onSamples: (all) => (samples = all) },
    );
    expect((await collect(trainer.run()))[0].unscored).toBe(2);
    expect(samples.map((sample) => sample.reward)).toEqual([2, 2, 2, 3, 4, 5]);
  });

  it("stop the run if there are no others, or no reward model", async () => {
    const trainer = await start({ objective: "ppo" }, { reward: scorer(() => ({ reason: "Too long." })) });
    await expect(collect(trainer.run())).rejects.toThrow(
      "The rule could not score any of 6 sampled responses. Too long.",
    );
    await expect(start({ objective: "ppo" }, {})).rejects.toThrow("PPO needs a reward model");
  });
});
