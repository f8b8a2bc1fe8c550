// The adapter that a run leaves when it ends, stops or is imported.
import { messageOf } from "../../../core/errors.ts";
import { promptKey } from "../../../data/grouping.ts";
import { splitByPrompt } from "../../../data/split.ts";
import { writeAdapter } from "../../../hub/adapter-writer.ts";
import { RunInputs } from "../../../runs/inputs.ts";
import { METRICS_FILE } from "../../../runs/layout.ts";
import { jsonLinesBytes } from "../../../runs/stored-json.ts";
import type { StoredRun } from "../../../runs/stored-run.ts";
import { keepAdapter } from "../model/adapters.ts";
import type { HeldRun, RewardModel, Session } from "../session.ts";
import { recordedBase } from "../train/parts.ts";
import { SEEN_PROMPTS_FILE } from "../train/seen-prompts.ts";
import { factsOf, heldUnder } from "./list.ts";

/** Its own training prompts, and those that its starting adapter had seen. */
async function seenPrompts(stored: StoredRun): Promise<Uint8Array> {
  const examples = (await (await RunInputs.open(stored.store)).rows("examples"))!;
  const earlier = new Float64Array(
    (await stored.attachment(SEEN_PROMPTS_FILE))?.buffer ?? new ArrayBuffer(0),
  );
  const { train } = splitByPrompt(examples, stored.record.settings.valFraction ?? 0);
  return new Uint8Array(
    Float64Array.from(new Set([...earlier, ...train.map((row) => promptKey(examples[row]))])).buffer,
  );
}

export async function keepRunAdapter(
  session: Session,
  held: HeldRun,
  weights: Required<RewardModel>,
  isImported = false,
): Promise<void> {
  const stored = held.stored!;
  const files = writeAdapter(weights.adapter, weights.model.files)
    .set(METRICS_FILE, jsonLinesBytes(held.summary!.lines))
    // The adapter matters more than knowing what it has seen.
    .set(SEEN_PROMPTS_FILE, await seenPrompts(stored).catch(() => new Uint8Array()));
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
