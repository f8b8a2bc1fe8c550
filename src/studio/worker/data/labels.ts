// The user's own labels: corrections and picks. Each is saved before it is shown.
import { examplesFile, type PairExample } from "../../../toolkit.ts";
import type { NamedBlob } from "../dropped-files.ts";
import { choose, describePicks, type Session } from "../session.ts";
import type { Correction } from "../workspace/format.ts";
import { withCorrections } from "./corrections.ts";
import { loadData, showData } from "./load.ts";
import { togglePick } from "./picks.ts";

async function setCorrections(session: Session, given: Correction[]): Promise<void> {
  await session.workspace.update({ corrections: given });
  const { data, workspace } = session;
  const { corrections } = workspace.record;
  session.publishInputs({ corrections });
  if (!data?.dataset) return;
  const { dataset, validation } = data;
  showData(session, {
    ...data,
    dataset: withCorrections(dataset, corrections),
    validation: validation && { ...validation, dataset: withCorrections(validation.dataset, corrections) },
  });
}

function correctionsBut(session: Session, key: number): Correction[] {
  return session.workspace.record.corrections.filter((each) => each.key !== key);
}

export function correctLabel(session: Session, correction: Correction): Promise<void> {
  return setCorrections(session, [...correctionsBut(session, correction.key), correction]);
}

/** Without a key, all of them. */
export function undoCorrection(session: Session, key?: number): Promise<void> {
  return setCorrections(session, key === undefined ? [] : correctionsBut(session, key));
}

async function setPicks(session: Session, picks: PairExample[]): Promise<void> {
  await session.workspace.update({ picks });
  session.publishInputs({ picks: describePicks(session) });
}

export async function pick(session: Session, pair: PairExample): Promise<void> {
  const { picks } = session.workspace.record;
  // Earlier picks may be of other data, so only the first ticks the box.
  await Promise.all([
    picks.length === 0 && choose(session, { usePicks: "yes" }),
    setPicks(session, togglePick(picks, pair)),
  ]);
}

export function clearPicks(session: Session): Promise<void> {
  return setPicks(session, []);
}

export function exportPicks(session: Session): NamedBlob {
  return { name: "picks.jsonl", blob: examplesFile(session.workspace.record.picks) };
}

/** Later picks join them. */
export async function loadPicksAsData(session: Session): Promise<void> {
  if (await loadData(session, [exportPicks(session)])) await choose(session, { usePicks: "yes" });
}
