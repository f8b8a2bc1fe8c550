// What only the CPU back end has: threads, tiles and one 32-bit memory.
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { Heap, PAGE_BYTES } from "../../src/backends/wasm/heap.ts";
import { startNodeThread } from "../../src/backends/wasm/node.ts";
import { TILES } from "../../src/backends/wasm/tuner.ts";
import { Arena } from "../../src/ops/arena.ts";
import { reserveMatrix, reserveWeight } from "../../src/ops/matrix.ts";
import { finish, newHost, newRun, OBJECTIVES } from "../runs/support.ts";
import { openTestCpu } from "../support/backends.ts";

const request = { purpose: "this test" };

async function open(options) {
  const cpu = await openTestCpu(options);
  onTestFinished(() => cpu.destroy());
  return cpu;
}

async function outcomeOn(objective, openBackend) {
  const host = newHost(undefined, openBackend);
  return { ...(await finish((await newRun(objective)).store, host)), notices: host.notices };
}

describe("a run's bits", () => {
  it.each(OBJECTIVES)("depend neither on the threads nor on the tile, in %s", async (objective) => {
    const outcomes = [];
    for (const [index, threads] of [1, 2, 7].entries()) {
      const { tileHeight, tileWidth } = TILES[(2 * index + OBJECTIVES.indexOf(objective)) % TILES.length];
      const cpu = await open({ threads });
      cpu.restoreTuning({ tile: `${tileHeight}x${4 * tileWidth}` });
      outcomes.push(await outcomeOn(objective, async () => cpu));
    }
    expect(outcomes[0].finished).toBe(true);
    expect(outcomes.slice(1)).toEqual([outcomes[0], outcomes[0]]);
  });

  it("are the same when its memory lies past 2 GiB", async () => {
    const high = await open({ memoryLimit: 2 ** 32 });
    // Never touched, so it takes no room in the host.
    const filler = new Arena();
    filler.reserve("filler", 3 * 2 ** 30);
    await high.allocate(filler, request);
    for (const objective of ["pairwise", "ppo"])
      expect(await outcomeOn(objective, async () => high)).toEqual(
        await outcomeOn(objective, () => open({})),
      );
  });
});

it("fails the work when a thread dies, and the run goes on to the same bits", async () => {
  const endings = [];
  const startThread = (...given) => (endings.push(startNodeThread(...given)), endings.at(-1));
  let runs = 0;
  const { notices, ...outcome } = await outcomeOn("pairwise", async () => {
    const cpu = await open({ threads: 2, startThread });
    const run = cpu.run.bind(cpu);
    cpu.run = async (...given) => {
      if (++runs === 8) {
        endings[0]();
        await expect.poll(() => cpu.failure).toBeDefined();
      }
      return run(...given);
    };
    return cpu;
  });
  expect(notices).toEqual([
    { kind: "recovering", message: expect.stringMatching(/CPU's threads died.*Going on from step 2/) },
  ]);
  expect({ ...outcome, notices: [] }).toEqual(await outcomeOn("pairwise", () => open({})));
});

it("stops within one op that would take many seconds, and can be used again", async () => {
  const cpu = await open({ threads: 2 });
  const arena = new Arena();
  const [input, output] = ["input", "output"].map((name) => reserveMatrix(arena, name, 8192, 8192));
  const weight = reserveWeight(arena, "weight", { dtype: "bf16", rows: 8192, cols: 8192 }, 2 ** 27);
  await cpu.allocate(arena, request);
  const started = performance.now();
  const work = [{ op: "matmul", input, weight, output }];
  await expect(cpu.run(work, AbortSignal.timeout(50))).rejects.toThrow("timeout");
  expect(performance.now() - started).toBeLessThan(1000);
  await cpu.run([{ ...work[0], input: { ...input, rows: 1 } }]);
  expect([...(await cpu.read(output.buffer, 2))]).toEqual([0, 0]);
});

it("gives out memory that reads as zeros and never overlaps, and joins what is given back", () => {
  const steps = fc.array(fc.record({ words: fc.integer({ min: 1, max: 9000 }), frees: fc.option(fc.nat()) }));
  const property = fc.property(steps, (all) => {
    const memory = new WebAssembly.Memory({ initial: 1, maximum: 2 });
    const heap = new Heap(memory, 16, 2 * PAGE_BYTES);
    const held = [];
    for (const { words, frees } of all) {
      const start = heap.take(4 * words);
      if (start !== undefined) {
        // Whatever is held is full of ones.
        const view = new Uint32Array(memory.buffer, start, words);
        expect(view.includes(1)).toBe(false);
        expect(held.filter(([at, bytes]) => at < start + 4 * words && start < at + bytes)).toEqual([]);
        view.fill(1);
        held.push([start, 4 * words]);
      }
      if (frees !== null && held.length > 0) heap.release(...held.splice(frees % held.length, 1)[0]);
    }
    for (const each of held) heap.release(...each);
    expect(heap.take(2 * PAGE_BYTES - 16)).toBe(16);
  });
  fc.assert(property, { seed: 1 });
});
