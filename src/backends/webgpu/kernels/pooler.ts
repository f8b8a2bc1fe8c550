import biasSource from "../../../../shaders/bias-gradient.wgsl?raw";
import poolSource from "../../../../shaders/mean-pool.wgsl?raw";
import type { BiasGradient, MeanPool } from "../../../ops/ops.ts";
import type { Dispatch } from "../dispatch.ts";
import { defineShader, FLOAT_COST, groupsFor } from "./shader.ts";

const poolShader = defineShader<{ backward: boolean }>("mean-pool", poolSource);
const biasShader = defineShader("bias-gradient", biasSource)({});

export function* meanPool({ tokens, pooled, slots, ranges, backward = false }: MeanPool): Iterable<Dispatch> {
  const [input, output] = backward ? [pooled, tokens] : [tokens, pooled];
  yield {
    shader: poolShader({ backward }),
    buffers: { slots, ranges, input: input.buffer, output: output.buffer },
    params: { rows: pooled.rows, cols: pooled.cols / 4 },
    groups: groupsFor((pooled.rows * pooled.cols) / 4),
    cost: FLOAT_COST * tokens.rows * tokens.cols,
  };
}

export function* biasGradient({ dOutput, gradient }: BiasGradient): Iterable<Dispatch> {
  const { rows, cols } = dOutput;
  yield {
    shader: biasShader,
    buffers: { dOutput: dOutput.buffer, gradients: gradient.buffer },
    params: { rows, cols: cols / 4, start: gradient.start / 4 },
    groups: groupsFor(cols / 4),
    cost: FLOAT_COST * rows * cols,
  };
}
