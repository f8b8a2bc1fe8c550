// The run under way: started or resumed, followed until its end or a stop, and kept with its adapter.
import { MeritError } from "../../../core/errors.ts";
import { RunSaver } from "../../../runs/run-saver.ts";
import { type RunNotice, Trainer } from "../../../train/trainer.ts";
import { StoredRun } from "../../../runs/stored-run.ts";
import type { SampledResponse } from "../../../train/rollouts.ts";
import { headNoteOf } from "../../../train/prepare.ts";
import { selectAdapter } from "../model/adapters.ts";
import { compareAnswers } from "../policy/compare.ts";
import { onGpu, releaseScorers } from "../device.ts";
import { type Job, runJob, stopJob } from "../jobs.ts";
import { refreshCache } from "../model/choose.ts";
import { isPolicyObjective, objectiveOf } from "../policy/choices.ts";
import { keepRunAdapter } from "../runs/adapter.ts";
import { HEAD_NOTE, showInPanel, heldUnder, publishProgress, publishRuns } from "../runs/list.ts";
import { engineOpener, newRunParts, type RunParts, storedRunParts } from "./parts.ts";
import type { RunStatus, StepSamples, Trains } from "../runs/state.ts";
import { checkMayChange, dropRun, holdRun } from "../runs/storage.ts";
import { SEEN_PROMPTS_FILE } from "./seen-prompts.ts";
import { releaseSamplers } from "../best-of/samplers.ts";
import { type HeldRun, session, warnOfStorage } from "../session.ts";
import type { Form } from "./settings-form.ts";
import { REWARD_CHANNELS, studio } from "../state.ts";

/** On a software adapter, drawing the charts takes the processor from the run. */
const CHART_INTERVAL_MS = 500;
const SHOWN = { prompts: 2, answers: 4 };

let live: HeldRun | undefined;
let endPause: (() => void) | undefined;

function showStatus(status: RunStatus): void {
  live!.status = status;
  publishProgress(live!.id);
}

export function pauseRun(): void {
  if (live?.status === "running") showStatus("pausing");
}

export function resumeRun(): void {
  endPause?.();
}

function shownSamples(samples: SampledResponse[], step: number, groupSize: number): StepSamples {
  const groups = Array.from({ length: Math.min(SHOWN.prompts, samples.length / groupSize) }, (_, group) => {
    const ranked = samples
      .slice(group * groupSize, (group + 1) * groupSize)
      .sort((a, b) => b.reward - a.reward);
    const count = Math.min(SHOWN.answers, groupSize);
    const spread = Array.from(
      { length: count },
      (_, at) => ranked[Math.round((at * (groupSize - 1)) / (count - 1 || 1))],
    );
    return {
      prompt: ranked[0].prompt.at(-1)?.content ?? "",
      answers: spread.map(({ response, truncated, reward, judge }) => ({
        text: response,
        truncated,
        reward,
        judge,
      })),
    };
  });
  return { step, groups };
}

/** While a reward run waits, its adapter can score text. */
async function waitForResume(trainer: Trainer, { model }: RunParts, { signal }: Job): Promise<void> {
  const adapter = trainer.adapter();
  if (adapter?.head) session.paused = { model, adapter };
  signal.addEventListener("abort", resumeRun);
  await new Promise<void>((resolve) => {
    endPause = resolve;
    showStatus("paused");
    if (signal.aborted) resolve();
  });
  if (session.paused) {
    session.paused = undefined;
    await stopJob("score");
    await onGpu(releaseScorers);
  }
  showStatus("running");
}

function noteProgress(held: HeldRun, { step, seconds, lines, finished }: Trainer): void {
  const { gpu } = studio.getState();
  const device = gpu.status === "ready" ? gpu.name : undefined;
  held.summary = { ...held.summary, status: finished ? "finished" : "paused", step, seconds, lines, device };
}

/** Takes steps until the end or a stop, and keeps the page up to date. */
async function follow(held: HeldRun, trainer: Trainer, parts: RunParts, job: Job): Promise<void> {
  const report = (label: string): void =>
    job.onProgress({ label, done: trainer.step, total: parts.prepared.totalSteps });
  const stream = trainer.run(job);
  for (let shownAt = 0; ;) {
    const { done, value: line } = await onGpu(() => stream.next());
    if (done) return;
    noteProgress(held, trainer);
    report("Training");
    if (held.status === "pausing" && trainer.step > 0) {
      await onGpu(() => trainer.save());
      noteProgress(held, trainer);
      report("Paused");
      await waitForResume(trainer, parts, job);
      report("Training");
    } else if ("eval_rows" in line || performance.now() - shownAt > CHART_INTERVAL_MS) {
      shownAt = performance.now();
      publishProgress(held.id);
    }
  }
}

