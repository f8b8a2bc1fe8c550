import { describe, expect, it } from "vitest";
import { readFloats } from "../../src/hub/checkpoint.ts";
import { checkModelFits, loadBaseModel } from "../../src/model/base-model.ts";
import { weightBytes } from "../../src/model/memory-plan.ts";
import { Scorer } from "../../src/model/scorer.ts";
import { adapterOf, collect, loadCase, startTrainer, storedFloats } from "../support/fixture-models.ts";
import { useCpu } from "../support/backends.ts";
import { expectClose } from "../support/kernels.ts";

const device = useCpu({ memoryLimit: 2 ** 26 });

async function loadChanged(name, change) {
  const fixture = await loadCase(name);
  const checkpoint = new Map(fixture.checkpoint);
  await change(checkpoint, fixture);
  const base = await loadBaseModel({ backend: device.backend, config: fixture.config, checkpoint });
  return { ...fixture, base, sequences: fixture.run.train.flatMap((row) => row.sequences) };
}

describe("loading a checkpoint", () => {
  it("names a missing or misshapen tensor before it takes any memory", async () => {
    const name = "layers.1.mlp.up_proj.weight";
    await expect(loadChanged("llama", (tensors) => tensors.delete(name))).rejects.toThrow(
      `lacks the tensor ${name}`,
    );
    await expect(
      loadChanged("llama", (tensors) => tensors.set(name, { ...tensors.get(name), shape: [3, 5] })),
    ).rejects.toThrow("has the shape [3, 5]");
    expect(device.backend.allocatedBytes).toBe(0);
  });

  it("takes the memory that was foretold, and refuses a model that cannot fit", async () => {
    const { base, config } = await loadChanged("qwen2", () => {});
    expect(device.backend.allocatedBytes).toBe(weightBytes(config));
    base.dispose();
    expect(() => checkModelFits(device.backend, { ...config, vocab: 1e6 })).toThrow(
      /Too big for this device .* needs \d+ MiB of memory, and 64 MiB/,
    );
  });

  it("fuses projections that are stored in different widths", async () => {
    const name = "layers.0.self_attn.k_proj.weight";
    const { base, run, sequences, expected } = await loadChanged("llama", async (tensors) =>
      tensors.set(name, storedFloats(await readFloats(tensors.get(name)), tensors.get(name).shape)),
    );
    expectClose(await (await Scorer.create(base, run.start)).score(sequences), expected.scores, 1e-5);
  });
});

describe("score heads", () => {
  it("refuses to score without one", async () => {
    const { base, run } = await loadChanged("llama", () => {});
    await expect(Scorer.create(base, undefined)).rejects.toThrow("no trained score head");
    await expect(Scorer.create(base, { ...run.start, head: undefined })).rejects.toThrow(
      "not a reward model",
    );
  });

  it("keeps a checkpoint's own, in scoring and as a run's start", async () => {
    const { base, run, sequences, expected } = await loadChanged("llama", (tensors, { run, config }) =>
      tensors.set("score.weight", storedFloats(run.start.head.weight.slice(), [1, config.hidden])),
    );
    expectClose(
      await (await Scorer.create(base, { ...run.start, head: undefined })).score(sequences),
      expected.scores,
      1e-5,
    );
    const trainer = await startTrainer(base, {
      ...run,
      start: undefined,
      settings: { ...run.settings, targetModules: ["q_proj"] },
    });
    expectClose((await adapterOf(trainer)).head.weight, run.start.head.weight);
  });

  it("gives an encoder without a pooler one that its adapter carries", async () => {
    const { base, run, sequences } = await loadChanged("bert-pairs", (tensors) =>
      tensors.delete("pooler.dense.weight"),
    );
    await expect(Scorer.create(base, run.start)).rejects.toThrow("pooler");
    const trainer = await startTrainer(base, run);
    const lines = await collect(trainer.run());
    expect(lines.at(-1).loss).toBeLessThan(lines[0].loss);
    const scores = await (await Scorer.create(base, await adapterOf(trainer))).score(sequences);
    expect(new Set(scores).size).toBeGreaterThan(10);
  });
});
