import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { LOCK_FILE, lockFolder } from "../../src/platform/node/folder-lock.ts";
import { scratch } from "./support.ts";

const { here } = scratch();
const lockAs = (holder) => writeFileSync(here(LOCK_FILE), JSON.stringify({ host: hostname(), ...holder }));

/** The id of a process whose parent never reaps it. */
async function neglectedProcess() {
  const parent = spawn("sh", ["-c", "sleep 60 & echo $!; exec sleep 60"], { detached: true });
  onTestFinished(() => void process.kill(-parent.pid, "SIGKILL"));
  const pid = Number((await once(parent.stdout, "data"))[0]);
  await vi.waitFor(() => expect(statusOf(parent.pid)).toContain("sleep"));
  return pid;
}

const statusOf = (pid) => readFileSync(`/proc/${pid}/status`, "utf8");

function expectTakenOver() {
  lockFolder(here(""))();
  expect(readdirSync(here(""))).toEqual([]);
}

describe.runIf(process.platform === "linux")("a lock", () => {
  test("holds while its process is suspended, and not once it is dead but unreaped", async () => {
    const pid = await neglectedProcess();
    lockAs({ pid });
    process.kill(pid, "SIGSTOP");
    expect(() => lockFolder(here(""))).toThrow(`process ${pid}`);
    process.kill(pid, "SIGKILL");
    await vi.waitFor(() => expect(statusOf(pid)).toContain("zombie"));
    expectTakenOver();
  });

  test("does not pass to a later process with the same id", async () => {
    lockAs({ pid: await neglectedProcess(), started: "1" });
    expectTakenOver();
  });
});

test("a lock from another machine holds while it is touched", () => {
  lockAs({ host: "elsewhere", pid: 1 });
  expect(() => lockFolder(here(""))).toThrow("process 1 on elsewhere");
  vi.setSystemTime(Date.now() + 61_000);
  onTestFinished(() => void vi.useRealTimers());
  expectTakenOver();
});
