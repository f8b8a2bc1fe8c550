import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openFile } from "../../src/platform/node/folder-store.ts";
import { readAdapter } from "../../src/hub/adapter-reader.ts";
import { folderSource } from "../../src/hub/sources.ts";
import { checkModelFits, loadBaseModel } from "../../src/model/base-model.ts";
import { Generator } from "../../src/model/generator.ts";
import { scoreSequences } from "../../src/model/scorer.ts";
import { createTrainStep } from "../../src/train/set-up.ts";
import {
  collect,
  expectAdaptersClose,
  gradientOn,
  loadCase,
  startTrainer,
} from "../support/fixture-models.ts";
import { useCpu } from "../support/backends.ts";
import { expectClose } from "../support/kernels.ts";

const MODELS = join(import.meta.dirname, "../fixtures/models");
const readJson = (...path) => JSON.parse(readFileSync(join(MODELS, ...path), "utf8"));

// Shards so small that every fused weight is cut, also in the middle of a projection.
const roomy = useCpu({ memoryLimit: 2 ** 26 });
const device = useCpu({ memoryLimit: 2 ** 26, limits: { shardBytes: 2048 } });

async function load(name, quantize) {
  const { config, checkpoint, run } = await loadCase(name, { quantize, beta: 0.1 });
  const base = await loadBaseModel({ backend: device.backend, config, checkpoint, quantize });
  const folder = join(MODELS, name, quantize, "gradients");
  const gradients = await readAdapter(
    folderSource(folder, (path) => openFile(join(folder, path))),
    config,
  );
  return {
    base,
    run: { ...run, base: { name, quantize } },
    expected: { ...readJson(name, quantize, "case.json"), gradients },
  };
}

describe("a quantised base", () => {
  it.each([
    ["llama", "nf4"],
    ["qwen2", "int8"],
    ["bert", "nf4"],
    ["qwen2-sft", "nf4"],
    ["qwen3-dpo", "int8"],
  ])("trains %s in %s as PyTorch does on the dequantised weights", async (name, quantize) => {
    const { backend } = device;
    const { base, run, expected } = await load(name, quantize);
    expect(base.weights.layers[0].up.weight.shards.length).toBeGreaterThan(name === "bert" ? 0 : 1);

    const step = await createTrainStep(base, run);
    const sequences = run.train.flatMap((row) => row.sequences);
    expectClose(await scoreSequences(step.network, sequences), expected.scores, 1e-5, "scores");
    const leadOf = (row) => 0.1 * (expected.scores[2 * row] - expected.scores[2 * row + 1]);
    const withReference = run.train.map((row, index) => ({ ...row, target: leadOf(index) }));
    const gradients = await gradientOn(step, run.settings.objective === "dpo" ? withReference : run.train);
    expectAdaptersClose(gradients, expected.gradients, 2e-5);
    step.dispose();

    const trainer = await startTrainer(base, run);
    const lines = await collect(trainer.run());
    const column = (key) => lines.map((line) => line[key]);
    expectClose(column("loss"), expected.losses, 1e-5, "losses");
    expectClose(column("grad_norm"), expected.gradNorms, 2e-5, "norms");
    trainer.release();
    base.dispose();
    expect(backend.allocatedBytes).toBe(0);
  });

  it("decodes greedily as transformers does", async () => {
    const { base, run, expected } = await load("qwen2-sft", "nf4");
    const generator = await Generator.create(base, run.start);
    const results = expected.greedy.map(() => []);
    const branches = readJson("qwen2", "greedy.json").prompts.map((prompt, index) => ({
      prompt: Uint32Array.from(prompt),
      seed: 0,
      accept: (token) => results[index].push(token) > 0,
    }));
    await generator.generate(branches, { temperature: 0, topP: 1, topK: 0, maxNewTokens: 19 });
    expect(results).toEqual(expected.greedy);
    generator.dispose();
    base.dispose();
  });

  it("is advised where it would make a model fit", async () => {
    const { config } = await loadCase("qwen2");
    const wide = { ...config, hidden: 1024, intermediate: 8192 };
    const check = (model, quantize) => () => checkModelFits(roomy.backend, model, quantize);
    expect(check(wide)).toThrow(/Quantise its weights \(2\d MiB in nf4\)/);
    expect(check(wide, "nf4")).not.toThrow();
    expect(check({ ...wide, layers: 8 }, "int8")).toThrow(
      /this model in int8 needs .* Choose a smaller model/,
    );
  });
});
