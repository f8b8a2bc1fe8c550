// The trunk: the embeddings, a layer of either kind, and the norm at the end.
import type { Matrix } from "../ops/matrix.ts";
import type { Work } from "../ops/ops.ts";
import { attentionBlockBackward, attentionBlockForward } from "./attention-block.ts";
import { mlpBlockBackward, mlpBlockForward } from "./mlp-block.ts";
import { forestBuffer, LayerMemory, type Pass } from "./pass.ts";

/** Fills the first layer's input. */
export function* embed(memory: LayerMemory): Work {
  const { pass, input } = memory;
  const { words, types, positions, norm } = pass.weights.embeddings;
  const output = norm ? memory.scratch("embedded", input.rows, input.cols) : input;
  yield {
    op: "gather",
    table: words,
    indices: forestBuffer(pass, "ids"),
    scale: pass.config.embeddingScale,
    output,
  };
  for (const [name, table] of [["types", types] as const, ["positions", positions] as const])
    if (table) yield { op: "gather", table, indices: forestBuffer(pass, name), output, accumulate: true };
  if (norm) yield { op: "norm", norm, input: output, output: input };
}

interface Layer {
  /** When recomputing, the layer's output is already known. */
  forward(memory: LayerMemory, isRecomputing: boolean): Work;
  backward(memory: LayerMemory): Work;
}

/** Between the two blocks, before and after the norm. */
function middleOf(memory: LayerMemory): Record<"middle" | "middleNormed", Matrix> {
  const { count } = memory.tail;
  return {
    middle: memory.saved("middle", count, memory.pass.config.hidden),
    middleNormed: memory.inputOf(memory.weights.up, count),
  };
}

/** x + block(norm(x)) */
const preNorm: Layer = {
  *forward(memory, isRecomputing) {
    const { attentionNorm, mlpNorm, qkv } = memory.weights;
    const normed = attentionNorm ? memory.inputOf(qkv, memory.pass.forest.tokens) : memory.input;
    const { middle, middleNormed } = middleOf(memory);
    const output = isRecomputing ? undefined : memory.output;

    if (attentionNorm) yield { op: "norm", norm: attentionNorm, input: memory.input, output: normed };
    yield* attentionBlockForward(memory, normed, middle);
    yield { op: "norm", norm: mlpNorm, input: middle, output: middleNormed };
    yield* mlpBlockForward(memory, { input: middleNormed, residual: middle, output });
  },

  *backward(memory) {
    const { pass, input, dInput, dOutput } = memory;
    const { attentionNorm, mlpNorm, qkv } = memory.weights;
    const normed = attentionNorm ? memory.inputOf(qkv, pass.forest.tokens) : input;
    const { middle, middleNormed } = middleOf(memory);
    const dNormed = memory.scratch("dNormed", input.rows, input.cols);
    const throughNorm = { op: "normBackward", dOutput: dNormed, accumulate: true } as const;

    yield* mlpBlockBackward(memory, { input: middleNormed, dOutput, dInput: dNormed });
    yield { ...throughNorm, norm: mlpNorm, input: middle, dInput: dOutput };
    yield* attentionBlockBackward(memory, { input: normed, dInput: dNormed });
    if (attentionNorm && memory.layer > pass.parameters.lowestLayer)
      yield { ...throughNorm, norm: attentionNorm, input, dInput };
  },
};

/** norm(x + block(x)) */
const postNorm: Layer = {
  *forward(memory, isRecomputing) {
    const { attentionNorm, mlpNorm } = memory.weights;
    const { middle, middleNormed } = middleOf(memory);
    const summed = memory.saved("summed", middle.rows, middle.cols);

    yield* attentionBlockForward(memory, memory.input, middle);
    yield { op: "norm", norm: attentionNorm!, input: middle, output: middleNormed };
    yield* mlpBlockForward(memory, { input: middleNormed, residual: middleNormed, output: summed });
    if (!isRecomputing) yield { op: "norm", norm: mlpNorm, input: summed, output: memory.output };
  },

  *backward(memory) {
    const { attentionNorm, mlpNorm } = memory.weights;
    const { middle, middleNormed } = middleOf(memory);
    const summed = memory.saved("summed", middle.rows, middle.cols);
    const dSummed = memory.scratch("dSummed", middle.rows, middle.cols);

    yield { op: "normBackward", norm: mlpNorm, input: summed, dOutput: memory.dOutput, dInput: dSummed };
    yield* mlpBlockBackward(memory, {
      input: middleNormed,
      dOutput: dSummed,
      dInput: dSummed,
      accumulate: true,
    });
    yield {
      op: "normBackward",
      norm: attentionNorm!,
      input: middle,
      dOutput: dSummed,
      dInput: memory.dOutput,
    };
    yield* attentionBlockBackward(memory, { input: memory.input, dInput: memory.dInput, accumulate: true });
  },
};

const LAYERS = { pre: preNorm, post: postNorm };

export function layerForward(memory: LayerMemory, isRecomputing = false): Work {
  return LAYERS[memory.config.normPlacement].forward(memory, isRecomputing);
}

export function layerBackward(memory: LayerMemory): Work {
  return LAYERS[memory.config.normPlacement].backward(memory);
}

/** What a head reads, a row for each readout or for every token: the last layer's output, after the final norm if there is one. */
export function featuresOf(pass: Pass): Matrix {
  const { input } = LayerMemory.ofHead(pass);
  return pass.weights.finalNorm ? pass.workspace.matrix("features", input.rows, input.cols) : input;
}

/** Where a head leaves the gradient of its features. */
export function dFeaturesOf(pass: Pass): Matrix {
  const { dInput } = LayerMemory.ofHead(pass);
  return pass.weights.finalNorm ? pass.workspace.matrix("dFeatures", dInput.rows, dInput.cols) : dInput;
}

export function* finalNormForward(pass: Pass): Work {
  const { finalNorm: norm } = pass.weights;
  if (norm) yield { op: "norm", norm, input: LayerMemory.ofHead(pass).input, output: featuresOf(pass) };
}

export function* finalNormBackward(pass: Pass): Work {
  const { finalNorm: norm } = pass.weights;
  const { input, dInput } = LayerMemory.ofHead(pass);
  if (norm) yield { op: "normBackward", norm, input, dOutput: dFeaturesOf(pass), dInput };
}
