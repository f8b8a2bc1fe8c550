// The studio's worker in Node: on the CPU, with its storage in memory and public/ as its site.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { afterAll, beforeAll, vi } from "vitest";
import { bindJobs } from "../../src/studio/worker/api.ts";
import { createSession, type Host, type Session } from "../../src/studio/worker/session.ts";
import { memoryStore } from "../../src/platform/browser/blob-store.ts";
import { openTestCpu } from "../support/backends.ts";

/** One that has not been started. */
export function testSession(host: Partial<Host> = {}) {
  return createSession({
    siteUrl: "",
    openStorage: async () => ({ store: memoryStore(), writable: true }),
    openBackend: () => openTestCpu(),
    trainAlone: (work) => work(),
    ...host,
  });
}

/** Gives the enclosing file or suite a function that opens a studio: the page's commands, and its session. */
export function useStudios() {
  const sessions: Session[] = [];
  const site = createServer(({ url }, response) =>
    readFile(`public${url}`).then(
      (bytes) => response.end(bytes),
      () => response.writeHead(404).end(),
    ),
  );
  beforeAll(() => new Promise<void>((resolve) => site.listen(0, "127.0.0.1", resolve)));
  afterAll(() => {
    for (const { runtime } of sessions) runtime.dispose();
    site.close();
  });

  return async function open({ store = memoryStore(), ...host } = {}) {
    const session = testSession({
      siteUrl: `http://127.0.0.1:${site.address().port}/`,
      openStorage: async () => ({ store, writable: true }),
      ...host,
    });
    sessions.push(session);
    const jobs = bindJobs(session);
    await jobs.start("");
    // The data and the model are restored after the start.
    await vi.waitUntil(() => !Object.values(session.state.jobs).some(Boolean), {
      timeout: 60_000,
      interval: 5,
    });
    return { ...jobs, session, reload: () => open({ store, ...host }) };
  };
}
