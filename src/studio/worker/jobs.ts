// Everything slow runs as a job: it reports progress, can be stopped, and turns a failure into a message.
import { messageOf } from "../../core/errors.ts";
import type { JobOptions, Progress } from "../../core/job.ts";
import { type JobFailure, type JobState, type Channel, studio } from "./state.ts";

export interface Job extends Required<JobOptions> {
  /** Begins a stage of unknown length. */
  stage(label: string): void;
}

interface JobSpec {
  channel: Channel;
  label: string;
  /** The title of the message if it fails. */
  failure: string;
  /** The channel that shows the failure, if another panel asked for the job. */
  errorChannel?: Channel;
}

const PUBLISH_INTERVAL_MS = 150;
const MS_BEFORE_FORECAST = 1500;

const latest = new Map<Channel, { controller: AbortController; ended: Promise<unknown> }>();

function showJob(channel: Channel, job: JobState | undefined): void {
  studio.setState(({ jobs }) => ({ jobs: { ...jobs, [channel]: job } }));
}

export function setError(channel: Channel, error?: JobFailure): void {
  studio.setState(({ errors }) => ({ errors: { ...errors, [channel]: error } }));
}

/** Publishes a few times a second, with the time left at the throughput since the label last changed. */
function reporter(channel: Channel, signal: AbortSignal): (progress: Progress) => void {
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
    showJob(channel, {
      ...progress,
      secondsLeft: canForecast ? secondsLeft : undefined,
      stopping: signal.aborted,
    });
  };
}

/** Resolves when the channel is idle. */
export async function stopJob(channel: Channel): Promise<void> {
  const shown = studio.getState().jobs[channel];
  if (shown) showJob(channel, { ...shown, stopping: true });
  latest.get(channel)?.controller.abort();
  await latest.get(channel)?.ended;
}

/** Stops the channel's current job and takes its place. Gives undefined if the job fails or is stopped. */
export function runJob<T>(
  { channel, label, failure, errorChannel = channel }: JobSpec,
  work: (job: Job) => Promise<T>,
): Promise<T | undefined> {
  const idle = stopJob(channel);
  const controller = new AbortController();
  const { signal } = controller;
  const onProgress = reporter(channel, signal);
  const job: Job = { signal, onProgress, stage: (name) => onProgress({ label: name, done: 0, total: 0 }) };
  job.stage(label);

  async function run(): Promise<T | undefined> {
    try {
      await idle;
      signal.throwIfAborted();
      setError(errorChannel);
      return await work(job);
    } catch (error) {
      if (!signal.aborted) setError(errorChannel, { title: failure, message: messageOf(error) });
      return undefined;
    } finally {
      if (latest.get(channel)?.controller === controller) showJob(channel, undefined);
    }
  }

  const ended = run();
  latest.set(channel, { controller, ended });
  return ended;
}
