import { MeritError } from "../../index.ts";
import { openBrowserBackend, opfsStore } from "../../toolkit.ts";
import type { Host } from "./session.ts";

/** After a reload, the last page's worker may hold the lock a little longer. */
const LOCK_PATIENCE_MS = 3000;

/** Only one tab saves, or each would remove the other's files. The lock is held until the tab closes. */
function claimWorkspace(): Promise<boolean> {
  return new Promise((resolve) => {
    const holdForever = (): Promise<never> => new Promise(() => resolve(true));
    navigator.locks
      .request("merit-workspace", { signal: AbortSignal.timeout(LOCK_PATIENCE_MS) }, holdForever)
      .catch(() => resolve(false));
  });
}

export const browserHost = (siteUrl: string): Host => ({
  siteUrl,
  async openStorage() {
    try {
      return { store: opfsStore(await navigator.storage.getDirectory()), writable: await claimWorkspace() };
    } catch {
      return { writable: false };
    }
  },
  openBackend(options) {
    // Any other page lacks WebGPU, threads, locks and checksums.
    if (isSecureContext) return openBrowserBackend(options);
    throw new MeritError("This page came over plain HTTP. Open it over HTTPS or from localhost.");
  },
  // A browser does not freeze a hidden tab that holds a lock.
  trainAlone: (work) =>
    navigator.locks.request("merit-training", { ifAvailable: true }, (lock) => {
      if (lock) return work();
      throw new MeritError("Another Merit tab is training. Stop that run or let it finish.");
    }),
});
