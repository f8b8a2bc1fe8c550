// Where the studio keeps its runs: workspace/runs/<id>, or memory where nothing can be saved.
import { MeritError, SavingError } from "../../../index.ts";
import { type FileStore, mapStore, messageOf, RECORD_FILE, StoredRun, subStore } from "../../../toolkit.ts";
import type { HeldRun, Session } from "../session.ts";
import type { RunBases } from "../workspace/format.ts";

const RUNS = "workspace/runs";

function storeOf(session: Session, id: string): FileStore {
  return subStore(session.workspace.store, `${RUNS}/${id}`);
}

/** One that cannot be read is listed with the reason, and left as it is. */
export async function restoreRuns(session: Session): Promise<void> {
  const { store, writable } = session.workspace;
  for (const id of await store.list(RUNS)) {
    const held: HeldRun = { id };
    try {
      held.stored = await StoredRun.open(storeOf(session, id));
      held.summary = await held.stored?.summary();
    } catch (error) {
      held.error = messageOf(error);
    }
    if (held.stored || held.error) session.runs.push(held);
    // The record is written last, so the tab closed before this was a run.
    else if (writable) await store.remove(`${RUNS}/${id}`).catch(() => undefined);
  }
}

/** Keeps the run that `write` makes. If the storage is full, it lasts until a reload. */
export async function holdRun(
  session: Session,
  write: (store: FileStore) => Promise<StoredRun>,
  bases?: RunBases,
): Promise<HeldRun> {
  const { workspace } = session;
  const id = crypto.randomUUID();
  const lasting = workspace.writable
    ? await write(storeOf(session, id)).catch((error: unknown) => {
        if (!(error instanceof SavingError)) throw error;
        session.warnOfStorage(`${error.message} The run will be lost on reload.`);
      })
    : undefined;
  const stored = lasting ?? (await write(mapStore()));
  const held = { id, stored, summary: await stored.summary(), isTransient: !lasting };
  session.runs.push(held);
  if (bases) await workspace.update({ runBases: { ...workspace.record.runBases, [id]: bases } });
  return held;
}

export function checkMayChange(session: Session, { isTransient }: HeldRun): void {
  if (!isTransient && !session.workspace.writable)
    throw new MeritError(
      "This tab cannot change a saved run, as it does not save. Close any other Merit tab, and reload.",
    );
}

export async function dropRun(session: Session, held: HeldRun): Promise<void> {
  const { workspace } = session;
  checkMayChange(session, held);
  // The record first, so that half a run is never listed.
  await storeOf(session, held.id).remove(RECORD_FILE);
  await workspace.store.remove(`${RUNS}/${held.id}`);
  session.runs = session.runs.filter((each) => each !== held);
  const others = Object.entries(workspace.record.runBases ?? {}).filter(([id]) => id !== held.id);
  await workspace.update({ runBases: Object.fromEntries(others) });
}
