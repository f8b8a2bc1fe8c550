// Which prompts an adapter was trained on. The split moves when the data or its share does, so "held out"
// has to be checked against this.
import { type Example, type Exchange, MeritError } from "../../../index.ts";
import { promptKey, responsesOf, SEEN_PROMPTS_FILE } from "../../../toolkit.ts";
import { runJob } from "../jobs.ts";
import { currentReward, scorerInTrain } from "../model/rewards.ts";
import { heldUnder } from "../runs/list.ts";
import { type Session, splitExamples } from "../session.ts";

/** Empty for an adapter that was trained elsewhere. */
export async function promptsSeenBy(session: Session, id: string): Promise<Set<number>> {
  const { adapter, run } = heldUnder(session, id);
  const file = adapter?.files.find(({ name }) => name === SEEN_PROMPTS_FILE);
  if (file) return new Set(new Float64Array(await file.blob.arrayBuffer()));
  // A paused run has no adapter yet.
  return run && run === session.live ? run.stored!.seenPrompts() : new Set();
}

/** The Data panel's held-out rows that this reward model has not seen. If it has seen them all, its run's own. */
export async function rowsHeldOutFrom(session: Session, id: string): Promise<Example[]> {
  const seen = await promptsSeenBy(session, id);
  const unseen = (rows: Example[] = []): Example[] => rows.filter((row) => !seen.has(promptKey(row)));
  const current = unseen(splitExamples(session).validation);
  const rows =
    current.length > 0 ? current : unseen((await heldUnder(session, id).run?.stored?.split())?.validation);
  if (rows.length === 0)
    throw new MeritError("The reward model was trained on the prompt of every row that is now held out.");
  return rows;
}

/** Goes round the responses of the rows that are held out from the model that scores in that channel. */
export function heldOutExchange(
  session: Session,
  turn: number,
  channel: "score" | "playground",
): Promise<Exchange | undefined> {
  return runJob(session, channel, "Finding a row", "There is no held-out row", async () => {
    const rows = await rowsHeldOutFrom(
      session,
      channel === "score" ? scorerInTrain(session) : currentReward(session).id,
    );
    const perRow = responsesOf(rows[0]).length;
    const example = rows[Math.floor(turn / perRow) % rows.length];
    return { prompt: example.prompt, response: responsesOf(example)[turn % perRow] };
  });
}
