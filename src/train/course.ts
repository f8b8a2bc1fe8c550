// What the loop asks of a kind of objective: to take a step, and to validate.
import type { JobOptions } from "../core/job.ts";
import type { Reward } from "../core/reward.ts";
import type { BaseModel } from "../model/base-model.ts";
import type { Learner } from "./learner.ts";
import type { RolloutMetrics, RolloutValidation, StepMetrics, Validation } from "./metrics.ts";
import type { PreparedRun } from "./prepare.ts";
import type { SampledResponse } from "./rollouts.ts";
import type { TrainerState } from "./trainer-state.ts";

export interface TrainerOptions {
  /** Go on from here. The run must be prepared as it was then. */
  resume?: TrainerState;
  /** The most memory that the plan may take, to try again with less. */
  memoryBytes?: number;
  /** GRPO and PPO: what the policy is trained against, and a second scorer that is only watched. */
  reward?: Reward;
  judge?: Reward;
  /** GRPO and PPO: called with each step's samples, before it learns from them. */
  onSamples?(samples: SampledResponse[], step: number): void;
}

export interface CourseRequest extends TrainerOptions {
  base: BaseModel;
  prepared: PreparedRun;
  job: JobOptions;
}

export type StepResult = Pick<StepMetrics, "loss" | "grad_norm" | "tokens" | "skipped"> &
  Partial<RolloutMetrics>;

export interface Course {
  readonly learner: Learner;
  readonly labelScale: number;
  /** Whether a validation before the first step would tell anything. */
  readonly startsTrained: boolean;
  readonly referenceTargets?: Float32Array;
  /** A step that is stopped changes nothing. */
  step(stepsDone: number, learningRate: number, signal?: AbortSignal): Promise<StepResult>;
  validate(step: number, signal?: AbortSignal): Promise<Validation | RolloutValidation>;
  dispose(): void;
}
