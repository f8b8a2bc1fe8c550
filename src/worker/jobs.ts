// Everything slow runs as a job: it reports progress, can be stopped, and turns a failure into a message.
import { messageOf } from "../core/errors.ts";
import type { JobOptions, Progress } from "../core/job.ts";
import { type Fault, type JobState, type Lane, studio } from "./state.ts";

export interface Job extends Required<JobOptions> {
  /** Begins a stage of unknown length. */
  stage(label: string): void;
}

interface JobSpec {
  lane: Lane;
  label: string;
  /** The title of the message if it fails. */
  failure: string;
  /** The lane that shows the failure, if another panel asked for the job. */
  faultLane?: Lane;
}

const PUBLISH_INTERVAL_MS = 150;
const MS_BEFORE_FORECAST = 1500;

const latest = new Map<Lane, { controller: AbortController; ended: Promise<unknown> }>();

function showJob(lane: Lane, job: JobState | undefined): void {
  studio.setState(({ jobs }) => ({ jobs: { ...jobs, [lane]: job } }));
}

export function setFault(lane: Lane, fault?: Fault): void {
  studio.setState(({ faults }) => ({ faults: { ...faults, [lane]: fault } }));
}

/** Publishes a few times a second, with the time left at the pace since the label last changed. */
function reporter(lane: Lane, signal: AbortSignal): (progress: Progress) => void {
  let stage = { label: "", done: 0, time: 0 };
  let publishedAt = 0;
  return (progress) => {
    const time = performance.now();
    if (progress.label !== stage.label || progress.done < stage.done) stage = { ...progress, time };
    else if (time - publishedAt < PUBLISH_INTERVAL_MS) return;
    publishedAt = time;
    const elapsed = time - stage.time;
    const canForecast =
      elapsed > MS_BEFORE_FORECAST && progress.done > stage.done && progress.total > progress.done;
    const secondsLeft = ((elapsed / 1000) * (progress.total - progress.done)) / (progress.done - stage.done);
    showJob(lane, {
      ...progress,
      secondsLeft: canForecast ? secondsLeft : undefined,
      stopping: signal.aborted,
    });
  };
}

/** Resolves when the lane is idle. */
export async function stopJob(lane: Lane): Promise<void> {
  const shown = studio.getState().jobs[lane];
  if (shown) showJob(lane, { ...shown, stopping: true });
  latest.get(lane)?.controller.abort();
  await latest.get(lane)?.ended;
}

/** Stops the lane's current job and takes its place. Gives undefined if the job fails or is stopped. */
export function runJob<T>(
  { lane, label, failure, faultLane = lane }: JobSpec,
  work: (job: Job) => Promise<T>,
): Promise<T | undefined> {
  const idle = stopJob(lane);
  const controller = new AbortController();
  const { signal } = controller;
  const onProgress = reporter(lane, signal);
  const job: Job = { signal, onProgress, stage: (name) => onProgress({ label: name, done: 0, total: 0 }) };
  job.stage(label);

  async function run(): Promise<T | undefined> {
    try {
      await idle;
      signal.throwIfAborted();
      setFault(faultLane);
      return await work(job);
    } catch (error) {
      if (!signal.aborted) setFault(faultLane, { title: failure, message: messageOf(error) });
      return undefined;
    } finally {
      if (latest.get(lane)?.controller === controller) showJob(lane, undefined);
    }
  }

  const ended = run();
  latest.set(lane, { controller, ended });
  return ended;
}
