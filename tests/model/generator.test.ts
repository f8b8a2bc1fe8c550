import { readFileSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { Arena } from "../../src/ops/arena.ts";
import { loadBaseModel } from "../../src/model/base-model.ts";
import { generationBytes } from "../../src/model/generation-plan.ts";
import { Generator } from "../../src/model/generator.ts";
import { Parameters } from "../../src/model/parameters.ts";
import { loadCase, storedFloats } from "../support/fixture-models.ts";
import { onEachBackend, useCpu } from "../support/backends.ts";

const OPTIONS = { limits: { shardBytes: 4096 }, groupsPerDispatch: 7 };
const device = useCpu(OPTIONS);
const GREEDY = { temperature: 0, topP: 1, topK: 0 };

async function load(name, { backend } = device) {
  const { config, checkpoint, run } = await loadCase(name);
  const greedy = JSON.parse(
    readFileSync(new URL(`../fixtures/models/${name}/greedy.json`, import.meta.url), "utf8"),
  );
  const head = storedFloats(Float32Array.from(greedy.head.flat()), [config.vocab, config.hidden]);
  const base = await loadBaseModel({
    backend,
    config: { ...config, lmHead: "lm_head" },
    checkpoint: new Map(checkpoint).set("lm_head.weight", head),
  });
  return { base, adapter: run.start, greedy };
}

/** `lengths` ends some branches early, so that the rest are moved up in the batch. */
async function generate(generator, prompts, limits, { lengths = [], seeds = [...prompts.keys()] } = {}) {
  const results = prompts.map(() => []);
  const branches = prompts.map((prompt, index) => ({
    prompt: Uint32Array.from(prompt),
    seed: seeds[index],
    accept: (token) => results[index].push(token) < (lengths[index] ?? Infinity),
  }));
  await generator.generate(branches, limits);
  return results;
}

onEachBackend((each, backendName) => {
  const windowed = backendName === "cpu" ? ["mistral", "gemma2", "gemma3"] : [];
  it.each(["llama", "qwen2", "qwen3", ...windowed])(
    "%s decodes greedily as transformers does, with and without an adapter",
    async (name) => {
      const { base, adapter, greedy } = await load(name, each);
      const limits = { ...GREEDY, maxNewTokens: 19 };
      const [bare, adapted] = [await Generator.create(base), await Generator.create(base, adapter)];
      expect(await generate(adapted, greedy.prompts, limits)).toEqual(greedy.adapted);
      const lengths = [2, 19, 1, 8];
      expect(await generate(bare, greedy.prompts, limits, { lengths })).toEqual(
        greedy.bare.map((tokens, index) => tokens.slice(0, lengths[index])),
      );
      for (const part of [bare, adapted, base]) part.dispose();
      expect(each.backend.allocatedBytes).toBe(0);
    },
  );
}, OPTIONS);

describe("generation", () => {
  it("gives the same tokens from the cache as from the whole sequence", async () => {
    const { base, adapter, greedy } = await load("llama");
    const generator = await Generator.create(base, adapter);
    const [prompt] = greedy.prompts;
    const [cached] = await generate(generator, [prompt], { ...GREEDY, maxNewTokens: 70 });
    const prefixes = cached.map((_, length) => [...prompt, ...cached.slice(0, length)]);
    expect((await generate(generator, prefixes, { ...GREEDY, maxNewTokens: 1 })).flat()).toEqual(cached);
  });

  it("repeats a seed's tokens, whatever else is in the batch", async () => {
    const { base, greedy } = await load("llama");
    const generator = await Generator.create(base);
    const limits = { temperature: 20, topP: 0.9, topK: 20, maxNewTokens: 9 };
    const [first, second] = greedy.prompts;
    const together = await generate(generator, [second, first, first], limits, {
      seeds: [1, 2, 3],
      lengths: [3],
    });
    expect(await generate(generator, [first], limits, { seeds: [3] })).toEqual([together[2]]);
    expect(together[1]).not.toEqual(together[2]);
  });

  it("samples from live parameters, and allocates nothing within what was reserved", async () => {
    const { backend } = device;
    const { base, adapter, greedy } = await load("llama");
    const arena = new Arena();
    const parameters = new Parameters(arena, base.config, adapter, base.limits.shardBytes);
    await backend.allocate(arena, { purpose: "the test" });
    const outputWeight = await base.lmHead();
    const generator = Generator.sharing(base, outputWeight, parameters);
    const size = { promptTokens: 600, longestPrompt: 300, branches: 4, maxNewTokens: 5 };
    const before = backend.allocatedBytes;
    await generator.reserve(size);
    expect(backend.allocatedBytes - before).toBe(
      generationBytes({ ...base, outputWeight }, size, parameters),
    );

    const spies = ["allocate", "prepare"].map((name) => vi.spyOn(backend, name));
    const limits = { ...GREEDY, maxNewTokens: 5 };
    const firstFive = (answers) => answers.map((tokens) => tokens.slice(0, 5));
    expect(await generate(generator, greedy.prompts, limits)).toEqual(firstFive(greedy.bare));
    parameters.write(backend);
    await generate(generator, [Array(290).fill(3), [4]], { ...limits, maxNewTokens: 2 });
    expect(await generate(generator, greedy.prompts, limits)).toEqual(firstFive(greedy.adapted));
    for (const spy of spies) expect(spy).not.toHaveBeenCalled();
    vi.restoreAllMocks();
    generator.dispose();
    expect(backend.allocatedBytes).toBe(before);
  });

  it("says so when the model's output is not finite", async () => {
    const { base, adapter, greedy } = await load("llama");
    adapter.lora.get("layers.0.self_attn.v_proj").b.fill(NaN);
    await expect(
      generate(await Generator.create(base, adapter), greedy.prompts, { ...GREEDY, maxNewTokens: 2 }),
    ).rejects.toThrow("not finite");
  });
});
