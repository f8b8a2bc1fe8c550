// Llama, Qwen2 and Qwen3: RMSNorm before each block, SwiGLU, and one more norm at the end.
import type { Matrix } from "../ops/matrix.ts";
import type { Work } from "../ops/ops.ts";
import { attentionBlockBackward, attentionBlockForward } from "./attention-block.ts";
import type { Family } from "./family.ts";
import { mlpBlockBackward, mlpBlockForward } from "./mlp-block.ts";
import { forestBuffer, type LayerMemory } from "./pass.ts";

function activationsOf(memory: LayerMemory): Record<"normed" | "middle" | "middleNormed", Matrix> {
  const { weights, forest, config } = memory.pass;
  const { qkv, up } = weights.layers[memory.layer];
  return {
    normed: memory.inputOf(qkv, forest.tokens),
    middle: memory.saved("middle", memory.tail.count, config.hidden),
    middleNormed: memory.inputOf(up, memory.tail.count),
  };
}

function* embed({ pass, input }: LayerMemory): Work {
  yield {
    op: "gather",
    table: pass.weights.embeddings.words,
    indices: forestBuffer(pass, "ids"),
    output: input,
  };
}

function* forward(memory: LayerMemory, isRecomputing: boolean): Work {
  const { attentionNorm, mlpNorm } = memory.pass.weights.layers[memory.layer];
  const { normed, middle, middleNormed } = activationsOf(memory);
  const output = isRecomputing ? undefined : memory.output;

  yield { op: "norm", norm: attentionNorm, input: memory.input, output: normed };
  yield* attentionBlockForward(memory, normed, middle);
  yield { op: "norm", norm: mlpNorm, input: middle, output: middleNormed };
  yield* mlpBlockForward(memory, { kind: "swiglu", input: middleNormed, residual: middle, output });
}

function* backward(memory: LayerMemory): Work {
  const { pass, input, dInput, dOutput } = memory;
  const { attentionNorm, mlpNorm } = pass.weights.layers[memory.layer];
  const { normed, middle, middleNormed } = activationsOf(memory);
  const dNormed = memory.scratch("dNormed", input.rows, input.cols);

  yield* mlpBlockBackward(memory, { kind: "swiglu", input: middleNormed, dOutput, dInput: dNormed });
  yield {
    op: "normBackward",
    norm: mlpNorm,
    input: middle,
    dOutput: dNormed,
    dInput: dOutput,
    accumulate: true,
  };
  yield* attentionBlockBackward(memory, { input: normed, dInput: dNormed });
  if (memory.layer === pass.parameters.lowestLayer) return;
  yield { op: "normBackward", norm: attentionNorm, input, dOutput: dNormed, dInput, accumulate: true };
}

function* finish({ pass, input }: LayerMemory, features: Matrix): Work {
  yield { op: "norm", norm: pass.weights.outerNorm, input, output: features };
}

function* finishBackward({ pass, input, dInput }: LayerMemory, dFeatures: Matrix): Work {
  yield { op: "normBackward", norm: pass.weights.outerNorm, input, dOutput: dFeatures, dInput };
}

export const decoder: Family = { embed, forward, backward, finish, finishBackward };
