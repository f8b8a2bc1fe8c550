// How a block's last projection joins the residual stream: within its own matmul, or through a norm.
import type { Matrix } from "../ops/matrix.ts";
import type { Op, Work } from "../ops/ops.ts";
import type { LayerMemory } from "./pass.ts";

interface BlockEnding {
  /** What the projection adds, and where it writes. */
  target(residual: Matrix, output?: Matrix): { residual?: Matrix; output?: Matrix };
  /** What follows the projection. */
  forward(residual: Matrix, output?: Matrix): Work;
  /** Returns the gradient of the projection's output. */
  backward(dOutput: Matrix): Generator<Op, Matrix>;
}

export function blockEnding(memory: LayerMemory, block: "attention" | "mlp"): BlockEnding {
  const norm = memory.weights.outputNorms?.[block];
  const shape = [memory.tail.count, memory.pass.config.hidden] as const;
  const input = norm && memory.saved(`${block} output`, ...shape);
  return {
    target: (residual, output) => (input ? { output: input } : { residual, output }),
    *forward(residual, output) {
      if (input && output) yield { op: "norm", norm, input, residual, output };
    },
    *backward(dOutput) {
      if (!input) return dOutput;
      const dInput = memory.scratch("dProjected", ...shape);
      yield { op: "normBackward", norm, input, dOutput, dInput };
      return dInput;
    },
  };
}