/** Whatever ends the run, its last checkpoint becomes its adapter. */
async function drive(held: HeldRun, parts: RunParts, job: Job): Promise<void> {
  const stored = held.stored!;
  const onNotice = ({ kind, message }: RunNotice): void => {
    if (kind === "unsaved" || kind === "saved-again")
      return warnOfStorage(kind === "unsaved" ? message : undefined);
    held.recoveryNotice = message;
    publishProgress(held.id);
  };
  const onSamples = (samples: SampledResponse[], step: number): void => {
    held.samples = shownSamples(samples, step, parts.prepared.settings.groupSize);
  };
  Object.assign((live = held), { status: "running", recoveryNotice: undefined, error: undefined });
  let trainer: Trainer | undefined;
  let status: RunStatus | undefined;
  try {
    await showInPanel(held.id);
    const saver = await RunSaver.open(stored, parts.prepared, { onNotice });
    trainer = new Trainer(parts.prepared, { open: engineOpener(parts), saver, onNotice, onSamples });
    await follow(held, trainer, parts, job);
  } catch (error) {
    if (job.signal.aborted) return;
    status = "failed";
    throw error;
  } finally {
    job.stage("Saving the adapter");
    await onGpu(() => trainer?.release());
    held.summary = await stored.summary().catch(() => held.summary);
    if (trainer) noteProgress(held, trainer);
    const adapter = trainer?.adapter();
    // A run that has lost checkpoints goes on from before its adapter, which stays until the run has caught up.
    const keptStep = heldUnder(held.id).adapter?.facts.run?.step ?? 0;
    if (trainer && trainer.step < keptStep) {
      held.recoveryNotice = `It had lost checkpoints and is back at step ${trainer.step}, so its adapter and curves of step ${keptStep} are kept.`;
    } else if (adapter)
      await keepRunAdapter(held, { model: parts.model, adapter }).then(() => selectAdapter(held.id));
    [held.status, live] = [status, undefined];
  }
}

/** The weights come first, while the panel still shows their download and the run before. */
async function load(parts: RunParts, job: Job): Promise<void> {
  await onGpu(() => engineOpener(parts)(job)).finally(refreshCache);
}

async function start(form: Form, job: Job): Promise<string> {
  const { parts, fresh, bases, seen } = await newRunParts(form, job);
  await load(parts, job);
  const headNote = await headNoteOf(parts.model.files, parts.prepared, job);
  if (headNote) fresh.notes = { ...fresh.notes, [HEAD_NOTE]: headNote };
  job.stage("Saving the run");
  const held = await holdRun((store) => StoredRun.create(store, fresh), bases);
  if (seen.size > 0)
    await held
      .stored!.attach(SEEN_PROMPTS_FILE, new Uint8Array(Float64Array.from(seen).buffer))
      .catch(() => undefined);
  const { shownAdapter, shownPolicy } = session.workspace.record;
  try {
    await drive(held, parts, job);
    return held.id;
  } finally {
    if (held.summary?.step === 0) {
      await dropRun(held);
      await session.workspace.update({ shownAdapter, shownPolicy });
    }
  }
}

async function takeGpu(trains: Trains, work: (job: Job) => Promise<string>): Promise<void> {
  if (studio.getState().jobs.train) return;
  const spec = { channel: "train", errorChannel: trains === "policy" ? "policy" : "train" } as const;
  const id = await runJob({ ...spec, label: "Preparing the run", failure: "The run failed" }, (job) =>
    // A browser does not freeze a hidden tab that holds a lock.
    navigator.locks.request("merit-training", { ifAvailable: true }, async (lock) => {
      if (!lock) throw new MeritError("Another Merit tab is training. Stop that run or let it finish.");
      studio.setState({ training: trains });
      try {
        await Promise.all(
          (["plan", "policyPlan", "audit", "score", ...REWARD_CHANNELS] as const).map(stopJob),
        );
        await releaseSamplers();
        return await work(job);
      } finally {
        studio.setState({ training: undefined });
        publishRuns();
      }
    }),
  );
  if (id && trains === "policy" && heldUnder(id).run?.summary?.status === "finished")
    await compareAnswers(id);
}

export function train(): Promise<void> {
  return takeGpu("reward", (job) => start("reward", job));
}

export function trainPolicy(): Promise<void> {
  return takeGpu("policy", (job) => start(objectiveOf(studio.getState()), job));
}

/** Goes on with a stored run from its last checkpoint. */
export function continueRun(id: string): Promise<void> {
  const held = heldUnder(id).run!;
  return takeGpu(
    isPolicyObjective(held.stored?.record.settings.objective) ? "policy" : "reward",
    async (job) => {
      checkMayChange(held);
      held.isResuming = true;
      try {
        const parts = await storedRunParts(held, job);
        await load(parts, job);
        await drive(held, parts, job);
        return id;
      } finally {
        held.isResuming = false;
      }
    },
  );
}
