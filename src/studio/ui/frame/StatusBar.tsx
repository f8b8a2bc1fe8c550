import { Cpu, MemoryStick, Square } from "lucide-react";
import type { ReactNode } from "react";
import { describeDevice, formatBytes } from "../../../toolkit.ts";
import type { Channel, JobState } from "../../worker/state.ts";
import { Button } from "../components/Button.tsx";
import { describeProgress, shareOf } from "../components/JobStatus.tsx";
import { ProgressBar } from "../components/ProgressBar.tsx";
import { useStudio, worker } from "../studio.ts";

function DeviceStatus(): ReactNode {
  const device = useStudio((state) => state.device);
  const absence = device.status === "opening" ? "Looking for a device" : "No device";
  return (
    <>
      <span className="status-item">
        <Cpu aria-hidden />
        <span className="clip">{device.status === "ready" ? describeDevice(device) : absence}</span>
        {device.status === "ready" && device.software && device.kind === "webgpu" && (
          <span className="badge">Software</span>
        )}
      </span>
      {device.status === "ready" && (
        <span className="status-item fixed" title="Memory in use">
          <MemoryStick aria-hidden />
          <span className="unseen">Memory in use:</span>
          {formatBytes(device.allocatedBytes)}{" "}
          {device.memoryLimit ? `of ${formatBytes(device.memoryLimit)}` : "in use"}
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
      <DeviceStatus />
      <span className="grow" />
      <RunningJobs />
    </footer>
  );
}
