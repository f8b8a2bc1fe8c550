// A channel's progress and its last failure, in the panel where the work was asked for.
import type { ReactNode } from "react";
import { formatBytes, formatDuration } from "../../../toolkit.ts";
import type { Channel, JobState } from "../../worker/state.ts";
import { useStudio, worker } from "../studio.ts";
import { Button } from "./Button.tsx";
import { Notice } from "./Notice.tsx";
import { ProgressBar } from "./ProgressBar.tsx";

export function shareOf({ done, total }: JobState): number | undefined {
  return total > 0 ? done / total : undefined;
}

export function describeProgress({ done, total, unit, secondsLeft, stopping }: JobState): string {
  if (stopping) return "Stopping";
  const percent = total > 0 ? `${Math.floor((100 * done) / total)}%` : "";
  const bytes = formatBytes(done) + (total > 0 ? ` of ${formatBytes(total)}` : "");
  const left = secondsLeft === undefined ? "" : `${formatDuration(secondsLeft)} left`;
  return [unit === "bytes" ? bytes : percent, left].filter(Boolean).join(" · ");
}

export function JobProgress({ channel }: { channel: Channel }): ReactNode {
  const job = useStudio(({ jobs }) => jobs[channel]);
  if (!job) return null;
  return (
    <div className="card job stack tight">
      <div className="row">
        <strong className="grow clip">{job.label}</strong>
        <span className="muted figures">{describeProgress(job)}</span>
        <Button size="compact" disabled={job.stopping} onClick={() => void worker.stopJob(channel)}>
          Cancel
        </Button>
      </div>
      <ProgressBar label={job.label} share={shareOf(job)} />
    </div>
  );
}

/** The cause may lie far down the panel from where its message appears. */
function reveal(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}

export function JobError({ channel }: { channel: Channel }): ReactNode {
  const error = useStudio(({ errors }) => errors[channel]);
  if (!error) return null;
  return (
    <div ref={reveal} className="revealed">
      <Notice tone="error" title={error.title} onDismiss={() => void worker.setError(channel)}>
        {error.message}
      </Notice>
    </div>
  );
}
