import { Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import type { UndoTopic } from "../../worker/state.ts";
import { useStudio, worker } from "../studio.ts";
import { Button } from "./Button.tsx";
import { Notice } from "./Notice.tsx";

/** Says what was replaced, for as long as it can be brought back. */
export function UndoNotice({ topic }: { topic: UndoTopic }): ReactNode {
  const text = useStudio(({ undos }) => undos[topic]);
  if (!text) return null;
  const undo = (
    <Button size="compact" icon={Undo2} onClick={() => void worker.undo(topic)}>
      Undo
    </Button>
  );
  return (
    <Notice tone="info" actions={undo} onDismiss={() => void worker.dismissUndo(topic)}>
      {text}
    </Notice>
  );
}
