// Self-attention with its projections and residual, for decoders and encoders alike. In the last layer
// only the tokens that the head reads go on past attention.
import type { Work } from "../gpu/dispatch.ts";
import { attention, type AttentionArguments, attentionBackward } from "../kernels/attention.ts";
import { gather } from "../kernels/gather.ts";
import { headNorm } from "../kernels/head-norm.ts";
import type { Matrix } from "../kernels/matrix.ts";
import { rope, type RopeArguments } from "../kernels/rope.ts";
import { isCausal } from "./forest.ts";
import { linearBackward, linearForward } from "./linear.ts";
import { forestBuffer, type LayerMemory, tokenRows } from "./pass.ts";

export const ROPE_TABLE = "rope table";

interface Activations {
  attending: AttentionArguments;
  /** Queries, keys and values before Qwen3's head norm. */
  projected: Matrix;
  /** Attention's output, for the rows that go on. */
  attended: Matrix;
}

function activationsOf(memory: LayerMemory): Activations {
  const { pass, layer } = memory;
  const { config, forest, tuning } = pass;
  const weights = pass.weights.layers[layer];
  const qkv = memory.saved("qkv", forest.tokens, weights.qkv.weight.rows);
  const output = memory.saved("attended", forest.tokens, weights.output.weight.cols);
  const logSumExp = memory.saved("logSumExp", forest.tokens, config.heads).buffer;
  const ranges = forestBuffer(pass, "ranges");
  return {
    attending: {
      variant: tuning.attention,
      shape: config,
      visiblePairs: forest.visiblePairs,
      ranges,
      qkv,
      output,
      logSumExp,
    },
    projected: weights.headNorm ? memory.saved("projected", qkv.rows, qkv.cols) : qkv,
    attended: memory.isLast ? memory.inputOf(weights.output, forest.picks) : output,
  };
}

function rotationOf({ pass }: LayerMemory, qkv: Matrix): RopeArguments | undefined {
  if (!isCausal(pass.config)) return undefined;
  const table = pass.workspace.buffer(ROPE_TABLE, qkv.rows * pass.config.headDim);
  return { shape: pass.config, table, positions: forestBuffer(pass, "positions"), qkv };
}

/** output = the layer's input + attention(input) */
export function* attentionBlockForward(memory: LayerMemory, input: Matrix, output: Matrix): Work {
  const { pass } = memory;
  const weights = pass.weights.layers[memory.layer];
  const { attending, projected, attended } = activationsOf(memory);

  yield* linearForward(memory, { linear: weights.qkv, rows: tokenRows(pass), input, output: projected });
  if (weights.headNorm)
    yield headNorm({ shape: pass.config, norm: weights.headNorm, input: projected, output: attending.qkv });
  const rotation = rotationOf(memory, attending.qkv);
  if (!rotation) yield attention(attending);
  else yield* pass.attend?.(memory.layer, attending, rotation) ?? [rope(rotation), attention(attending)];

  let residual = memory.input;
  if (memory.isLast) {
    const indices = forestBuffer(pass, "pickSlots");
    residual = memory.scratch("picked input", output.rows, output.cols);
    yield* gather({ table: memory.input, indices, output: residual });
    yield* gather({ table: attending.output, indices, output: attended });
  }
  yield* linearForward(memory, {
    linear: weights.output,
    rows: memory.tail,
    input: attended,
    residual,
    output,
  });
}

/** Takes its output's gradient from `memory.dOutput`, and leaves the residual's in `memory.dInput`. */
export function* attentionBlockBackward(
  memory: LayerMemory,
  call: { input: Matrix; dInput: Matrix; accumulate?: boolean },
): Work {
  const { pass, dOutput } = memory;
  const weights = pass.weights.layers[memory.layer];
  const { attending, projected, attended } = activationsOf(memory);
  const dAttended = memory.scratch("dAttended", attending.output.rows, attended.cols);
  const dPicked = memory.isLast
    ? memory.scratch("picked dAttended", attended.rows, attended.cols)
    : dAttended;
  const dQkv = memory.scratch("dQkv", projected.rows, projected.cols);
  const deltas = memory.scratch("deltas", projected.rows, pass.config.heads).buffer;

  yield* linearBackward(memory, {
    linear: weights.output,
    rows: memory.tail,
    input: attended,
    dOutput,
    dInput: dPicked,
  });
  if (memory.isLast) {
    const indices = forestBuffer(pass, "pickOfSlot");
    yield* gather({ table: dPicked, indices, output: dAttended });
    yield* gather({ table: dOutput, indices, output: memory.dInput });
  }

  yield* attentionBackward({ ...attending, dOutput: dAttended, deltas, dQkv });
  const rotation = rotationOf(memory, dQkv);
  if (rotation) yield rope({ ...rotation, backward: true });
  if (weights.headNorm)
    yield headNorm({
      shape: pass.config,
      norm: weights.headNorm,
      input: projected,
      output: dQkv,
      backward: true,
    });
  const dInput = memory.layer > pass.parameters.lowestLayer ? call.dInput : undefined;
  yield* linearBackward(memory, {
    ...call,
    linear: weights.qkv,
    rows: tokenRows(pass),
    dOutput: dQkv,
    dInput,
  });
}
