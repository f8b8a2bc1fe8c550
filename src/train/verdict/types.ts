import type { ObjectiveName } from "../../core/settings.ts";

export interface RunVerdict {
  outcome: "better" | "unclear" | "worse" | "diverged";
  title: string;
  /** The figures that it rests on. */
  sentence: string;
  advice?: string;
}

/** What a run's curves are judged by. Runs that an older Merit began, and lone adapters, lack some of it. */
export interface RunContext {
  objective?: ObjectiveName;
  learningRate?: number;
  /** Merit's own choice for this model and objective. */
  defaultLearningRate?: number;
  /** Of the training labels of scored rows: the loss of a model that has learnt nothing. */
  labelVariance?: number;
}

export const Z_95 = 1.96;
/** With fewer, an interval from the normal distribution is too narrow, and nothing is claimed. */
export const FEWEST_ROWS = 20;
