// BERT: LayerNorm after each block, GELU, and a pooler on the first token.
import { MeritError } from "../core/errors.ts";
import type { Matrix } from "../ops/matrix.ts";
import type { Work } from "../ops/ops.ts";
import { attentionBlockBackward, attentionBlockForward } from "./attention-block.ts";
import type { Family } from "./family.ts";
import { linearBackward, type LinearCall, linearForward } from "./linear.ts";
import { mlpBlockBackward, mlpBlockForward } from "./mlp-block.ts";
import { forestBuffer, type LayerMemory } from "./pass.ts";

function activationsOf(memory: LayerMemory): Record<"middle" | "middleNormed" | "summed", Matrix> {
  const { weights, config } = memory.pass;
  return {
    middle: memory.saved("middle", memory.tail.count, config.hidden),
    middleNormed: memory.inputOf(weights.layers[memory.layer].up, memory.tail.count),
    summed: memory.saved("summed", memory.tail.count, config.hidden),
  };
}

function* embed(memory: LayerMemory): Work {
  const { pass, input } = memory;
  const { words, types, positions } = pass.weights.embeddings;
  const output = memory.scratch("embedded", input.rows, input.cols);
  yield { op: "gather", table: words, indices: forestBuffer(pass, "ids"), output };
  if (types)
    yield { op: "gather", table: types, indices: forestBuffer(pass, "types"), output, accumulate: true };
  if (positions)
    yield {
      op: "gather",
      table: positions,
      indices: forestBuffer(pass, "positions"),
      output,
      accumulate: true,
    };
  yield { op: "norm", norm: pass.weights.outerNorm, input: output, output: input };
}

function* forward(memory: LayerMemory, isRecomputing: boolean): Work {
  const { attentionNorm, mlpNorm } = memory.pass.weights.layers[memory.layer];
  const { middle, middleNormed, summed } = activationsOf(memory);

  yield* attentionBlockForward(memory, memory.input, middle);
  yield { op: "norm", norm: attentionNorm, input: middle, output: middleNormed };
  yield* mlpBlockForward(memory, {
    kind: "gelu",
    input: middleNormed,
    residual: middleNormed,
    output: summed,
  });
  if (!isRecomputing) yield { op: "norm", norm: mlpNorm, input: summed, output: memory.output };
}

function* backward(memory: LayerMemory): Work {
  const { attentionNorm, mlpNorm } = memory.pass.weights.layers[memory.layer];
  const { middle, middleNormed, summed } = activationsOf(memory);
  const dSummed = memory.scratch("dSummed", summed.rows, summed.cols);

  yield { op: "normBackward", norm: mlpNorm, input: summed, dOutput: memory.dOutput, dInput: dSummed };
  yield* mlpBlockBackward(memory, {
    kind: "gelu",
    input: middleNormed,
    dOutput: dSummed,
    dInput: dSummed,
    accumulate: true,
  });
  yield { op: "normBackward", norm: attentionNorm, input: middle, dOutput: dSummed, dInput: memory.dOutput };
  yield* attentionBlockBackward(memory, { input: memory.input, dInput: memory.dInput, accumulate: true });
}

function poolerCall(memory: LayerMemory): LinearCall & { output: Matrix } {
  const { pass, input, tail } = memory;
  const linear = pass.parameters.pooler ?? pass.weights.pooler;
  if (!linear)
    throw new MeritError("Neither this checkpoint nor the adapter has the pooler that the score head reads.");
  return { linear, input, rows: tail, output: memory.saved("pooled", input.rows, input.cols) };
}

function* finish(memory: LayerMemory, features: Matrix): Work {
  const call = poolerCall(memory);
  yield* linearForward(memory, call);
  yield { op: "activate", kind: "tanh", input: call.output, output: features };
}

function* finishBackward(memory: LayerMemory, dFeatures: Matrix): Work {
  const call = poolerCall(memory);
  const dPooled = memory.scratch("dPooled", dFeatures.rows, dFeatures.cols);
  yield { op: "activateBackward", kind: "tanh", input: call.output, dOutput: dFeatures, dInput: dPooled };
  yield* linearBackward(memory, { ...call, dOutput: dPooled, dInput: memory.dInput });
}

export const encoder: Family = { embed, forward, backward, finish, finishBackward };
