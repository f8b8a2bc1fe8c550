// Which prompts an adapter was trained on. The split moves when the data or its share does, so "held out"
// has to be checked against this.
import { SEEN_PROMPTS_FILE } from "../../../toolkit.ts";
import type { Session } from "../session.ts";

/** Empty for an adapter that was trained elsewhere. */
export async function promptsSeenBy(session: Session, adapterId: string): Promise<Set<number>> {
  const files = session.adapters.find(({ facts }) => facts.id === adapterId)?.files;
  const file = files?.find(({ name }) => name === SEEN_PROMPTS_FILE);
  return new Set(file ? new Float64Array(await file.blob.arrayBuffer()) : []);
}
