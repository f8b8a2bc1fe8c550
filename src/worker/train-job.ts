// A training run: prepare, load, step until the end or a stop, and keep the adapter.
import { MeritError } from "../core/errors.ts";
import { formatCount } from "../core/format.ts";
import { writeAdapter } from "../hub/adapter-writer.ts";
import type { Adapter } from "../hub/types.ts";
import { prepareRun } from "../train/prepare.ts";
import { Trainer } from "../train/trainer.ts";
import { chartsOf, keepAdapter, METRICS_FILE, type MetricsLine } from "./adapter-jobs.ts";
import { baseOf, onGpu, releaseAllBut, releaseScorers } from "./device.ts";
import { baseName, type Folder } from "./dropped-files.ts";
import { type Job, runJob, stopJob } from "./jobs.ts";
import { refreshCache } from "./model-jobs.ts";
import { gatherInputs } from "./run-inputs.ts";
import { seenPromptsFile } from "./seen-prompts.ts";
import { releaseSelectors } from "./selectors.ts";
import { type OpenModel, session } from "./session.ts";
import { REWARD_LANES, type RunState, studio } from "./state.ts";
import type { RunFacts } from "./workspace-format.ts";

/** On a software adapter, drawing the charts takes the processor from the run. */
const CHART_INTERVAL_MS = 500;

type RunProgress = Omit<RunFacts, "status">;

/** The weights as they stood at some step, off the GPU. */
interface Snapshot {
  adapter: Adapter;
  lines: MetricsLine[];
  progress: RunProgress;
}

let lastPause: Snapshot | undefined;
let endPause: (() => void) | undefined;

function statusNow(): RunState["status"] | undefined {
  return studio.getState().run?.status;
}

function showStatus(status: RunState["status"]): void {
  studio.setState(({ run }) => ({ run: run && { ...run, status } }));
}

export function pauseRun(): void {
  if (statusNow() === "running") showStatus("pausing");
}

export function resumeRun(): void {
  endPause?.();
}

/** While the run waits, its adapter can score text. */
async function waitForResume(snapshot: Snapshot, model: OpenModel, { signal }: Job): Promise<void> {
  lastPause = snapshot;
  session.paused = { model, adapter: snapshot.adapter };
  signal.addEventListener("abort", resumeRun);
  await new Promise<void>((resolve) => {
    endPause = resolve;
    showStatus("paused");
    if (signal.aborted) resolve();
  });
  session.paused = undefined;
  await stopJob("score");
  await onGpu(releaseScorers);
  showStatus("running");
}

/** Takes steps until the end or a stop, and keeps `progress` and the page up to date. */
async function follow(
  trainer: Trainer,
  model: OpenModel,
  progress: RunProgress,
  job: Job,
): Promise<MetricsLine[]> {
  const lines: MetricsLine[] = [];
  const report = (label: string): void =>
    job.onProgress({ label, done: progress.step, total: progress.totalSteps });
  let shownAt = 0;
  const show = (status = statusNow()!): void => {
    shownAt = performance.now();
    studio.setState({ run: { ...progress, status, ...chartsOf(lines) } });
  };

  const stream = trainer.run(job.signal);
  show("running");
  report("Training");
  try {
    for (;;) {
      const startedAt = performance.now();
      const next = await onGpu(() => stream.next());
      progress.seconds += (performance.now() - startedAt) / 1000;
      if (next.done) break;
      if (!("eval_perplexity" in next.value || "eval_reward" in next.value)) lines.push(next.value);
      progress.step = next.value.step;
      report("Training");
      if (statusNow() === "pausing") {
        show();
        report("Paused");
        const adapter = await onGpu(() => trainer.adapter());
        await waitForResume({ adapter, lines: [...lines], progress: { ...progress } }, model, job);
        report("Training");
      } else if ("eval_loss" in next.value || performance.now() - shownAt > CHART_INTERVAL_MS) show();
    }
  } catch (error) {
    if (!job.signal.aborted) throw error;
  } finally {
    show();
  }
  return lines;
}

function folderOf(adapter: Adapter, model: OpenModel, lines: MetricsLine[]): Folder {
  const files = [...writeAdapter(adapter, model.files)].map(([name, bytes]) => ({
    name,
    blob: new Blob([bytes as Uint8Array<ArrayBuffer>]),
  }));
  const metrics = { name: METRICS_FILE, blob: new Blob(lines.map((line) => `${JSON.stringify(line)}\n`)) };
  return { name: `${baseName(model.choice.name)}-reward`, files: [...files, metrics] };
}

async function run(job: Job): Promise<void> {
  await Promise.all((["plan", "audit", "score", ...REWARD_LANES] as const).map(stopJob));
  await releaseSelectors();
  const data = session.data?.files.map(({ name }) => baseName(name)) ?? [];
  const { model, inputs, seen } = await gatherInputs(job);
  const picks = inputs.examples.length - (session.data?.split?.train.length ?? 0);
  const prepared = await prepareRun(inputs, job);
  const trainer = await onGpu(async () => {
    releaseAllBut(model);
    return Trainer.create(await baseOf(model, job), prepared, job);
  }).finally(refreshCache);

  const { gpu, run: earlier } = studio.getState();
  const progress: RunProgress = {
    model: model.choice.name,
    data:
      data[0] +
      (data.length > 1 ? ` and ${data.length - 1} more` : "") +
      (picks > 0 ? `, with ${formatCount(picks, "pick")}` : ""),
    gpu: gpu.status === "ready" ? gpu.name : "",
    step: 0,
    totalSteps: prepared.totalSteps,
    validationRows: prepared.validation.length,
    seconds: 0,
  };
  const keep = async (snapshot: Snapshot): Promise<RunFacts["status"]> => {
    const status = snapshot.progress.step < progress.totalSteps ? "stopped" : "finished";
    const folder = folderOf(snapshot.adapter, model, snapshot.lines);
    folder.files.push(seenPromptsFile(inputs.examples, seen));
    await keepAdapter(folder, model, snapshot.adapter, { ...snapshot.progress, status });
    return status;
  };
  try {
    const lines = await follow(trainer, model, progress, job);
    if (progress.step === 0) return studio.setState({ run: earlier });
    job.stage("Saving the adapter");
    showStatus(await keep({ adapter: await onGpu(() => trainer.adapter()), lines, progress }));
  } catch (error) {
    showStatus("failed");
    // A laptop that sleeps during a pause loses its device, but not the copy that the pause took.
    if (lastPause) await keep(lastPause);
    throw error;
  } finally {
    lastPause = undefined;
    await onGpu(() => trainer.dispose());
  }
}

export async function train(): Promise<void> {
  if (studio.getState().jobs.train) return;
  await runJob({ lane: "train", label: "Preparing the run", failure: "The run failed" }, (job) =>
    // A browser does not freeze a hidden tab that holds a lock.
    navigator.locks.request("merit-training", { ifAvailable: true }, (lock) => {
      if (!lock) throw new MeritError("Another Merit tab is training. Stop that run or let it finish.");
      return run(job);
    }),
  );
}
