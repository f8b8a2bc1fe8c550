import source from "../../../../shaders/head-norm.wgsl?raw";
import type { HeadNorm } from "../../../ops/ops.ts";
import type { Dispatch } from "../dispatch.ts";
import { defineShader, FLOAT_COST, groupsFor } from "./shader.ts";

const shader = defineShader<{ backward: boolean }>("head-norm", source);

export function* headNorm({ shape, norm, input, output, backward = false }: HeadNorm): Iterable<Dispatch> {
  const { heads, kvHeads, headDim } = shape;
  yield {
    shader: shader({ backward }),
    buffers: { input: input.buffer, weight: norm.weight, output: output.buffer },
    params: { tokens: input.rows, heads, kvHeads, headQuads: headDim / 4, epsilon: norm.epsilon },
    groups: groupsFor(input.rows * (heads + 2 * kvHeads)),
    cost: 5 * FLOAT_COST * input.rows * input.cols,
  };
}
