import { describe, expect, it } from "vitest";
import { type Job, runJob, stopJob } from "../../../src/studio/worker/jobs.ts";
import { testSession } from "../support.ts";

const session = testSession();
const read = (work, label = "Reading") => runJob(session, "data", label, "Could not read", work);
const tick = () => new Promise((resolve) => setTimeout(resolve));

async function untilStopped({ signal }: Job) {
  for (;;) {
    await tick();
    signal.throwIfAborted();
  }
}

describe("jobs", () => {
  it("shows a failure until the channel's next job", async () => {
    expect(await read(() => Promise.reject(new Error("No such file.")))).toBeUndefined();
    expect(session.state.errors.data).toEqual({ title: "Could not read", message: "No such file." });
    expect(await read(async () => 7)).toBe(7);
    expect(session.state.errors.data).toBeUndefined();
  });

  it("takes a stop for no failure", async () => {
    void read(untilStopped);
    await tick();
    expect(session.state.jobs.data?.label).toBe("Reading");
    await stopJob(session, "data");
    expect(session.state).toMatchObject({ jobs: { data: undefined }, errors: { data: undefined } });
  });

  it("starts only the newest job, once the running one has ended", async () => {
    const events: string[] = [];
    void read((job) => untilStopped(job).finally(() => events.push("first ended")));
    await tick();
    void read(async () => events.push("second ran"));
    await read(async () => events.push(`${session.state.jobs.data?.label} ran`), "Third");
    expect(events).toEqual(["first ended", "Third ran"]);
    expect(session.state.jobs.data).toBeUndefined();
  });
});
