import { describe, expect, it, vi } from "vitest";
import { loadBaseModel } from "../../src/model/base-model.ts";
import * as frozenLayers from "../../src/model/frozen-layers.ts";
import {
  adapterOf,
  expectAdaptersClose,
  loadCase,
  startTrainer,
  tensorsOf,
} from "../support/fixture-models.ts";
import { useCpu } from "../support/backends.ts";
import { expectClose } from "../support/kernels.ts";

const device = useCpu();

async function load(name, topLayers) {
  const { config, checkpoint, run } = await loadCase(name, { loraDropout: 0.1, batchSize: 3, maxSteps: 6 });
  const isTop = ([path]) => Number(/\d+/.exec(path)?.[0]) >= config.layers - topLayers;
  const start = { ...run.start, lora: new Map([...run.start.lora].filter(isTop)) };
  const newBase = () => loadBaseModel({ backend: device.backend, config, checkpoint });
  return { newBase, run: { ...run, start, totalSteps: 6 } };
}

async function train(base, run, { steps = Infinity, resume } = {}) {
  const trainer = await startTrainer(base, run, { resume });
  const read = vi.spyOn(base.backend, "read").mockClear();
  const losses = [];
  const times = await base.backend.profile(async () => {
    for await (const { loss } of trainer.run()) if (losses.push(loss) === steps) break;
  });
  const used = { dispatches: times.length, readbacks: read.mock.calls.length };
  return { ...used, losses, adapter: await adapterOf(trainer), state: await trainer.state() };
}

describe.each([
  ["llama", 1],
  ["llama", 0],
  ["bert-pairs", 1],
  ["bert-pairs", 0],
  ["qwen3-dpo", 1],
  ["modernbert", 0],
  ["roberta", 0],
  ["gemma3", 1],
])("%s with %d top layers", (name, topLayers) => {
  it("learns what it would without the cache, which a later run reads and a resumed run does without", async () => {
    const { newBase, run } = await load(name, topLayers);
    const base = await newBase();
    vi.spyOn(frozenLayers, "cachesFrozenLayers").mockReturnValueOnce(false);
    const plain = await train(base, run);
    const [first, later] = [await train(base, run), await train(base, run)];
    expectClose(first.losses, plain.losses, 2e-5);
    expectAdaptersClose(first.adapter, plain.adapter, 2e-4);
    expect(later.dispatches).toBeLessThan(plain.dispatches);
    expect(first.readbacks - later.readbacks).toBe(
      new Set(run.train.map((row) => JSON.stringify(row.sequences))).size,
    );
    expect(tensorsOf(later.adapter)).toEqual(tensorsOf(first.adapter));

    const { state } = await train(base, run, { steps: 4 });
    const resumed = await train(await newBase(), run, { resume: state });
    expect(tensorsOf(resumed.adapter)).toEqual(tensorsOf(first.adapter));
  });
});
