// Pairs made by clicking "This one is better", and which of them a run may take.
import type { Example } from "../../../index.ts";
import { type PairExample, promptKey } from "../../../toolkit.ts";
import { exampleKey, originalOf } from "./corrections.ts";

/** Picking a pair again takes it back, and picking its opposite replaces it. */
export function togglePick(picks: readonly PairExample[], pick: PairExample): PairExample[] {
  const [same, opposite] = [pick, { ...pick, chosen: pick.rejected, rejected: pick.chosen }].map(exampleKey);
  const others = picks.filter((each) => ![same, opposite].includes(exampleKey(each)));
  return picks.some((each) => exampleKey(each) === same) ? others : [...others, pick];
}

/** Those that can join a set of pairs: not in it already, and not on a prompt that validation holds out. */
export function joinablePicks(
  picks: readonly PairExample[],
  { train, validation }: Record<"train" | "validation", Example[]>,
): PairExample[] {
  if (picks.length === 0 || train[0]?.kind !== "pair") return [];
  const heldOut = new Set(validation.map(promptKey));
  const known = new Set(train.map((example) => exampleKey(originalOf(example))));
  return picks.filter((pick) => !heldOut.has(promptKey(pick)) && !known.has(exampleKey(pick)));
}
