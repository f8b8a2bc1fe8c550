import { describe, expect, it } from "vitest";
import { type Job, runJob, stopJob } from "../../../src/studio/worker/jobs.ts";
import { studio } from "../../../src/studio/worker/state.ts";

const SPEC = { channel: "data", label: "Reading", failure: "Could not read" } as const;
const tick = () => new Promise((resolve) => setTimeout(resolve));

async function untilStopped({ signal }: Job) {
  for (;;) {
    await tick();
    signal.throwIfAborted();
  }
}

describe("jobs", () => {
  it("shows a failure until the channel's next job", async () => {
    expect(await runJob(SPEC, () => Promise.reject(new Error("No such file.")))).toBeUndefined();
    expect(studio.getState().errors.data).toEqual({ title: "Could not read", message: "No such file." });
    expect(await runJob(SPEC, async () => 7)).toBe(7);
    expect(studio.getState().errors.data).toBeUndefined();
  });

  it("takes a stop for no failure", async () => {
    void runJob(SPEC, untilStopped);
    await tick();
    expect(studio.getState().jobs.data?.label).toBe("Reading");
    await stopJob("data");
    expect(studio.getState()).toMatchObject({ jobs: { data: undefined }, errors: { data: undefined } });
  });

  it("starts only the newest job, once the running one has ended", async () => {
    const events: string[] = [];
    void runJob(SPEC, (job) => untilStopped(job).finally(() => events.push("first ended")));
    await tick();
    void runJob(SPEC, async () => events.push("second ran"));
    await runJob({ ...SPEC, label: "Third" }, async () =>
      events.push(`${studio.getState().jobs.data?.label} ran`),
    );
    expect(events).toEqual(["first ended", "Third ran"]);
    expect(studio.getState().jobs.data).toBeUndefined();
  });
});
