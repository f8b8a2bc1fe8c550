// Faults at seeded, random points of every objective's run. Each run must end with the bits of one that had none.
import { afterAll, describe, expect, it, vi } from "vitest";
import { seededRandom } from "../../src/core/random.ts";
import { StoredRun } from "../../src/runs/stored-run.ts";
import { collect } from "../support/fixture-models.ts";
import { openTestGpu } from "../support/backends.ts";
import { expectClose } from "../support/kernels.ts";
import { finish, guarded, newHost, newRun, OBJECTIVES, outcomeOf, reopen } from "./support.ts";

const KILLS_EACH = 10;
const cpuHost = newHost();
const host = cpuHost;
const gpuHost = newHost(undefined, openTestGpu);
const wholes = new Map();

afterAll(() => [host, gpuHost].forEach((each) => each.backend?.destroy()));

/** Its real `run`, past any spy that an earlier test left on it. */
const ownRun = (backend) => Object.getPrototypeOf(backend).run.bind(backend);

/** Calls `strike` at each run of ops, and at each change to the store. */
async function runUnder(store, strike, host = cpuHost) {
  await host.open();
  const run = ownRun(host.backend);
  // Half way through the work, so that its first ops have run.
  const spy = vi.spyOn(host.backend, "run").mockImplementation(async (work, signal) => {
    const ops = [...work];
    await run(ops.splice(0, ops.length >> 1), signal);
    strike("backend");
    return run(ops, signal);
  });
  const trainer = await reopen(
    guarded(store, () => strike("store")),
    host,
  );
  try {
    await collect(trainer.run());
  } finally {
    spy.mockRestore();
    trainer.release();
  }
}

async function wholeRun(objective, host = cpuHost) {
  const key = `${objective} ${host === cpuHost}`;
  if (!wholes.has(key)) {
    const { store } = await newRun(objective);
    const events = { backend: 0, store: 0 };
    await runUnder(store, (kind) => events[kind]++, host);
    wholes.set(key, { events, outcome: await outcomeOf(store) });
  }
  return wholes.get(key);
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
        const kind = kills % 2 ? "backend" : "store";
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
    const trainer = await reopen(store, host);
    const running = async () => {
      for await (const line of trainer.run({ signal: stop.signal }))
        if (line.step === 3 && "loss" in line) {
          const run = ownRun(host.backend);
          vi.spyOn(host.backend, "run").mockImplementationOnce((work, signal) =>
            run([...work].slice(0, 20)).then(() => (stop.abort(), signal.throwIfAborted())),
          );
        }
    };
    await expect(running()).rejects.toThrow("abort");
    trainer.release();
    expect(await savedStep(store)).toBeGreaterThanOrEqual(3);
    expect(await finish(store, host)).toEqual(outcome);
  });
});

describe("a lost device", () => {
  it.each(OBJECTIVES)("is opened again, and %s ends with the same bits", async (objective) => {
    const host = gpuHost;
    const { events, outcome } = await wholeRun(objective, host);
    const { store } = await newRun(objective);
    let left = Math.floor(events.backend * (0.2 + 0.6 * seededRandom(OBJECTIVES.indexOf(objective), 1)()));
    host.notices.length = 0;
    await runUnder(
      store,
      (event) => event === "backend" && left-- === 0 && host.backend.device.destroy(),
      host,
    );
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
    let left = events.backend >> 1;
    await runUnder(
      store,
      (event) => event === "backend" && left-- === 0 && host.backend.fail("Out of memory.", true),
    );
    expect(host.notices.at(-1).message).toContain("Trying a smaller one");
    expect((await (await StoredRun.open(store)).checkpoints.read()).state.memory.recompute).toBe(true);
    const losses = ({ lines }) => lines.map((line) => line.loss ?? line.eval_loss);
    expectClose(losses(await outcomeOf(store)), losses(outcome), 1e-4);
  });

  it("on the smallest plan says what to lower, and keeps what was saved", async () => {
    const { store } = await newRun("regression");
    const trainer = await reopen(store, host);
    const running = async () => {
      for await (const line of trainer.run())
        if ("loss" in line && line.step === 3) host.backend.fail("Out of memory.", true);
    };
    await expect(running()).rejects.toThrow(/ran out of memory.*Lower the length limit/);
    expect(await savedStep(store)).toBe(2);
  });
});
