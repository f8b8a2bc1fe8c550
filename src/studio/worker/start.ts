// Starting up: find storage and the GPU, then bring back what was saved.
import { restoreAdapters } from "./model/adapters.ts";
import { type BlobStore, opfsStore, sweepUnfinished } from "./workspace/blob-store.ts";
import { listModels } from "./model/catalogue.ts";
import { restoreData } from "./data/load.ts";
import { currentGpu, onGpu, watchGpuMemory } from "./device.ts";
import { refreshCache, restoreModel } from "./model/choose.ts";
import { catchUpAdapters } from "./runs/adapter.ts";
import { publishRuns } from "./runs/list.ts";
import { restoreRuns } from "./runs/storage.ts";
import { describePicks, session, warnOfStorage } from "./session.ts";
import { restorePolicyData } from "./data/side-files.ts";
import { studio } from "./state.ts";
import { Workspace } from "./workspace/workspace.ts";

/** After a reload, the last page's worker may hold the lock a little longer. */
const LOCK_PATIENCE_MS = 3000;

async function openLastingStore(): Promise<BlobStore | undefined> {
  try {
    return opfsStore(await navigator.storage.getDirectory());
  } catch {
    return undefined;
  }
}

/** Only one tab saves, or each would remove the other's files. The lock is held until the tab closes. */
function claimWorkspace(): Promise<boolean> {
  return new Promise((resolve) => {
    const holdForever = (): Promise<never> => new Promise(() => resolve(true));
    navigator.locks
      .request("merit-workspace", { signal: AbortSignal.timeout(LOCK_PATIENCE_MS) }, holdForever)
      .catch(() => resolve(false));
  });
}

async function openWorkspace(): Promise<void> {
  const store = await openLastingStore();
  if (!store) return warnOfStorage("This browser gives the page no storage, as in some private windows.");
  const writable = await claimWorkspace();
  if (writable) await sweepUnfinished(store);
  else warnOfStorage("Merit is open in another tab, and only that tab saves. Close it and reload this one.");
  session.workspace = new Workspace(store, warnOfStorage);
  await session.workspace.load({ writable });
}

/** `tokenHub` is the address that the token was given for. Another tab may have changed the Hub since. */
export async function start(siteUrl: string, token: string, tokenHub = ""): Promise<void> {
  session.siteUrl = siteUrl;
  await openWorkspace();
  const { record } = session.workspace;
  const { preferences, settings, choices, corrections, data, validation, model } = record;
  if (token && tokenHub === (preferences.endpoint ?? "")) session.token = token;
  const { policySettings = {}, policyData } = record;
  studio.setState({ preferences, settings, policySettings, choices, corrections, picks: describePicks() });
  // The reason is in the state; the Data panel works without a GPU.
  await onGpu(currentGpu).catch(() => undefined);
  watchGpuMemory();
  if (data) void restoreData(data, validation);
  if (policyData) void restorePolicyData(policyData);
  if (model) void restoreModel(model);
  await restoreAdapters(record);
  await restoreRuns();
  await catchUpAdapters();
  publishRuns();
  await refreshCache();
  studio.setState({ started: true, listed: listModels() });
}
