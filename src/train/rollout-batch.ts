// One step's rollouts, as the policy learns from them: what each token earned is settled once, and every pass
// then trains on that.
import type { Forest } from "../model/forest.ts";
import { forward, scoreCount, scoresOf, writeForest } from "../model/network.ts";
import type { Pass } from "../model/pass.ts";
import {
  SAMPLED_FIELDS,
  type SampledToken,
  SUM_FIELDS,
  type TokenMeans,
  tokenMeans,
} from "../ops/training.ts";
import { type FilledBatch, type Learner, microBatchesOf } from "./learner.ts";
import type { Advantages, MeasuredResponse, RolloutObjective } from "./objectives/objective.ts";
import type { Rollout } from "./rollouts.ts";

type Sample = Pick<Rollout, "prompt" | "sequence" | "reward" | "truncated">;

/** Where each of a forest's sequences has its tokens among the targets, and the readout that predicts each target. */
function placesOf({ sequences, arrays }: Forest): { bySequence: number[][]; readoutOfTarget: number[] } {
  const { sequenceStarts = [], sequenceTargets = [], targetStarts = [] } = arrays;
  return {
    bySequence: Array.from({ length: sequences }, (_, index) => [
      ...sequenceTargets.slice(sequenceStarts[index], sequenceStarts[index + 1]),
    ]),
    readoutOfTarget: [...targetStarts.slice(1)].flatMap((end, readout) =>
      Array<number>(end - targetStarts[readout]).fill(readout),
    ),
  };
}

/** Each response's tokens, as `network` scores them in the forests that training will use. */
async function measure(
  { network: { backend } }: Learner,
  network: Omit<Pass, "forest">,
  batches: readonly FilledBatch[],
  signal?: AbortSignal,
): Promise<number[][]> {
  const result: number[][] = [];
  for (const { forest, indices } of batches) {
    signal?.throwIfAborted();
    const pass = { ...network, forest };
    writeForest(backend, pass.workspace, forest);
    await backend.run(forward(pass), signal);
    const scores = await backend.read(scoresOf(pass), scoreCount(pass));
    const { bySequence, readoutOfTarget } = placesOf(forest);
    bySequence.forEach((places, at) => {
      result[indices[at]] = places.map((place) => scores[pass.outputWeight ? place : readoutOfTarget[place]]);
    });
  }
  return result;
}

function sampledTokens(
  { forest, indices }: FilledBatch,
  responses: MeasuredResponse[],
  estimates: Advantages[],
): number[] {
  const tokens: SampledToken[] = [];
  placesOf(forest).bySequence.forEach((places, at) => {
    const { logProbs, referenceLogProbs, values } = responses[indices[at]];
    const { advantages, valueTargets = [] } = estimates[indices[at]];
    places.forEach((place, token) => {
      tokens[place] = {
        logProb: logProbs[token] ?? 0,
        referenceLogProb: referenceLogProbs[token],
        advantage: advantages[token],
        value: values[token] ?? 0,
        valueTarget: valueTargets[token] ?? 0,
      };
    });
  });
  return tokens.flatMap((token) => SAMPLED_FIELDS.map((field) => token[field]));
}

export class RolloutBatch {
  readonly estimates: Advantages[];
  private readonly learner: Learner;
  private readonly batches: FilledBatch[];
  private passesDone = 0;

  private constructor(learner: Learner, batches: FilledBatch[], estimates: Advantages[]) {
    this.learner = learner;
    this.batches = batches;
    this.estimates = estimates;
  }

  static async measure(
    learner: Learner,
    objective: RolloutObjective,
    samples: readonly Sample[],
    signal?: AbortSignal,
  ): Promise<RolloutBatch> {
    const { network, valueNetwork, reference, settings } = learner.plan;
    const batches = microBatchesOf(
      learner.plan,
      samples.map(({ prompt, sequence }) => ({
        example: { kind: "prompt", prompt },
        sequences: [sequence],
        target: 0,
      })),
    );
    const scoresBy = async (scorer?: typeof network): Promise<number[][]> =>
      scorer ? measure(learner, scorer, batches, signal) : [];
    const referenceLogProbs = await scoresBy(reference && { ...network, parameters: reference });
    const logProbs = await scoresBy(valueNetwork || settings.passes > 1 ? network : undefined);
    const values = await scoresBy(valueNetwork);
    const responses = samples.map(({ reward, truncated }, index) => ({
      reward,
      truncated,
      referenceLogProbs: referenceLogProbs[index],
      logProbs: logProbs[index] ?? [],
      values: values[index] ?? [],
    }));
    const estimates = objective.advantagesOf(responses, settings);
    const filled = batches.map((batch) => ({
      ...batch,
      targets: sampledTokens(batch, responses, estimates),
    }));
    return new RolloutBatch(learner, filled, estimates);
  }

  /** Finds one pass's gradient, for the learner to apply. */
  async accumulate(signal?: AbortSignal): Promise<TokenMeans & { tokens: number }> {
    const { learner } = this;
    const { backend } = learner.network;
    const floats = SUM_FIELDS.length * Math.max(...this.batches.map(({ forest }) => forest.readouts));
    const isOnPolicy = this.passesDone++ === 0;
    backend.write(learner.plan.losses, new Float32Array(floats));
    const tokens = await learner.accumulateBatches(
      this.batches.map((batch) => ({ ...batch, isOnPolicy })),
      0,
      signal,
    );
    return { ...tokenMeans(await backend.read(learner.plan.losses, floats)), tokens };
  }
}
