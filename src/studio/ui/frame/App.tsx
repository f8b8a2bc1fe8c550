import { type ReactNode, useEffect, useRef } from "react";
import { Button } from "../components/Button.tsx";
import { QuestionDialog } from "../components/Confirm.tsx";
import { JobError } from "../components/JobStatus.tsx";
import { Notice } from "../components/Notice.tsx";
import { PANELS } from "../panels/index.ts";
import { useRoute } from "../route.ts";
import { useStudio, worker } from "../studio.ts";
import { DropTarget } from "./DropTarget.tsx";
import { Rail } from "./Rail.tsx";
import { StatusBar } from "./StatusBar.tsx";
import { Welcome } from "./Welcome.tsx";

function Notices(): ReactNode {
  const crash = useStudio((state) => state.crash);
  const storageWarning = useStudio((state) => state.storageWarning);
  return (
    <div className="panel stack frame-notices">
      {crash && (
        <Notice
          tone="error"
          title="Something went wrong"
          actions={<Button onClick={() => location.reload()}>Reload</Button>}
          onDismiss={() => useStudio.setState({ crash: undefined })}
        >
          {crash}
        </Notice>
      )}
      {storageWarning && (
        <Notice tone="warning" title="Work is not being saved" onDismiss={() => void worker.warnOfStorage()}>
          {`${storageWarning} Download any adapter that you want to keep.`}
        </Notice>
      )}
      <JobError channel="drop" />
    </div>
  );
}

export function App(): ReactNode {
  const { panel } = useRoute();
  const started = useStudio((state) => state.started);
  const View = PANELS.find(({ id }) => id === panel)?.View ?? Welcome;
  const main = useRef<HTMLElement>(null);
  const shown = useRef(View);

  // A new panel starts at its top, for the eye and for the keyboard alike.
  useEffect(() => {
    if (shown.current === View) return;
    shown.current = View;
    main.current?.scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [View]);

  return (
    <div className="frame">
      <Rail current={panel} />
      <main ref={main} tabIndex={-1} aria-busy={!started}>
        <Notices />
        {(started || View === Welcome) && <View />}
      </main>
      <StatusBar />
      <QuestionDialog />
      {started && <DropTarget />}
    </div>
  );
}
