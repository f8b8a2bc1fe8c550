import source from "../../../../shaders/qk-norm.wgsl?raw";
import type { QkNorm } from "../../../ops/ops.ts";
import type { Dispatch } from "../dispatch.ts";
import { defineShader, FLOAT_COST, groupsFor } from "./shader.ts";

const shader = defineShader<{ backward: boolean }>("qk-norm", source);

export function* qkNorm({ shape, norm, input, output, backward = false }: QkNorm): Iterable<Dispatch> {
  const { heads, kvHeads, headDim } = shape;
  yield {
    shader: shader({ backward }),
    buffers: { input: input.buffer, weight: norm.weight, output: output.buffer },
    params: { tokens: input.rows, heads, kvHeads, headQuads: headDim / 4, epsilon: norm.epsilon },
    groups: groupsFor(input.rows * (heads + 2 * kvHeads)),
    cost: 5 * FLOAT_COST * input.rows * input.cols,
  };
}
