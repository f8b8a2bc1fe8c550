// The feed-forward block. Its activations are the widest, so it runs on chunks of tokens that fit a buffer.
import { pieces } from "../core/pieces.ts";
import { type Matrix, sliceRows } from "../ops/matrix.ts";
import type { Work } from "../ops/ops.ts";
import { blockEnding } from "./block-ending.ts";
import { linearBackward, type LinearCall, linearForward } from "./linear.ts";
import type { LayerMemory } from "./pass.ts";

interface Chunk {
  up: LinearCall;
  /** The activation's input. */
  preActivation: Matrix;
  down: LinearCall;
  rowsOf(matrix: Matrix): Matrix;
}

function chunksOf(memory: LayerMemory, input: Matrix): Chunk[] {
  const { up, down } = memory.weights;
  const chunkRows = Math.max(1, Math.floor(memory.pass.limits.shardBytes / (4 * up.weight.rows)));
  return pieces(input.rows, chunkRows).map(({ first, count }, chunk) => ({
    up: { linear: up, rows: memory.tail, firstRow: first, input: sliceRows(input, first, count) },
    preActivation: memory.saved("preActivation", count, up.weight.rows, chunk),
    down: { linear: down, rows: memory.tail, firstRow: first, input: memory.inputOf(down, count, chunk) },
    rowsOf: (matrix) => sliceRows(matrix, first, count),
  }));
}

/** output = residual + mlp(input). Without an `output`, leaves only what the backward pass needs. */
export function* mlpBlockForward(
  memory: LayerMemory,
  call: { input: Matrix; residual: Matrix; output?: Matrix },
): Work {
  const kind = memory.config.activation;
  const ending = blockEnding(memory, "mlp");
  const { residual, output } = ending.target(call.residual, call.output);
  for (const { up, preActivation, down, rowsOf } of chunksOf(memory, call.input)) {
    yield* linearForward(memory, { ...up, output: preActivation });
    yield { op: "activate", kind, input: preActivation, output: down.input };
    yield* linearForward(memory, {
      ...down,
      residual: residual && rowsOf(residual),
      output: output && rowsOf(output),
    });
  }
  yield* ending.forward(call.residual, call.output);
}

export function* mlpBlockBackward(
  memory: LayerMemory,
  call: { input: Matrix; dOutput: Matrix; dInput: Matrix; accumulate?: boolean },
): Work {
  const kind = memory.config.activation;
  const { dInput, accumulate } = call;
  const dOutput = yield* blockEnding(memory, "mlp").backward(call.dOutput);
  for (const { up, preActivation, down, rowsOf } of chunksOf(memory, call.input)) {
    const dActivated = memory.scratch("dActivated", preActivation.rows, down.input.cols);
    const dPreActivation = memory.scratch("dPreActivation", preActivation.rows, preActivation.cols);
    yield* linearBackward(memory, { ...down, dOutput: rowsOf(dOutput), dInput: dActivated });
    yield { op: "activateBackward", kind, input: preActivation, dOutput: dActivated, dInput: dPreActivation };
    yield* linearBackward(memory, { ...up, dOutput: dPreActivation, dInput: rowsOf(dInput), accumulate });
  }
}
