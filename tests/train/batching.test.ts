import { describe, expect, it, vi } from "vitest";
import { loadBaseModel } from "../../src/model/base-model.ts";
import { weightBytes } from "../../src/model/memory-plan.ts";
import { Scorer } from "../../src/model/scorer.ts";
import { estimateRun } from "../../src/train/estimate.ts";
import { createTrainStep } from "../../src/train/set-up.ts";
import { TrainStep } from "../../src/train/train-step.ts";
import {
  adapterOf,
  collect,
  expectAdaptersClose,
  gradientOn,
  loadCase,
  startTrainer,
  tensorsOf,
} from "../support/fixture-models.ts";
import { useGpu } from "../support/backends.ts";
import { expectClose } from "../support/kernels.ts";

const device = useGpu();

async function load(name, settings) {
  const { config, checkpoint, ...rest } = await loadCase(name, settings);
  return { ...rest, base: await loadBaseModel({ backend: device.backend, config, checkpoint }) };
}

async function gradientOf(base, run, { sequences, step = 1, recompute = false }) {
  const trainStep = new TrainStep(base, run, { tokens: 512, sequences, recompute }, { adapter: run.start });
  const gradient = await gradientOn(await trainStep.allocate(), run.train, step);
  return { gradient, loss: (await trainStep.optimiser.step(0, run.train.length)).loss };
}

describe.each(["llama", "bert"])("%s", (name) => {
  it("scores a sequence alike alone and in any batch", async () => {
    const { base, run } = await load(name);
    const scorer = await Scorer.create(base, run.start);
    const sequences = run.train.flatMap((row) => row.sequences);
    const alone = [];
    for (const sequence of sequences) alone.push(...(await scorer.score([sequence])));
    expectClose(await scorer.score(sequences), alone);
    expectClose(
      await scorer.score(Array(50).fill(sequences.toReversed()).flat()),
      Array(50).fill(alone.toReversed()).flat(),
    );
    expect(await scorer.score([])).toEqual([]);
  });

  it("gives 7 rows one gradient as 7, as 4 + 3, as 1 × 7 and when recomputing, with dropout on", async () => {
    const { base, run } = await load(name, { loraDropout: 0.3 });
    const whole = await gradientOf(base, run, { sequences: 7 });
    for (const cut of [{ sequences: 4 }, { sequences: 1 }, { sequences: 7, recompute: true }]) {
      const { gradient, loss } = await gradientOf(base, run, cut);
      expectAdaptersClose(gradient, whole.gradient, 1e-5);
      expect(loss).toBeCloseTo(whole.loss, 5);
    }
    expect((await gradientOf(base, run, { sequences: 7, step: 2 })).loss).not.toBeCloseTo(whole.loss, 4);
  });

  it("has the loss's own gradient with dropout on", async () => {
    const { base, run } = await load(name, { loraDropout: 0.3 });
    const { gradient } = await gradientOf(base, run, { sequences: 7 });
    const moved = (distance) => {
      const shift = (values, slopes) => values.map((value, at) => value + distance * slopes[at]);
      const lora = [...run.start.lora].map(([path, { a, b }]) => [
        path,
        { a: shift(a, gradient.lora.get(path).a), b: shift(b, gradient.lora.get(path).b) },
      ]);
      return gradientOf(base, { ...run, start: { ...run.start, lora: new Map(lora) } }, { sequences: 7 });
    };
    const slope = [...gradient.lora.values()]
      .flatMap(({ a, b }) => [...a, ...b])
      .reduce((sum, value) => sum + value * value, 0);
    const distance = 0.005 / slope;
    const rise = (await moved(distance)).loss - (await moved(-distance)).loss;
    expect(rise / (2 * distance * slope)).toBeCloseTo(1, 2);
  });
});

it("falls back to a smaller plan, with the same result, when the device runs out of memory", async () => {
  const { base, run, expected } = await load("llama");
  const { device: handle } = base.backend;
  const pop = handle.popErrorScope.bind(handle);
  vi.spyOn(handle, "popErrorScope").mockImplementationOnce(() =>
    pop().then(() => ({ message: "out of memory" })),
  );
  const step = await createTrainStep(base, run);
  expect(step.memory.recompute).toBe(true);
  await gradientOn(step, run.train);
  expectClose([(await step.optimiser.step(0)).gradientNorm], expected.gradNorms.slice(0, 1), 2e-5);
});

describe("a step", () => {
  it("reads back once, and creates nothing", async () => {
    const { backend } = device;
    const { base, run } = await load("qwen2");
    const before = backend.allocatedBytes;
    const trainer = await startTrainer(base, run);
    const planned = estimateRun(run, backend).bytes - weightBytes(base.config);
    expect(backend.allocatedBytes - before).toBe(planned);

    const creators = ["createBuffer", "createComputePipelineAsync"].map((method) =>
      vi.spyOn(backend.device, method),
    );
    const { readbacks } = backend.queue.counts;
    await collect(trainer.run());
    expect(backend.queue.counts.readbacks - readbacks).toBe(run.totalSteps);
    for (const creator of creators) expect(creator).not.toHaveBeenCalled();
  });

  it("gives the same bits for the same seed, also when it was stopped part way and taken up again", async () => {
    const { base, run } = await load("llama", { loraDropout: 0.1, tokenBudget: 50 });
    const [steady, stopped] = [await startTrainer(base, run), await startTrainer(base, run)];
    await collect(steady.run());
    let checks = 0;
    const stop = new Error("Stopped between two micro-batches.");
    const signal = {
      throwIfAborted() {
        if (++checks === 2) throw stop;
      },
    };
    await expect(collect(stopped.run({ signal }))).rejects.toBe(stop);
    expect(stopped.step).toBe(0);
    await collect(stopped.run());
    expect(tensorsOf(await adapterOf(stopped))).toEqual(tensorsOf(await adapterOf(steady)));
  });

  it("is reported, and changes nothing, when its gradient is not finite", async () => {
    const { base, run } = await load("llama", { warmupSteps: 0 });
    const trainer = await startTrainer(base, {
      ...run,
      train: run.train.map((row) => ({ ...row, target: 3e38 })),
    });
    expect((await collect(trainer.run())).map((line) => line.skipped)).toEqual([true, true, true, true]);
    expect(tensorsOf(await adapterOf(trainer))).toEqual(tensorsOf(run.start));
  });
});
