// What an encoder has between its features and the score head: the pooling, a dense layer, an activation, and
// perhaps a norm.
import { finishesEveryToken, type PoolerConfig } from "../../architectures/types.ts";
import { MeritError } from "../../core/errors.ts";
import type { DeviceBuffer } from "../../ops/arena.ts";
import type { Matrix, Weight } from "../../ops/matrix.ts";
import type { Op, Work } from "../../ops/ops.ts";
import { dFeaturesOf, featuresOf } from "../layers.ts";
import { linearBackward, type LinearCall, linearForward } from "../linear.ts";
import { forestBuffer, LayerMemory, type Pass, readoutRows, type Training } from "../pass.ts";

/** A row for each sequence. */
function rowsNamed({ workspace, forest, config }: Pass, name: string): Matrix {
  return workspace.matrix(name, forest.readouts, config.hidden);
}

export function poolerOutputOf(pass: Pass): Matrix {
  return rowsNamed(pass, pass.weights.poolerNorm ? "pooler's norm" : "activated");
}

function inputOf(pass: Pass): Matrix {
  return finishesEveryToken(pass.config) ? rowsNamed(pass, "pooled") : featuresOf(pass);
}

function pooling(pass: Pass, tokens: Matrix, pooled: Matrix, backward: boolean): Op {
  const slots = forestBuffer(pass, "readoutSlots");
  if (pass.config.scoreHead.pooling === "mean")
    return { op: "meanPool", tokens, pooled, slots, ranges: forestBuffer(pass, "ranges"), backward };
  return backward
    ? { op: "gather", table: pooled, indices: forestBuffer(pass, "readoutOfSlot"), output: tokens }
    : { op: "gather", table: tokens, indices: slots, output: pooled };
}

function frozenCall(pass: Pass): LinearCall {
  const linear = pass.parameters.pooler ?? pass.weights.pooler;
  if (!linear) {
    const path = pass.config.scoreHead.pooler?.path;
    throw new MeritError(
      `Neither this checkpoint nor the adapter has ${path}, the pooler that the score head reads.`,
    );
  }
  return { linear, input: inputOf(pass), rows: readoutRows(pass) };
}

/** A trained dense layer, among the parameters or in a `buffer` that is laid out like them. */
function trainedIn({ parameters, config }: Pass, buffer: DeviceBuffer): { weight: Weight; bias: Matrix } {
  const { weightStart, biasStart } = parameters.trainedPooler!;
  const [rows, cols] = [config.hidden, config.hidden];
  return {
    weight: { dtype: "f32", rows, cols, shards: [{ buffer, firstRow: 0, rows, start: weightStart }] },
    bias: { buffer, start: biasStart, rows: 1, cols },
  };
}

export function* poolerForward(pass: Pass, { activation: kind }: PoolerConfig): Work {
  const { shards, headShard, trainedPooler } = pass.parameters;
  const norm = pass.weights.poolerNorm;
  const [input, dense, activated] = [inputOf(pass), rowsNamed(pass, "dense"), rowsNamed(pass, "activated")];
  if (finishesEveryToken(pass.config)) yield pooling(pass, featuresOf(pass), input, false);
  if (trainedPooler) yield { op: "matmul", input, ...trainedIn(pass, shards[headShard]), output: dense };
  else yield* linearForward(LayerMemory.ofHead(pass), { ...frozenCall(pass), output: dense });
  yield { op: "activate", kind, input: dense, output: activated };
  if (norm) yield { op: "norm", norm, input: activated, output: poolerOutputOf(pass) };
}

function* trainedBackward(pass: Pass & { training: Training }, dOutput: Matrix, dInput: Matrix): Work {
  const { shards, headShard, trainedPooler } = pass.parameters;
  const gradients = pass.training.gradients[headShard];
  const { weight } = trainedIn(pass, shards[headShard]);
  yield { op: "matmul", backward: true, input: dOutput, weight, output: dInput };
  yield { op: "biasGradient", dOutput, gradient: trainedIn(pass, gradients).bias };
  // A whole weight's gradient is that of LoRA's A, at full rank.
  yield {
    op: "loraGradient",
    parts: [{ firstCol: 0, cols: weight.cols, matrixStart: trainedPooler!.weightStart, dropoutKey: 0 }],
    activations: inputOf(pass),
    lowRank: dOutput,
    matrices: gradients,
    scale: 1,
    dropoutRate: 0,
    prefixHashes: readoutRows(pass).prefixHashes,
    firstToken: 0,
  };
}

/** From the gradient of `poolerOutputOf(pass)` to that of the features. */
export function* poolerBackward(
  pass: Pass & { training: Training },
  { activation: kind }: PoolerConfig,
  dOutput: Matrix,
): Work {
  const norm = pass.weights.poolerNorm;
  const pools = finishesEveryToken(pass.config);
  const dActivated = norm ? rowsNamed(pass, "dPoolerActivated") : dOutput;
  const dDense = rowsNamed(pass, "dDense");
  const dInput = pools ? rowsNamed(pass, "dPooled") : dFeaturesOf(pass);
  if (norm)
    yield { op: "normBackward", norm, input: rowsNamed(pass, "activated"), dOutput, dInput: dActivated };
  yield {
    op: "activateBackward",
    kind,
    input: rowsNamed(pass, "dense"),
    dOutput: dActivated,
    dInput: dDense,
  };
  if (pass.parameters.trainedPooler) yield* trainedBackward(pass, dDense, dInput);
  else yield* linearBackward(LayerMemory.ofHead(pass), { ...frozenCall(pass), dOutput: dDense, dInput });
  if (pools) yield pooling(pass, dFeaturesOf(pass), dInput, true);
}
