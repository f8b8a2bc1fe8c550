// Start, pause, resume, stop and download, for the run that a panel shows.
import { ArrowRight, Download, Pause, Play, Square } from "lucide-react";
import type { ReactNode } from "react";
import { canResume, isLive, type RunState, type Trains } from "../../worker/runs/state.ts";
import { continueRun, downloadAdapter, PANEL_OF_RUN } from "../actions.ts";
import { hrefOf } from "../route.ts";
import { useStudio, worker } from "../studio.ts";
import { Button, LinkButton } from "./Button.tsx";
import { Notice } from "./Notice.tsx";

interface RunControlsProps {
  run?: RunState;
  /** The adapter that can be downloaded. */
  adapterId?: string;
  start: { label: string; disabled: boolean; onClick: () => void };
}

export function RunControls({ run, adapterId, start }: RunControlsProps): ReactNode {
  const status = isLive(run?.status) ? run?.status : undefined;
  const job = useStudio(({ jobs }) => jobs.train !== undefined);
  const isStopping = useStudio(({ jobs }) => jobs.train?.stopping);
  const hasDevice = useStudio(({ device }) => device.status === "ready");
  const unfinished = useStudio(({ runs }) => runs.find((each) => each.id === run?.id && canResume(each)));
  // One button throughout, so that the keyboard's focus stays on it from start to finish.
  const main = !status
    ? start
    : status === "paused"
      ? { label: "Resume", onClick: () => void worker.resumeRun(), disabled: isStopping }
      : {
          label: status === "pausing" ? "Pausing" : "Pause",
          onClick: () => void worker.pauseRun(),
          disabled: isStopping,
        };
  const pauses = status === "running" || status === "pausing";
  return (
    <>
      {status && (
        <Button icon={Square} disabled={isStopping} onClick={() => void worker.stopJob("train")}>
          Stop
        </Button>
      )}
      <Button
        tone={status === "paused" || !run ? "primary" : undefined}
        icon={pauses ? Pause : Play}
        disabled={main.disabled}
        onClick={main.onClick}
      >
        {main.label}
      </Button>
      {adapterId && !status && (
        <Button
          tone={run && !unfinished ? "primary" : undefined}
          icon={Download}
          onClick={() => void downloadAdapter(adapterId)}
        >
          Download the adapter
        </Button>
      )}
      {unfinished && (
        <Button
          tone="primary"
          icon={Play}
          disabled={job || !hasDevice}
          onClick={() => continueRun(unfinished)}
        >
          Resume
        </Button>
      )}
    </>
  );
}

/** Says so while the device is taken by the other panel's run. */
export function OtherRunNotice({ own }: { own: Trains }): ReactNode {
  const training = useStudio((state) => state.training);
  if (!training || training === own) return null;
  const link = (
    <LinkButton size="compact" icon={ArrowRight} href={hrefOf(PANEL_OF_RUN[training])}>
      Watch it
    </LinkButton>
  );
  return (
    <Notice
      tone="info"
      title={`A ${training === "reward" ? "reward model" : "policy"} is training`}
      actions={link}
    >
      It has the device to itself. Another run can start when it ends.
    </Notice>
  );
}
