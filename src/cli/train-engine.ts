// The device's side of `merit train`: the base and the scorers, loaded once, and again whenever the device is lost.
import type { JobOptions } from "../core/job.ts";
import { estimateRun } from "../train/estimate.ts";
import type { RunModels } from "../train/trainer.ts";
import { Bases } from "./bases.ts";
import { type DeviceFlags, openDevice } from "./device.ts";
import type { RunParts } from "./resume-input.ts";
import { loadScorer } from "./scorer-input.ts";
import { say } from "./terminal.ts";
import { describePlan } from "./train-report.ts";

export function engineOpener(
  { model, prepared, reward, judge }: RunParts,
  flags: DeviceFlags,
): (job: JobOptions) => Promise<RunModels> {
  let engine: RunModels | undefined;
  return async (job) => {
    if (engine && !engine.base.backend.failure) return engine;
    engine?.base.backend.destroy();
    const backend = await openDevice(model, flags, job);
    if (!engine) {
      await backend.tune(job);
      say(describePlan(prepared, estimateRun(prepared, backend)));
    }
    const bases = new Bases(flags, backend);
    try {
      return (engine = {
        base: await bases.load(model, job),
        reward: reward && (await loadScorer(reward, bases, job)),
        judge: judge && (await loadScorer(judge, bases, job)),
      });
    } catch (error) {
      backend.destroy();
      throw error;
    }
  };
}
