import type { Example } from "../../core/example.ts";
import type { Settings } from "../../core/settings.ts";
import type { TokenSequence } from "../../hub/types.ts";
import type { RowLoss, RowLossOperands } from "../../ops/training.ts";
import type { Evaluation } from "../metrics.ts";

export interface Row {
  example: Example;
  /** One for each response, or for each turn of a demonstration that is learnt; or the prompt to sample from. */
  sequences: TokenSequence[];
  /** A scored row's label, or a pair's margin. */
  target: number;
}

/** Training sees labels divided by `scale`, and a fresh head starts out predicting `mean`. */
export interface LabelUnits {
  mean: number;
  scale: number;
}

interface Facts {
  /** A reward model scores by its head; a policy, by its responses' log-probability. */
  trains: "reward" | "policy";
  /** The examples that it trains on, and how to say so. */
  kind: Example["kind"];
  needs: string;
  targetOf?(example: Example, settings: Settings): number;
  /** For a target that depends on how the starting policy scores the row's sequences. */
  targetFromReference?(scores: number[], settings: Settings): number;
  unitsOf?(rows: readonly Row[]): LabelUnits;
  /** What a step's loss is a mean over, if not its rows. */
  divisorOf?(rows: readonly Row[]): number;
  /** The weight of staying close to the reference, unless set. Objectives without it have no reference. */
  beta?: number;
}

/** Learns from the responses that the rows hold. */
export interface Objective extends Facts {
  loss(args: RowLossOperands, settings: Settings): RowLoss;
  /** `scores` has one for each sequence of the validation rows. */
  evaluate(scores: number[], run: { validation: Row[]; train: Row[]; settings: Settings }): Evaluation;
}

/** A sampled response, with a number for each of its tokens. What the objective did not ask for is empty. */
export interface MeasuredResponse {
  reward: number;
  truncated: boolean;
  referenceLogProbs: number[];
  logProbs: number[];
  values: number[];
}

export interface Advantages {
  advantages: number[];
  valueTargets?: number[];
}

/** Learns from responses that the policy writes, and that a reward model scores. */
export interface RolloutObjective extends Facts {
  /** The KL is then part of the rewards, which needs the policy's log-probabilities, and not part of the loss. */
  hasValueModel: boolean;
  /** For each response. Those to one prompt are neighbours, `groupSize` of them. */
  advantagesOf(
    responses: readonly MeasuredResponse[],
    settings: Settings & { beta: number; groupSize: number },
  ): Advantages[];
}
