// How much of the browser's storage is in use, and whether the browser may take it back.
import { type ReactNode, useCallback, useState } from "react";
import { formatBytes } from "../../../../toolkit.ts";
import { askToPersist } from "../../actions.ts";
import { Button } from "../../components/Button.tsx";
import { useAnswer } from "../../hooks.ts";
import { useStudio } from "../../studio.ts";

export function StorageNote(): ReactNode {
  const count = useStudio(({ runs }) => runs.length);
  const [wasAsked, setWasAsked] = useState(false);
  const ask = useCallback(async () => {
    const [{ usage = 0 }, isPersistent] = await Promise.all([
      navigator.storage.estimate(),
      navigator.storage.persisted(),
    ]);
    return { usage, isPersistent, count, wasAsked };
  }, [count, wasAsked]);
  const { value } = useAnswer(ask);
  if (!value) return null;
  const safety = value.isPersistent
    ? "The browser will keep them until you clear the site's data."
    : value.wasAsked
      ? "The browser declined to promise that it will keep them, so export what matters. Bookmarking the page can change its mind."
      : "The browser may remove them when the disk runs low.";
  return (
    <div className="row muted small">
      <p role="status">{`Runs, data and cached models take ${formatBytes(value.usage)}. ${safety}`}</p>
      {!value.isPersistent && !wasAsked && (
        <Button size="compact" onClick={() => void askToPersist().then(() => setWasAsked(true))}>
          Ask it to keep them
        </Button>
      )}
    </div>
  );
}
