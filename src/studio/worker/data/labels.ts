// The user's own labels: corrections and picks. Each is saved before it is shown.
import type { PairExample } from "../../../core/example.ts";
import { examplesFile } from "../../../data/export-rows.ts";
import { withCorrections } from "./corrections.ts";
import { loadData, showData } from "./load.ts";
import type { NamedBlob } from "../dropped-files.ts";
import { togglePick } from "./picks.ts";
import { choose, describePicks, session } from "../session.ts";
import { publishInputs } from "../state.ts";
import type { Correction } from "../workspace/format.ts";

async function setCorrections(given: Correction[]): Promise<void> {
  await session.workspace.update({ corrections: given });
  const { data, workspace } = session;
  const { corrections } = workspace.record;
  publishInputs({ corrections });
  if (!data?.dataset) return;
  const { dataset, validation } = data;
  showData({
    ...data,
    dataset: withCorrections(dataset, corrections),
    validation: validation && { ...validation, dataset: withCorrections(validation.dataset, corrections) },
  });
}

function correctionsBut(key: number): Correction[] {
  return session.workspace.record.corrections.filter((each) => each.key !== key);
}

export function correctLabel(correction: Correction): Promise<void> {
  return setCorrections([...correctionsBut(correction.key), correction]);
}

/** Without a key, all of them. */
export function undoCorrection(key?: number): Promise<void> {
  return setCorrections(key === undefined ? [] : correctionsBut(key));
}

async function setPicks(picks: PairExample[]): Promise<void> {
  await session.workspace.update({ picks });
  publishInputs({ picks: describePicks() });
}

export async function pick(pair: PairExample): Promise<void> {
  const { picks } = session.workspace.record;
  // Earlier picks may be of other data, so only the first ticks the box.
  await Promise.all([picks.length === 0 && choose({ usePicks: "yes" }), setPicks(togglePick(picks, pair))]);
}

export function clearPicks(): Promise<void> {
  return setPicks([]);
}

export function exportPicks(): NamedBlob {
  return { name: "picks.jsonl", blob: examplesFile(session.workspace.record.picks) };
}

/** Later picks join them. */
export async function loadPicksAsData(): Promise<void> {
  if (await loadData([exportPicks()])) await choose({ usePicks: "yes" });
}
