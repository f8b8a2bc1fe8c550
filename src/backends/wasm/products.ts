// Matmuls and LoRA, as launches of wasm/product.ts.
import { shardProduct, type WeightFormat } from "../../ops/matrix.ts";
import type { Lora, Matmul } from "../../ops/ops.ts";
import { at, FLOAT_COST, type Launch, type Machine, type Pointer } from "./launch.ts";

export const FORMATS: WeightFormat[] = ["f32", "bf16", "f16", "int8", "nf4"];
const DROPOUT = { none: 0, left: 1, right: 2, output: 3 };

/** Widening a weight takes as long as multiplying it with this many rows. */
const WIDENING_ROWS: Record<WeightFormat, number> = { f32: 5, bf16: 4, f16: 7, int8: 6, nf4: 9 };

/**
 * Blocks of the output, from the most frugal down. Each widens its own weights and copies its own rows, so a smaller one
 * repeats more of that. Widths are whole tiles of any shape, and 96 columns of weights fit in a core's second cache.
 */
const BLOCKS = [
  { rows: 512, cols: 96 },
  { rows: 256, cols: 96 },
  { rows: 128, cols: 96 },
  { rows: 128, cols: 48 },
  { rows: 64, cols: 48 },
  { rows: 64, cols: 24 },
];
/** With fewer, threads stand idle for long at a launch's end. */
const BLOCKS_PER_THREAD = 6;

const PLAIN = {
  leftTransposed: false,
  rightStart: 0,
  bias: undefined,
  residual: undefined,
  scale: 1,
  dropped: DROPOUT.none,
  hashes: undefined,
  key: 0,
  threshold: 0,
};

/** How it is cut depends on the threads, and no sum depends on how it is cut. */
function product(
  { rows, cols, depth, format }: Record<"rows" | "cols" | "depth", number> & { format: WeightFormat },
  args: Launch["args"],
  { tile, threads }: Machine,
): Launch {
  const count = (size: (typeof BLOCKS)[number]): number =>
    Math.ceil(rows / size.rows) * Math.ceil(cols / size.cols);
  const block =
    BLOCKS.find((size) => threads === 1 || count(size) >= BLOCKS_PER_THREAD * threads) ??
    BLOCKS[BLOCKS.length - 1];
  const blockRows = tile.tileHeight * Math.ceil(rows / Math.ceil(rows / block.rows) / tile.tileHeight);
  const [down, across] = [Math.ceil(rows / blockRows), Math.ceil(cols / block.cols)];
  return {
    kernel: "product",
    args: {
      ...PLAIN,
      ...tile,
      blockRows,
      blockCols: block.cols / 4,
      rows,
      cols: cols / 4,
      wholeDepth: depth,
      format: FORMATS.indexOf(format),
      ...args,
    },
    items: down * across,
    cost:
      2 * (rows + down * WIDENING_ROWS[format]) * cols * depth + FLOAT_COST * rows * (cols + across * depth),
  };
}

const shifted = ({ buffer, start }: Pointer, floats: number): Pointer => at(buffer, start + floats);

export function* lora(op: Lora, machine: Machine): Iterable<Launch> {
  const { activations, lowRank, dropoutRate } = op;
  const { rows } = activations;
  const rank = lowRank.cols / op.parts.length;
  const format = "f32";
  for (const [index, { firstCol, cols, matrixStart, dropoutKey }] of op.parts.entries()) {
    const operands = {
      activations: [shifted(activations, firstCol), activations.cols / 4],
      lowRank: [shifted(lowRank, index * rank), lowRank.cols / 4],
      matrix: [at(op.matrices, matrixStart), cols / 4],
    } as const;
    const roles = (dropped: keyof typeof DROPOUT, ...names: (keyof typeof operands)[]): Launch["args"] => {
      const [[left, leftStride], [right, rightStride], [output, outputStride]] = names.map(
        (name) => operands[name],
      );
      return {
        ...{ left, leftStride, right, rightStride, output, outputStride },
        leftTransposed: op.op === "loraGradient",
        rightTransposed: op.op === "loraDown",
        accumulate: op.op !== "loraDown",
        scale: op.scale / (1 - dropoutRate),
        dropped: DROPOUT[dropoutRate > 0 ? dropped : "none"],
        hashes: at(op.prefixHashes, op.firstToken),
        key: dropoutKey,
        threshold: Math.round(dropoutRate * 65_536),
      };
    };
    if (op.op === "loraDown")
      yield product(
        { rows, cols: rank, depth: cols, format },
        roles("left", "activations", "matrix", "lowRank"),
        machine,
      );
    else if (op.op === "loraUp")
      yield product(
        { rows, cols, depth: rank, format },
        roles("output", "lowRank", "matrix", "activations"),
        machine,
      );
    else
      yield product(
        { rows: rank, cols, depth: rows, format },
        roles("right", "lowRank", "activations", "matrix"),
        machine,
      );
  }
}

export function* matmul(op: Matmul, machine: Machine): Iterable<Launch> {
  const { input, weight, output, bias, residual, backward = false, accumulate = false } = op;
  for (const shard of weight.shards) {
    const { cols, depth, firstCol, firstDepth } = shardProduct(weight, shard, backward);
    const args = {
      left: shifted(input, firstDepth),
      leftStride: input.cols / 4,
      right: shard.buffer,
      rightStart: (shard.start ?? 0) / 4,
      rightStride: weight.cols / 4,
      rightTransposed: !backward,
      output: shifted(output, firstCol),
      outputStride: output.cols / 4,
      accumulate: accumulate || firstDepth > 0,
      ...(firstDepth === 0 && {
        bias: bias && shifted(bias, firstCol),
        residual: residual && shifted(residual, firstCol),
      }),
    };
    yield product({ rows: input.rows, cols, depth, format: weight.dtype }, args, machine);
  }
  if (op.lora) yield* lora({ ...op.lora, op: "loraUp", activations: output }, machine);
}
