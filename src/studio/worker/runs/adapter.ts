// The adapter that a run leaves when it ends, stops or is imported.
import {
  jsonLinesBytes,
  messageOf,
  METRICS_FILE,
  SEEN_PROMPTS_FILE,
  writeAdapter,
} from "../../../toolkit.ts";
import { keepAdapter } from "../model/adapters.ts";
import type { HeldRun, OpenWeights, Session } from "../session.ts";
import { recordedBase } from "../train/parts.ts";
import { factsOf, heldUnder } from "./list.ts";

export async function keepRunAdapter(
  session: Session,
  held: HeldRun,
  weights: Required<OpenWeights>,
  isImported = false,
): Promise<void> {
  const stored = held.stored!;
  // The adapter matters more than knowing what it has seen.
  const seen = await stored.seenPrompts().catch(() => []);
  const files = writeAdapter(weights.adapter, weights.model.files)
    .set(METRICS_FILE, jsonLinesBytes(held.summary!.lines))
    .set(SEEN_PROMPTS_FILE, new Uint8Array(Float64Array.from(seen).buffer));
  const blobs = [...files].map(([name, bytes]) => ({
    name,
    blob: new Blob([bytes as Uint8Array<ArrayBuffer>]),
  }));
  await keepAdapter(session, { name: stored.record.name, files: blobs }, weights, {
    id: held.id,
    run: factsOf(held)!,
    isImported,
  });
}

/** A run that was resumed and then cut off has a checkpoint that is newer than its adapter. */
export async function catchUpAdapters(session: Session): Promise<void> {
  for (const held of session.runs) {
    const behind = heldUnder(session, held.id).adapter?.facts.run;
    if (!behind || behind.step >= (held.summary?.step ?? 0)) continue;
    try {
      const adapter = (await held.stored!.adapter())!;
      const model = await recordedBase(session, held, "base", adapter.base, {});
      await keepRunAdapter(session, held, { adapter, model });
      if (held.summary?.status !== "finished") held.status = "interrupted";
    } catch (error) {
      held.error = `Its adapter is still that of step ${behind.step}. ${messageOf(error)}`;
    }
  }
}
