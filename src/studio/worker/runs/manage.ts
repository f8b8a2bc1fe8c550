// Showing, renaming and deleting a run or an adapter. The two share an id and a name.
import { MeritError } from "../../../index.ts";
import { runJob } from "../jobs.ts";
import { saveAdapters } from "../model/adapters.ts";
import { refreshCache, refuseDuringRun } from "../model/choose.ts";
import { choose, type Session } from "../session.ts";
import { heldUnder, publishRuns, showInPanel, unusedName } from "./list.ts";
import { isLive } from "./state.ts";
import { checkMayChange, dropRun } from "./storage.ts";

function listJob(session: Session, label: string, failure: string, work: () => Promise<void>): Promise<void> {
  return runJob(session, "adapter", label, failure, () => work().finally(() => publishRuns(session)));
}

export function showRun(session: Session, id: string): Promise<void> {
  return listJob(session, "Opening the run", "Could not open the run", async () => {
    if (isLive(heldUnder(session, id).run?.status)) return;
    refuseDuringRun(session);
    await showInPanel(session, id);
    if (heldUnder(session, id).adapter?.facts.hasHead) await choose(session, { reward: id });
  });
}

export function renameRun(session: Session, id: string, text: string): Promise<void> {
  return listJob(session, "Renaming", "Could not rename it", async () => {
    // It names the folder in a download.
    const wanted = text.trim().replace(/[/\\]|^\./g, "-");
    if (wanted === "") throw new MeritError("It needs a name.");
    const name = unusedName(session, wanted, id);
    const { run, adapter } = heldUnder(session, id);
    if (run) checkMayChange(session, run);
    await run?.stored?.update({ name });
    if (adapter) adapter.facts = { ...adapter.facts, name };
    await saveAdapters(session);
  });
}

export function removeRun(session: Session, id: string): Promise<void> {
  return listJob(session, "Deleting", "Could not delete it", async () => {
    const { run, adapter } = heldUnder(session, id);
    if (isLive(run?.status) || run?.isResuming) refuseDuringRun(session);
    if (run) await dropRun(session, run);
    session.adapters = session.adapters.filter((each) => each !== adapter);
    await saveAdapters(session);
    await refreshCache(session);
  });
}
