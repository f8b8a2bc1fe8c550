import { describe, expect, it, vi } from "vitest";
import { seededRandom } from "../../src/core/random.ts";
import { loadBaseModel } from "../../src/model/base-model.ts";
import { Scorer } from "../../src/model/scorer.ts";
import { loadCase } from "../support/fixture-models.ts";
import { onEachBackend, useCpu } from "../support/backends.ts";
import { expectClose } from "../support/kernels.ts";

const device = useCpu();

async function load(name, { backend } = device) {
  const { config, checkpoint, run } = await loadCase(name);
  const base = await loadBaseModel({
    backend,
    config,
    checkpoint,
  });
  const random = seededRandom(7);
  const tokens = (count) => Array.from({ length: count }, () => Math.floor(random() * config.vocab));
  return { base, scorer: await Scorer.create(base, run.start), tokens, random };
}

const sequencesOf = (...texts) => texts.map((ids) => ({ ids: Uint32Array.from(ids) }));

describe("rescoring a text that is being typed", () => {
  onEachBackend((each, backendName) => {
    it("gives the model's own scores through random edits", async () => {
      const { scorer, tokens, random } = await load(
        { cpu: "gemma3", webgpu: "llama" }[backendName] ?? "qwen3",
        each,
      );
      let text = tokens(30);
      const [got, want] = [[], []];
      for (const added of [1, 0, 3, 20, 1, 300, 2, 0, 9, 1]) {
        text = text.toSpliced(
          Math.floor(random() * text.length) + 1,
          Math.floor(random() * 3),
          ...tokens(added),
        );
        const sequences = sequencesOf(text, text.slice(0, 5), text);
        got.push(...(await scorer.rescore(sequences)));
        want.push(...(await scorer.score(sequences)));
      }
      expectClose(got, want, 2e-5);
    });
  });

  it("computes only the new tokens, and survives being stopped", async () => {
    const { base, scorer, tokens } = await load("llama");
    const prompt = tokens(200);
    const original = base.backend.run;
    const run = vi.spyOn(base.backend, "run");
    const costs = [];
    run.mockImplementation(function (work, signal) {
      const ops = [...work];
      costs.push(ops.reduce((sum, { op, input }) => sum + (op === "matmul" ? input.rows : 0), 0));
      return original.call(this, ops, signal);
    });
    await scorer.rescore(sequencesOf([...prompt, 1, 2]));
    await scorer.rescore(sequencesOf([...prompt, 1, 3, 2]));
    expect(costs[1]).toBeLessThan(costs[0] / 20);

    run.mockImplementationOnce(async function (work) {
      await original.call(this, [...work].slice(0, 6));
      throw new Error("Stopped.");
    });
    await expect(scorer.rescore(sequencesOf([...prompt, 4, 4, 4]))).rejects.toThrow("Stopped.");
    run.mockRestore();
    const last = sequencesOf([...prompt, 1, 3, 2, 5]);
    expectClose(await scorer.rescore(last), await scorer.score(last), 2e-5);
  });
});
