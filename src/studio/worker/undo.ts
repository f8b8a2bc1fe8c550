// The way back from a change that replaced the user's work. Each topic keeps its last, until a reload.
import type { Session } from "./session.ts";
import type { UndoTopic } from "./state.ts";
import type { KeptFiles } from "./workspace/format.ts";

export interface Undo {
  /** What happened, as a sentence. */
  text: string;
  /** The workspace keeps these for as long as the offer stands. */
  files?: (KeptFiles | undefined)[];
  restore: () => Promise<unknown>;
}

/** Call it before the change is saved, which would remove the files. Without an undo, withdraws the offer. */
export function offerUndo(session: Session, topic: UndoTopic, undo?: Undo): void {
  session.undos[topic] = undo;
  session.workspace.spared = Object.values(session.undos).flatMap((each) => each?.files ?? []);
  session.publish({ undos: { ...session.state.undos, [topic]: undo?.text } });
}

export function dismissUndo(session: Session, topic: UndoTopic): void {
  offerUndo(session, topic);
}

/** The offer stands if it could not be restored. */
export async function undo(session: Session, topic: UndoTopic): Promise<void> {
  if (await session.undos[topic]?.restore()) offerUndo(session, topic);
}
