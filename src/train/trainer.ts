// The one training loop. What a step and a validation are depends on the objective's course.
import type { JobOptions } from "../core/job.ts";
import type { Adapter } from "../hub/types.ts";
import type { BaseModel } from "../model/base-model.ts";
import type { Course, TrainerOptions } from "./course.ts";
import type { MetricsLine } from "./metrics.ts";
import { isRolloutObjective, OBJECTIVES } from "./objectives/index.ts";
import type { PreparedRun } from "./prepare.ts";
import { RolloutCourse } from "./rollout-course.ts";
import { RowCourse } from "./row-course.ts";
import { learningRateAt, stepsPerEpoch } from "./schedule.ts";
import { exportedAdapter, type TrainerState } from "./trainer-state.ts";

export type { TrainerOptions };

export class Trainer {
  /** Steps done. */
  step: number;
  private readonly prepared: PreparedRun;
  private readonly course: Course;
  private lastValidatedStep: number;

  private constructor(prepared: PreparedRun, course: Course, resume?: TrainerState) {
    this.prepared = prepared;
    this.course = course;
    this.step = resume?.step ?? 0;
    this.lastValidatedStep = resume?.lastValidatedStep ?? (course.startsTrained ? -1 : 0);
  }

  static async create(
    base: BaseModel,
    prepared: PreparedRun,
    job: JobOptions = {},
    options: TrainerOptions = {},
  ): Promise<Trainer> {
    if (base.quantize !== prepared.base.quantize) throw new Error("The base is not held as the run asks.");
    const objective = OBJECTIVES[prepared.settings.objective];
    const request = { ...options, base, prepared, job };
    const course = await (isRolloutObjective(objective)
      ? RolloutCourse.create(request, objective)
      : RowCourse.create(request, objective));
    try {
      if (options.resume) course.learner.restore(options.resume);
    } catch (error) {
      course.dispose();
      throw error;
    }
    return new Trainer(prepared, course, options.resume);
  }

  /** The memory that the plan takes. */
  get bytes(): number {
    return this.course.learner.plan.arena.bytes;
  }

  /** Goes on from wherever the last call stopped. To pause, stop pulling. */
  async *run(signal?: AbortSignal): AsyncGenerator<MetricsLine> {
    const { totalSteps, settings, train, validation } = this.prepared;
    for (;;) {
      const isDue = this.step % settings.evalSteps === 0 || this.step === totalSteps;
      if (isDue && validation.length > 0 && this.step > this.lastValidatedStep) {
        const line = await this.course.validate(this.step, signal);
        this.lastValidatedStep = this.step;
        yield line;
      }
      if (this.step >= totalSteps) return;
      const started = performance.now();
      const learningRate = learningRateAt(this.step, totalSteps, settings);
      const result = await this.course.step(this.step, learningRate, signal);
      this.step++;
      yield {
        step: this.step,
        ...result,
        learning_rate: learningRate,
        epoch: this.step / stepsPerEpoch(train.length, settings.batchSize),
        seconds: (performance.now() - started) / 1000,
      };
    }
  }

  async adapter(): Promise<Adapter> {
    const { learner, labelScale } = this.course;
    return exportedAdapter({ trained: { weights: await learner.read() }, labelScale });
  }

  /** Ask between two lines of `run`, or after it was stopped. */
  async state(): Promise<TrainerState> {
    const { step, lastValidatedStep } = this;
    const { learner, labelScale, referenceTargets } = this.course;
    return {
      ...(await learner.state()),
      step,
      lastValidatedStep,
      labelScale,
      ...(referenceTargets && { referenceTargets: referenceTargets.slice() }),
    };
  }

  dispose(): void {
    this.course.dispose();
  }
}
