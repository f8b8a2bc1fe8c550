import type { Dtype } from "../architectures/types.ts";
import { pieces } from "../core/pieces.ts";
import { DTYPE_BYTES, type Quantization } from "../hub/types.ts";
import type { Arena, DeviceBuffer } from "./arena.ts";
import { BLOCK_FORMATS, BLOCK_WEIGHTS, isQuantized } from "./quantize.ts";

/** Rows of f32 in a buffer, `start` floats in. `cols` and `start` are multiples of four. */
export interface Matrix {
  buffer: DeviceBuffer;
  start: number;
  rows: number;
  cols: number;
}

export function reserveMatrix(arena: Arena, label: string, rows: number, cols: number): Matrix {
  return { buffer: arena.reserve(label, 4 * rows * cols), start: 0, rows, cols };
}

export function sliceRows(matrix: Matrix, first: number, rows: number): Matrix {
  if (first + rows > matrix.rows) throw new Error(`"${matrix.buffer.label}" has no row ${first + rows - 1}.`);
  return { ...matrix, start: matrix.start + first * matrix.cols, rows };
}

export type WeightFormat = Dtype | Quantization;

/** A frozen matrix in its stored width or quantised, cut by rows so that each shard fits a buffer. */
export interface Weight {
  dtype: WeightFormat;
  rows: number;
  cols: number;
  /** A shard of a slice begins `start` weights into its buffer. */
  shards: { buffer: DeviceBuffer; firstRow: number; rows: number; start?: number }[];
}

export function sliceWeight(weight: Weight, first: number, rows: number): Weight {
  const shards = weight.shards.flatMap(({ buffer, firstRow, rows: held, start = 0 }) => {
    const [from, to] = [Math.max(first, firstRow), Math.min(first + rows, firstRow + held)];
    return from < to
      ? { buffer, firstRow: from - first, rows: to - from, start: start + (from - firstRow) * weight.cols }
      : [];
  });
  return { ...weight, rows, shards };
}

export function asWeight(table: Weight | Matrix): Weight {
  if ("shards" in table) return table;
  const { buffer, rows, cols } = table;
  return { dtype: "f32", rows, cols, shards: [{ buffer, firstRow: 0, rows }] };
}

/** A shard's part in a matmul. Forward, it gives some of the output's columns. Backward, it gives part of every sum. */
export function shardProduct(
  weight: Weight,
  { firstRow, rows }: Weight["shards"][number],
  backward: boolean,
): Record<"cols" | "depth" | "firstCol" | "firstDepth", number> {
  return backward
    ? { cols: weight.cols, depth: rows, firstCol: 0, firstDepth: firstRow }
    : { cols: rows, depth: weight.cols, firstCol: firstRow, firstDepth: 0 };
}

export interface RowLayout {
  /** What each shard holds before its rows. */
  header: Float32Array;
  rowBytes: number;
  /** A weight may be cut only at a multiple of this many rows. */
  rowStep: number;
}

export function rowLayout({ dtype, cols }: Pick<Weight, "dtype" | "cols">): RowLayout {
  if (!isQuantized(dtype))
    return { header: new Float32Array(), rowBytes: cols * DTYPE_BYTES[dtype], rowStep: 4 };
  const { header, blockWords } = BLOCK_FORMATS[dtype];
  // A block may span rows, but a model's sizes are multiples of eight, so eight rows are whole blocks.
  return { header, rowBytes: (4 * blockWords * cols) / BLOCK_WEIGHTS, rowStep: 8 };
}

export function reserveWeight(
  arena: Arena,
  label: string,
  shape: Omit<Weight, "shards">,
  shardBytes: number,
): Weight {
  const { header, rowBytes, rowStep } = rowLayout(shape);
  const shardRows = rowStep * Math.max(1, Math.floor((shardBytes - header.byteLength) / rowBytes / rowStep));
  const shards = pieces(shape.rows, shardRows).map(({ first, count }) => ({
    buffer: arena.reserve(label, header.byteLength + count * rowBytes),
    firstRow: first,
    rows: count,
  }));
  return { ...shape, shards };
}
