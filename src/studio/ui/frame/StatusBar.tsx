import { Cpu, MemoryStick, Square } from "lucide-react";
import type { ReactNode } from "react";
import { describeDevice } from "../../../core/device.ts";
import { formatBytes } from "../../../core/format.ts";
import type { JobState, Channel } from "../../worker/state.ts";
import { Button } from "../components/Button.tsx";
import { describeProgress, shareOf } from "../components/JobStatus.tsx";
import { ProgressBar } from "../components/ProgressBar.tsx";
import { useStudio, worker } from "../studio.ts";

function GpuStatus(): ReactNode {
  const gpu = useStudio((state) => state.gpu);
  const absence = gpu.status === "opening" ? "Looking for a GPU" : "No device";
  return (
    <>
      <span className="status-item">
        <Cpu aria-hidden />
        <span className="clip">{gpu.status === "ready" ? describeDevice(gpu) : absence}</span>
        {gpu.status === "ready" && gpu.software && gpu.kind === "webgpu" && (
          <span className="badge">Software</span>
        )}
      </span>
      {gpu.status === "ready" && (
        <span className="status-item fixed" title="Memory in use">
          <MemoryStick aria-hidden />
          <span className="unseen">Memory in use:</span>
          {formatBytes(gpu.allocatedBytes)}{" "}
          {gpu.memoryLimit ? `of ${formatBytes(gpu.memoryLimit)}` : "in use"}
        </span>
      )}
    </>
  );
}

function RunningJobs(): ReactNode {
  const jobs = useStudio((state) => state.jobs);
  const running = (Object.entries(jobs) as [Channel, JobState | undefined][]).flatMap(([channel, job]) =>
    job ? { channel, job } : [],
  );
  return running.map(({ channel, job }) => (
    <div key={channel} className="status-item status-job">
      <span className="clip">{job.label}</span>
      <ProgressBar label={job.label} share={shareOf(job)} />
      <span className={running.length > 1 ? "clip" : undefined}>{describeProgress(job)}</span>
      <Button
        tone="quiet"
        size="compact"
        icon={Square}
        aria-label={`Stop: ${job.label}`}
        disabled={job.stopping}
        onClick={() => void worker.stopJob(channel)}
      />
    </div>
  ));
}

export function StatusBar(): ReactNode {
  return (
    <footer className="status">
      <GpuStatus />
      <span className="grow" />
      <RunningJobs />
    </footer>
  );
}
