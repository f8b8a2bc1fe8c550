// The whole network, from token ids to scores and back.
import type { Backend } from "../backends/backend.ts";
import { MeritError } from "../core/errors.ts";
import type { ModelConfig, TokenSequence } from "../hub/types.ts";
import type { DeviceBuffer } from "../ops/arena.ts";
import type { Matrix } from "../ops/matrix.ts";
import type { Work } from "../ops/ops.ts";
import { ropeTable } from "../ops/rope-table.ts";
import type { ScoreHeadOperands } from "../ops/training.ts";
import { ROPE_TABLE } from "./attention-block.ts";
import { decoder } from "./decoder.ts";
import { encoder } from "./encoder.ts";
import type { Family } from "./family.ts";
import type { Forest } from "./forest.ts";
import { lmHeadBackward, lmHeadForward } from "./lm-head.ts";
import type { Capacity } from "./micro-batches.ts";
import { forestBuffer, LayerMemory, type Pass, type Training } from "./pass.ts";
import type { Workspace } from "./workspace.ts";

/** A model with an adapter and room to run it. */
export interface Network extends Omit<Pass, "forest" | "training"> {
  backend: Backend;
  capacity: Capacity;
  /** Writes a forest together with the frozen layers' output, so that passes can skip them. */
  frozen?: {
    write(forest: Forest, sequences: readonly TokenSequence[], signal?: AbortSignal): Promise<void>;
  };
}

const FAMILIES: Record<ModelConfig["family"], Family> = {
  llama: decoder,
  qwen2: decoder,
  qwen3: decoder,
  bert: encoder,
};

let lastSentinel = 0;

/** A number for the device to write into a readback, exact in f32 and never zero. */
export function nextSentinel(): number {
  lastSentinel = (lastSentinel % 2 ** 24) + 1;
  return lastSentinel;
}

/** A device that has run out of memory may go on answering, with zeros or with old values. */
export function checkSentinel(found: number, sentinel: number): void {
  if (found !== sentinel)
    throw new MeritError(
      "The GPU returned no result for its last work. It may have run out of memory or been reset.",
    );
}

export function featuresOf({ workspace, forest, config }: Pass): Matrix {
  return workspace.matrix("features", forest.readouts, config.hidden);
}

export function scoreCount({ forest, perToken, outputWeight }: Pass): number {
  if (!perToken) return forest.sequences;
  return outputWeight ? (forest.targets ?? 0) : forest.readouts;
}

/** The scores, then the sentinel, which a policy's scores for each token go without. */
export function scoresOf(pass: Pass): DeviceBuffer {
  return pass.workspace.buffer("scores", scoreCount(pass) + 1);
}

function headArguments(pass: Pass): ScoreHeadOperands {
  const { shards, headShard, headStart } = pass.parameters;
  return {
    sequences: scoreCount(pass),
    features: featuresOf(pass),
    featureRows: pass.perToken ? undefined : forestBuffer(pass, "readoutOfSequence"),
    parameters: shards[headShard],
    headStart,
  };
}

/** Runs the layers that no adapter touches, and leaves their output in `frozenOutputOf(pass)`. */
export function* forwardFrozen(pass: Pass): Work {
  const family = FAMILIES[pass.config.family];
  yield* family.embed(new LayerMemory(pass, 0));
  for (let layer = 0; layer < pass.parameters.lowestLayer; layer++)
    yield* family.forward(new LayerMemory(pass, layer), false);
}

export function frozenOutputOf(pass: Pass): Matrix {
  return new LayerMemory(pass, pass.parameters.lowestLayer).input;
}

export function* forwardToFeatures(pass: Pass): Work {
  const { family, layers } = pass.config;
  if (!pass.skipsFrozen) yield* forwardFrozen(pass);
  for (let layer = pass.parameters.lowestLayer; layer < layers; layer++)
    yield* FAMILIES[family].forward(new LayerMemory(pass, layer), false);
  yield* FAMILIES[family].finish(new LayerMemory(pass, layers), featuresOf(pass));
}

export function* forward(pass: Pass, sentinel = 0): Work {
  yield* forwardToFeatures(pass);
  const { outputWeight: weight } = pass;
  const result = { scores: scoresOf(pass), sentinel };
  if (weight) yield* lmHeadForward(pass, { weight, features: featuresOf(pass) }, result);
  else yield { op: "scoreHead", ...headArguments(pass), ...result };
}

/** Adds to the gradients. */
export function* backward(pass: Pass & { training: Training }, dScores: DeviceBuffer): Work {
  const { config, parameters, training } = pass;
  const family = FAMILIES[config.family];
  const dFeatures = pass.workspace.matrix("dFeatures", pass.forest.readouts, config.hidden);
  const gradients = training.gradients[parameters.headShard];
  const { outputWeight: weight } = pass;
  if (weight) yield* lmHeadBackward(pass, { weight, features: featuresOf(pass) }, { dScores, dFeatures });
  else
    yield {
      op: "scoreHeadBackward",
      ...headArguments(pass),
      hasBias: parameters.hasBias,
      dScores,
      dFeatures,
      gradients,
    };
  yield* family.finishBackward(new LayerMemory(pass, config.layers), dFeatures);
  for (let layer = config.layers - 1; layer >= parameters.lowestLayer; layer--) {
    const memory = new LayerMemory(pass, layer);
    // The last layer's activations are still in place.
    if (training.recompute && !memory.isLast) yield* family.forward(memory, true);
    yield* family.backward(memory);
  }
}

/** Fills the tables that depend only on a workspace's size. */
export function writeTables(backend: Backend, workspace: Workspace, config: ModelConfig): void {
  const table = workspace.find(ROPE_TABLE);
  if (table && config.family !== "bert")
    backend.write(table, ropeTable(config, table.bytes / 4 / config.headDim));
}

export function writeForest(
  backend: Backend,
  workspace: Workspace,
  { arrays }: { arrays: Partial<Forest["arrays"]> },
): void {
  for (const [name, values] of Object.entries(arrays)) {
    const buffer = workspace.find(name);
    if (buffer) backend.write(buffer, values);
  }
}
