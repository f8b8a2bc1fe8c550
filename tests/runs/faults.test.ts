import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { fileOfBytes, mapStore, readText } from "../../src/core/file-store.ts";
import { copyRun, packRun, unpackRun } from "../../src/runs/run-file.ts";
import { RunSaver } from "../../src/runs/run-saver.ts";
import { StoredRun } from "../../src/runs/stored-run.ts";
import { collect, tensorsOf } from "../support/fixture-models.ts";
import { finish, guarded, newHost, newRun, outcomeOf, reopen, STEPS } from "./support.ts";

const CHECKPOINTS = "merit-run/checkpoints";
const host = newHost();
let whole;

beforeAll(async () => {
  whole = await finish((await newRun("pairwise")).store, host);
});
beforeEach(() => void (host.notices.length = 0));
afterAll(() => host.backend.destroy());

async function pausedAt(step) {
  const { store } = await newRun("pairwise");
  const trainer = await reopen(store, host);
  for await (const line of trainer.run()) if (line.step === step) break;
  await trainer.save();
  trainer.release();
  return store;
}

async function change(store, path, edit) {
  const file = await store.open(path);
  await store.write(path, edit(await file.read(0, file.size)));
}

const flipped = (bytes) => bytes.with(bytes.length - 3, bytes.at(-3) ^ 1);
const newest = async (store) => `${CHECKPOINTS}/${(await store.list(CHECKPOINTS)).at(-1)}`;

describe("a stored run", () => {
  it("ends with the same bits after a pause and a move as one file", async () => {
    const bytes = await packRun(await StoredRun.open(await pausedAt(3)));
    const moved = await copyRun(await unpackRun(fileOfBytes(bytes), "the file"), mapStore());
    expect(await moved.summary()).toMatchObject({ status: "paused", step: 3 });
    expect(await finish(moved.store, host)).toEqual(whole);
    expect(whole.lines.filter((line) => "loss" in line).map(({ step }) => step)).toEqual([1, 2, 3, 4, 5]);
  });

  it("keeps the best on validation as well as the last", async () => {
    const { store } = await newRun("pairwise", { learningRate: 1, maxSteps: 8, saveSteps: 1, evalSteps: 1 });
    const trainer = await reopen(store, host);
    const seen = [];
    for await (const line of trainer.run())
      if ("eval_loss" in line) seen.push({ ...line, adapter: trainer.adapter() });
    trainer.release();
    const best = seen.reduce((least, each) => (each.eval_loss < least.eval_loss ? each : least));
    const run = await StoredRun.open(store);
    expect(best.step).toBeLessThan(7);
    expect(await run.summary()).toMatchObject({ step: 8, bestStep: best.step });
    expect(tensorsOf(await run.adapter("best"))).toEqual(tensorsOf(best.adapter));
    expect(await store.list(CHECKPOINTS)).toHaveLength(3);
  });

  it.each(["state.safetensors", "state.json", "metrics.jsonl", "SHA256SUMS"])(
    "goes on from the checkpoint before one whose %s is damaged",
    async (name) => {
      const store = await pausedAt(3);
      await change(store, `${await newest(store)}/${name}`, flipped);
      expect(await finish(store, host)).toEqual(whole);
      expect(host.notices).toEqual([
        { kind: "damaged", message: expect.stringMatching(/(damaged|missing).*from step 2/) },
      ]);
    },
  );

  it("trains on while the disk is full, costs no checkpoint, and saves again when there is room", async () => {
    const store = await pausedAt(1);
    let isFull = true;
    const refuse = (path) => {
      if (isFull && path?.endsWith("state.json"))
        throw Object.assign(new Error("write failed"), { code: "ENOSPC" });
    };
    const trainer = await reopen(guarded(store, refuse), host);
    await collect(trainer.run());
    expect(host.notices).toEqual([{ kind: "unsaved", message: expect.stringContaining("the disk is full") }]);
    expect(trainer.step).toBe(STEPS);
    expect((await (await StoredRun.open(store)).checkpoints.read("last")).state.step).toBe(1);
    isFull = false;
    await trainer.save();
    trainer.release();
    expect((await outcomeOf(store)).tensors).toEqual(whole.tensors);
  });

  it("leaves a newer Merit's run as it is", async () => {
    const store = await pausedAt(1);
    const newer = JSON.stringify({
      ...JSON.parse(await readText(await store.open("merit-run/run.json"))),
      version: 3,
    });
    await store.write("merit-run/run.json", new TextEncoder().encode(newer));
    await expect(StoredRun.open(store)).rejects.toThrow(/newer Merit.*Nothing was changed/);
  });

  it("refuses a run file that is cut off or changed, and leaves nothing of it", async () => {
    const store = await pausedAt(1);
    const bytes = await packRun(await StoredRun.open(store));
    await expect(unpackRun(fileOfBytes(bytes.slice(0, -100)), "a.merit-run")).rejects.toThrow(
      "a.merit-run is damaged or cut off",
    );
    await change(store, "merit-run/inputs/examples.jsonl", flipped);
    const copy = mapStore();
    await expect(copyRun(await StoredRun.open(store), copy)).rejects.toThrow("examples.jsonl is damaged");
    expect(await copy.list("")).toEqual([]);
  });
});

it("ranks a run that has a second scorer by that alone", async () => {
  const run = await newRun("grpo");
  const line = { step: 2, eval_rows: 1, eval_reward: 5 };
  expect((await RunSaver.open(run, run.record)).scoreOf(line)).toBe(5);
  run.record.judge = { name: "sample" };
  const saver = await RunSaver.open(run, run.record);
  expect([saver.scoreOf(line), saver.scoreOf({ ...line, eval_judge: -1 })]).toEqual([undefined, -1]);
});
