// Faults at seeded, random points of every objective's run. Each run must end with the bits of one that had none.
import { afterAll, describe, expect, it, vi } from "vitest";
import { seededRandom } from "../../src/core/random.ts";
import { StoredRun } from "../../src/runs/stored-run.ts";
import { collect } from "../support/fixture-models.ts";
import { expectClose } from "../support/gpu.ts";
import { finish, guarded, newHost, newRun, OBJECTIVES, outcomeOf, reopen } from "./support.ts";

const KILLS_EACH = 10;
const host = newHost();
const wholes = new Map();

afterAll(() => host.gpu.destroy());

/** Calls `strike` at each submission to the device, and at each change to the store. */
async function runUnder(store, strike) {
  await host.open();
  const { queue } = host.gpu.device;
  const submit = queue.submit.bind(queue);
  const spy = vi.spyOn(queue, "submit").mockImplementation((work) => (strike("gpu"), submit(work)));
  const driver = await reopen(
    guarded(store, () => strike("store")),
    host,
  );
  try {
    await collect(driver.run());
  } finally {
    spy.mockRestore();
    driver.release();
  }
}

async function wholeRun(objective) {
  if (!wholes.has(objective)) {
    const { store } = await newRun(objective);
    const events = { gpu: 0, store: 0 };
    await runUnder(store, (kind) => events[kind]++);
    wholes.set(objective, { events, outcome: await outcomeOf(store) });
  }
  return wholes.get(objective);
}

async function savedStep(store) {
  return (await (await StoredRun.open(store)).summary()).step;
}

describe.each(OBJECTIVES)("%s", (objective) => {
  it(`loses nothing in ${KILLS_EACH} kills`, async () => {
    const { events, outcome } = await wholeRun(objective);
    const random = seededRandom(OBJECTIVES.indexOf(objective));
    for (let kills = 0; kills < KILLS_EACH;) {
      const { store } = await newRun(objective);
      for (let isDead = true; isDead; kills += Number(isDead)) {
        const kind = kills % 2 ? "gpu" : "store";
        let left = kills < KILLS_EACH ? Math.floor((random() * events[kind]) / 2) : Infinity;
        const before = await savedStep(store);
        isDead = false;
        // A dead process neither saves nor tidies up.
        const strike = (event) => {
          if ((isDead ||= event === kind && left-- === 0)) throw new Error("Killed.");
        };
        await runUnder(store, strike).catch((error) => expect(error.message).toBe("Killed."));
        expect(await savedStep(store)).toBeGreaterThanOrEqual(before);
      }
      expect(await outcomeOf(store)).toEqual(outcome);
    }
    expect(host.notices.filter(({ kind }) => kind === "damaged")).toEqual([]);
  }, 300_000);

  it("is stopped in the middle of a step, and goes on", async () => {
    const { outcome } = await wholeRun(objective);
    const { store } = await newRun(objective);
    const stop = new AbortController();
    const driver = await reopen(store, host);
    const running = async () => {
      for await (const line of driver.run({ signal: stop.signal }))
        if (line.step === 3) setTimeout(() => stop.abort(), 1);
    };
    await expect(running()).rejects.toThrow("abort");
    driver.release();
    expect(await savedStep(store)).toBeGreaterThanOrEqual(3);
    expect(await finish(store, host)).toEqual(outcome);
  });
});

describe("a lost device", () => {
  it.each(OBJECTIVES)("is opened again, and %s ends with the same bits", async (objective) => {
    const { events, outcome } = await wholeRun(objective);
    const { store } = await newRun(objective);
    let left = Math.floor(events.gpu * (0.2 + 0.6 * seededRandom(OBJECTIVES.indexOf(objective), 1)()));
    host.notices.length = 0;
    await runUnder(store, (event) => event === "gpu" && left-- === 0 && host.gpu.device.destroy());
    expect(host.notices).toEqual([
      { kind: "recovering", message: expect.stringMatching(/lost.*Going on from step/) },
    ]);
    expect(await outcomeOf(store)).toEqual(outcome);
  });
});

describe("running out of memory", () => {
  it("leads to a smaller plan, with the same result", async () => {
    const { events, outcome } = await wholeRun("regression");
    const { store } = await newRun("regression");
    let left = events.gpu >> 1;
    await runUnder(store, (event) => event === "gpu" && left-- === 0 && host.gpu.fail("Out of memory."));
    expect(host.notices.at(-1).message).toContain("Trying a smaller one");
    expect((await (await StoredRun.open(store)).checkpoints.read()).state.memory.recompute).toBe(true);
    const losses = ({ lines }) => lines.map((line) => line.loss ?? line.eval_loss);
    expectClose(losses(await outcomeOf(store)), losses(outcome), 1e-4);
  });

  it("on the smallest plan says what to lower, and keeps what was saved", async () => {
    const { store } = await newRun("regression");
    const driver = await reopen(store, host);
    const running = async () => {
      for await (const line of driver.run())
        if ("loss" in line && line.step === 3) host.gpu.fail("Out of memory.");
    };
    await expect(running()).rejects.toThrow(/ran out of memory.*Lower the length limit/);
    expect(await savedStep(store)).toBe(2);
  });
});
