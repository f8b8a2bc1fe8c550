import { Arena } from "../gpu/arena.ts";
import { layerProjections } from "../hub/projections.ts";
import type { ModelConfig } from "../hub/types.ts";
import { matmul } from "../kernels/matmul.ts";
import { reserveMatrix, reserveWeight } from "../kernels/matrix.ts";
import { writeRows } from "../model/upload.ts";
import { randomFloats, toBf16 } from "./models.ts";
import type { TunedGpu, Workload } from "./workload.ts";

/** output[rows, cols] = input[rows, depth] · weight, `repeats` times over. */
export interface Product {
  rows: number;
  depth: number;
  cols: number;
  backward: boolean;
  repeats: number;
}

/** A layer's fused q/k/v, o, fused gate/up and down: forward, then backward. */
export function layerProducts(config: ModelConfig, size: Pick<Product, "rows" | "repeats">): Product[] {
  return [false, true].flatMap((backward) =>
    Object.values(layerProjections(config, 0)).map((fused) => {
      const [inputs, outputs] = [fused[0].inputs, fused.reduce((sum, { outputs }) => sum + outputs, 0)];
      const [depth, cols] = backward ? [outputs, inputs] : [inputs, outputs];
      return { ...size, depth, cols, backward };
    }),
  );
}

export function productName({ rows, depth, cols, backward }: Product): string {
  return `${backward ? "backward" : "forward"} ${rows}×${depth}×${cols}`;
}

export function productFlops({ rows, depth, cols, repeats }: Product): number {
  return 2 * rows * depth * cols * repeats;
}

/** The weight is laid out as in a checkpoint: [cols, depth] forward, and [depth, cols] backward. */
export function operandsOf(product: Product): Record<"input" | "weight", Float32Array<ArrayBuffer>> {
  const { rows, depth, cols } = product;
  return {
    input: randomFloats(rows * depth, { seed: 1, spread: 1 }),
    weight: randomFloats(depth * cols, { seed: 2, spread: 1 }),
  };
}

/** As Merit trains: the tuned variant, on a bf16 weight. */
export async function matmulWork({ gpu, tuning }: TunedGpu, product: Product): Promise<Workload> {
  const { rows, depth, cols, backward, repeats } = product;
  const arena = new Arena();
  const input = reserveMatrix(arena, "input", rows, depth);
  const output = reserveMatrix(arena, "output", rows, cols);
  const shape = backward ? { rows: depth, cols } : { rows: cols, cols: depth };
  const weight = reserveWeight(arena, "weight", { dtype: "bf16", ...shape }, gpu.limits.shardBytes);
  await arena.commit(gpu, { purpose: "the benchmark" });
  const operands = operandsOf(product);
  writeRows(gpu, weight, 0, toBf16(operands.weight));
  gpu.queue.write(input.buffer, operands.input);
  const variant = backward ? tuning.matmulBackward : tuning.matmulForward;
  const once = [...matmul({ variant, backward, input, weight, output })];
  return {
    async run() {
      await gpu.queue.run(Array.from({ length: repeats }, () => once).flat());
      return gpu.queue.read(output.buffer);
    },
    dispose: () => arena.dispose(),
  };
}
