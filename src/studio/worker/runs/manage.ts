// Showing, renaming and deleting a run or an adapter. The two share an id and a name.
import { MeritError } from "../../../core/errors.ts";
import { saveAdapters } from "../model/adapters.ts";
import { runJob } from "../jobs.ts";
import { refuseDuringRun } from "../model/choose.ts";
import { showInPanel, heldUnder, publishRuns, unusedName } from "./list.ts";
import { isLive } from "./state.ts";
import { checkMayChange, dropRun } from "./storage.ts";
import { choose, session } from "../session.ts";

function listJob(label: string, failure: string, work: () => Promise<void>): Promise<void> {
  return runJob({ channel: "adapter", label, failure }, () => work().finally(publishRuns));
}

export function showRun(id: string): Promise<void> {
  return listJob("Opening the run", "Could not open the run", async () => {
    if (isLive(heldUnder(id).run?.status)) return;
    refuseDuringRun();
    await showInPanel(id);
    if (heldUnder(id).adapter?.facts.hasHead) await choose({ reward: id });
  });
}

export function renameRun(id: string, text: string): Promise<void> {
  return listJob("Renaming", "Could not rename it", async () => {
    // It names the folder in a download.
    const wanted = text.trim().replace(/[/\\]|^\./g, "-");
    if (wanted === "") throw new MeritError("It needs a name.");
    const name = unusedName(wanted, id);
    const { run, adapter } = heldUnder(id);
    if (run) checkMayChange(run);
    await run?.stored?.update({ name });
    if (adapter) adapter.facts = { ...adapter.facts, name };
    await saveAdapters();
  });
}

export function removeRun(id: string): Promise<void> {
  return listJob("Deleting", "Could not delete it", async () => {
    const { run, adapter } = heldUnder(id);
    if (isLive(run?.status) || run?.isResuming) refuseDuringRun();
    if (run) await dropRun(run);
    session.adapters = session.adapters.filter((each) => each !== adapter);
    await saveAdapters();
  });
}
