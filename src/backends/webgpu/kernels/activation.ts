import source from "../../../../shaders/activation.wgsl?raw";
import math from "../../../../shaders/common/math.wgsl?raw";
import { isGated } from "../../../architectures/types.ts";
import type { Activate, ActivateBackward } from "../../../ops/ops.ts";
import type { Dispatch } from "../dispatch.ts";
import { defineShader, FLOAT_COST, groupsFor } from "./shader.ts";

const shader = defineShader<{ kind: string; gated: boolean; backward: boolean }>("activation", math, source);

export function* activate(op: Activate | ActivateBackward): Iterable<Dispatch> {
  const backward = op.op === "activateBackward";
  const { rows, cols } = backward ? op.dOutput : op.output;
  yield {
    shader: shader({ kind: op.kind, gated: isGated(op.kind), backward }),
    buffers: {
      input: op.input.buffer,
      ...(backward ? { dOutput: op.dOutput.buffer, dInput: op.dInput.buffer } : { output: op.output.buffer }),
    },
    params: { rows, cols: cols / 4, cap: op.cap ?? 1 },
    groups: groupsFor((rows * cols) / 4),
    cost: 5 * FLOAT_COST * rows * cols,
  };
}
