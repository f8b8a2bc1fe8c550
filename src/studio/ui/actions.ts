// What several panels let the user do.
import { chosenReward } from "../worker/choices.ts";
import type { Drop, NamedBlob } from "../worker/dropped-files.ts";
import type { RunEntry, Trains } from "../worker/runs/state.ts";
import type { SideUse } from "../worker/state.ts";
import { download } from "./download.ts";
import { goTo, parseRoute, setParams } from "./route.ts";
import { useStudio, worker } from "./studio.ts";

const PANEL_OF: Record<Drop["kind"], string> = {
  data: "data",
  template: "model",
  model: "model",
  adapter: "train",
  run: "runs",
};
export const PANEL_OF_RUN: Record<Trains, string> = { reward: "train", policy: "policy" };
/** Data that is dropped on these panels is for them, and leaves the training data alone. */
const SIDE_USES = new Map<string, SideUse>([
  ["inspect", "rows"],
  ["best-of", "prompts"],
  ["policy", "policyData"],
]);

/** Eviction would take every run with it. Only a page may ask, and only a secure one has `storage`. */
export async function askToPersist(): Promise<boolean> {
  return isSecureContext && navigator.storage.persist().catch(() => false);
}

function startRun(trains: Trains, run: () => Promise<unknown>): void {
  void askToPersist();
  goTo(PANEL_OF_RUN[trains]);
  void run();
}

export function train(): void {
  startRun("reward", worker.train);
}

export function trainPolicy(): void {
  startRun("policy", worker.trainPolicy);
}

export function continueRun({ id, trains }: RunEntry): void {
  startRun(trains, () => worker.continueRun(id));
}

export function trySample(): void {
  startRun("reward", worker.trySample);
}

export async function downloadAdapter(id: string): Promise<void> {
  const file = await worker.exportRun(id, "adapter");
  if (file) download(file);
}

export function namedBlobs(files: File[]): NamedBlob[] {
  return files.map((file) => ({ name: file.webkitRelativePath || file.name, blob: file }));
}

export function sideUseHere(): SideUse | undefined {
  const state = useStudio.getState();
  const use = SIDE_USES.get(parseRoute(location.hash).panel);
  return use === "policyData" || chosenReward(state) || state.jobs.train ? use : undefined;
}

/** Sends files where they belong, and follows them there. */
export async function openFiles(files: NamedBlob[]): Promise<void> {
  const drop = await worker.sortFiles(files);
  if (!drop) return;
  const use = sideUseHere();
  if (drop.kind === "data" && use) {
    setParams({ view: use === "prompts" ? "bulk" : undefined });
    return worker.loadSideFiles(use, drop.files);
  }
  const { panel } = parseRoute(location.hash);
  const staysHere = drop.kind === "adapter" && (SIDE_USES.has(panel) || panel === "runs");
  if (!staysHere) goTo(PANEL_OF[drop.kind]);
  const trains = await worker.openDrop(drop);
  if (trains && !staysHere) goTo(PANEL_OF_RUN[trains]);
}

export function openPicked(files: File[]): void {
  void openFiles(namedBlobs(files));
}
