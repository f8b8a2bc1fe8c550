// One step's rollouts, as the policy learns from them: what each token earned is settled once, and every pass
// then trains on that.
import type { Forest } from "../model/forest.ts";
import { forward, type Network, scoreCount, scoresOf, writeForest } from "../model/network.ts";
import {
  SAMPLED_FIELDS,
  type SampledToken,
  SUM_FIELDS,
  type TokenMeans,
  tokenMeans,
} from "../ops/training.ts";
import type { RunSettings } from "./prepare.ts";
import type { Rollout } from "./rollouts.ts";
import type { MicroBatch, TrainStep } from "./train-step.ts";

/** A sampled response, with a number for each of its tokens. What the objective does not need is empty. */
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

/** The responses to one prompt are neighbours, `groupSize` of them. */
export type AdvantageEstimator = (
  responses: readonly MeasuredResponse[],
  settings: RunSettings,
) => Advantages[];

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
  network: Network,
  batches: readonly MicroBatch[],
  signal?: AbortSignal,
): Promise<number[][]> {
  const { backend } = network;
  const result: number[][] = [];
  for (const { forest, indices } of batches) {
    signal?.throwIfAborted();
    const pass = { ...network, forest };
    writeForest(backend, pass.workspace, forest);
    await backend.run(forward(pass), signal);
    const scores = await backend.read(scoresOf(pass), scoreCount(pass));
    const { bySequence, readoutOfTarget } = placesOf(forest);
    bySequence.forEach((places, at) => {
      result[indices[at]] = places.map(
        (place) => scores[pass.head.outputs === "targets" ? place : readoutOfTarget[place]],
      );
    });
  }
  return result;
}

function sampledTokens(
  { forest, indices }: MicroBatch,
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

export async function measureRollouts(
  step: TrainStep,
  advantagesOf: AdvantageEstimator,
  samples: readonly Sample[],
  signal?: AbortSignal,
): Promise<{ batches: MicroBatch[]; estimates: Advantages[] }> {
  const { network, value, reference, run } = step;
  const batches = step.microBatches(
    samples.map(({ prompt, sequence }) => ({
      example: { kind: "prompt", prompt },
      sequences: [sequence],
      target: 0,
    })),
  );
  const scoresBy = async (scorer?: Network): Promise<number[][]> =>
    scorer ? measure(scorer, batches, signal) : [];
  const referenceLogProbs = await scoresBy(reference && { ...network, parameters: reference });
  const logProbs = await scoresBy(value || run.settings.passes > 1 ? network : undefined);
  const values = await scoresBy(value);
  const responses = samples.map(({ reward, truncated }, index) => ({
    reward,
    truncated,
    referenceLogProbs: referenceLogProbs[index],
    logProbs: logProbs[index] ?? [],
    values: values[index] ?? [],
  }));
  const estimates = advantagesOf(responses, run.settings);
  return {
    batches: batches.map((batch) => ({ ...batch, targets: sampledTokens(batch, responses, estimates) })),
    estimates,
  };
}

/** Finds the gradient of one pass over the batches, for the optimiser to apply. */
export async function rolloutPass(
  step: TrainStep,
  batches: readonly MicroBatch[],
  passesDone: number,
  signal?: AbortSignal,
): Promise<TokenMeans & { tokens: number }> {
  const { backend } = step.network;
  const floats = SUM_FIELDS.length * Math.max(...batches.map(({ forest }) => forest.readouts));
  backend.write(step.losses, new Float32Array(floats));
  const marked = batches.map((batch) => ({ ...batch, isOnPolicy: passesDone === 0 }));
  const tokens = await step.forwardBackward(marked, 0, signal);
  return { ...tokenMeans(await backend.read(step.losses, floats)), tokens };
}
