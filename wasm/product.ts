// output (+)= scale · left · right + bias + residual: a frozen matmul in either direction, or one of LoRA's.
// An item is a block of the output. It widens its share of `right` once, and reuses that over all its rows.
import { add, float, GOLDEN_RATIO, mix, mul, quad, setFloat, setQuad, splat, word } from "./simd";
import {
  DEPTH,
  LEFT_STRIDE,
  multiply,
  panelColumn,
  panelStride,
  scratch,
  storeTransposed,
  tileRows,
  useTile,
} from "./tile";
import { Format, weightQuad } from "./weights";

/** Which matrix has a row a token, and loses its dropped channels. As DROPOUT in src/backends/wasm/products.ts. */
const enum Dropout {
  None,
  Left,
  Right,
  Output,
}

/** Within the scratch memory, after the left operand's rows. */
const SUMS: usize = 0x4000;
const RIGHT: usize = 0x8000;

let prefixHashes: usize = 0;
let dropoutKey: u32 = 0;
let dropBelow: u32 = 0;

/** The mask of shaders/common/lora.wgsl: two hashes give four 16-bit draws. @inline */
function dropout(x: v128, token: usize, col: usize): v128 {
  const seed = ((<u32>word(prefixHashes, token)) ^ dropoutKey) + 2 * <u32>col * GOLDEN_RATIO;
  const bits = mix(i32x4.add(i32x4.splat(seed), i32x4(0, GOLDEN_RATIO, 0, GOLDEN_RATIO)));
  const draws = f32x4.shuffle(v128.and(bits, i32x4.splat(0xffff)), i32x4.shr_u(bits, 16), 0, 1, 6, 7);
  return v128.andnot(x, i32x4.lt_s(draws, i32x4.splat(dropBelow)));
}

/** `at` is the block's first quad in `weights`. Transposed, each stored row is one of the output's columns. @inline */
function packAs(
  format: Format,
  weights: usize,
  at: usize,
  stride: usize,
  transposed: bool,
  depth: usize,
  quads: usize,
): void {
  for (let col: usize = 0; col < quads; col++) {
    const step = panelStride(col, quads);
    let to = panelColumn(scratch + RIGHT, col, depth);
    if (transposed) {
      for (let from = at + 4 * col * stride, end = from + depth / 4; from < end; from++, to += 4 * step) {
        storeTransposed(
          to,
          step,
          weightQuad(format, weights, from),
          weightQuad(format, weights, from + stride),
          weightQuad(format, weights, from + 2 * stride),
          weightQuad(format, weights, from + 3 * stride),
        );
      }
    } else {
      for (let k: usize = 0; k < depth; k++, to += step)
        v128.store(to, weightQuad(format, weights, at + k * stride + col));
    }
  }
}

function pack(
  format: Format,
  weights: usize,
  at: usize,
  stride: usize,
  transposed: bool,
  depth: usize,
  quads: usize,
): void {
  if (format == Format.F32) packAs(Format.F32, weights, at, stride, transposed, depth, quads);
  else if (format == Format.Bf16) packAs(Format.Bf16, weights, at, stride, transposed, depth, quads);
  else if (format == Format.F16) packAs(Format.F16, weights, at, stride, transposed, depth, quads);
  else if (format == Format.Int8) packAs(Format.Int8, weights, at, stride, transposed, depth, quads);
  else packAs(Format.Nf4, weights, at, stride, transposed, depth, quads);
}

function dropFromRight(firstToken: usize, firstCol: usize, depth: usize, quads: usize): void {
  for (let col: usize = 0; col < quads; col++) {
    const step = panelStride(col, quads);
    for (let k: usize = 0, at = panelColumn(scratch + RIGHT, col, depth); k < depth; k++, at += step)
      v128.store(at, dropout(v128.load(at), firstToken + k, firstCol + col));
  }
}

function copyLeftRow(
  to: usize,
  left: usize,
  stride: usize,
  transposed: bool,
  row: usize,
  firstDepth: usize,
  depth: usize,
  drops: bool,
): void {
  const from = left + 16 * row * stride + 4 * firstDepth;
  if (transposed)
    for (let k: usize = 0; k < depth; k++) setFloat(to, k, float(left, 4 * (firstDepth + k) * stride + row));
  else if (drops)
    for (let k: usize = 0; k < depth / 4; k++)
      setQuad(to, k, dropout(quad(from, k), row, firstDepth / 4 + k));
  else for (let k: usize = 0; k < depth / 4; k++) setQuad(to, k, quad(from, k));
}

export function product(
  first: usize,
  end: usize,
  tileHeight: usize,
  tileWidth: usize,
  blockRows: usize,
  blockCols: usize,
  rows: usize,
  cols: usize,
  wholeDepth: usize,
  left: usize,
  leftStride: usize,
  leftTransposed: bool,
  right: usize,
  format: Format,
  rightStart: usize,
  rightStride: usize,
  rightTransposed: bool,
  output: usize,
  outputStride: usize,
  bias: usize,
  residual: usize,
  accumulate: bool,
  scale: f32,
  dropped: Dropout,
  hashes: usize,
  key: u32,
  threshold: u32,
): void {
  useTile(tileHeight, tileWidth);
  prefixHashes = hashes;
  dropoutKey = key;
  dropBelow = threshold;
  const blocksDown = (rows + blockRows - 1) / blockRows;
  // Equal runs of whole quads. They depend on the depth alone, as the bits depend on them.
  const runs = (wholeDepth + DEPTH - 1) / DEPTH;
  const runDepth: usize = 4 * ((wholeDepth + 4 * runs - 1) / (4 * runs));

  for (let block = first; block < end; block++) {
    const firstRow = (block % blocksDown) * blockRows;
    const endRow = min(rows, firstRow + blockRows);
    const firstCol = (block / blocksDown) * blockCols;
    const quads = min(blockCols, cols - firstCol);
    for (let firstDepth: usize = 0; firstDepth < wholeDepth; firstDepth += runDepth) {
      const depth = min(runDepth, wholeDepth - firstDepth);
      const at: usize = rightTransposed
        ? 4 * firstCol * rightStride + firstDepth / 4
        : firstDepth * rightStride + firstCol;
      pack(format, right, rightStart + at, rightStride, rightTransposed, depth, quads);
      if (dropped == Dropout.Right) dropFromRight(firstDepth, firstCol, depth, quads);

      for (let top = firstRow; top < endRow; top += tileRows) {
        const height = min(tileRows, endRow - top);
        for (let row: usize = 0; row < height; row++)
          copyLeftRow(
            scratch + row * LEFT_STRIDE,
            left,
            leftStride,
            leftTransposed,
            top + row,
            firstDepth,
            depth,
            dropped == Dropout.Left,
          );
        multiply(scratch, height, scratch + RIGHT, depth, quads, scratch + SUMS, 16 * quads, false);

        for (let row: usize = 0; row < height; row++) {
          for (let col: usize = 0; col < quads; col++) {
            const place = (top + row) * outputStride + firstCol + col;
            let value = mul(quad(scratch + SUMS, row * quads + col), splat(scale));
            if (dropped == Dropout.Output) value = dropout(value, top + row, firstCol + col);
            if (firstDepth == 0 && bias) value = add(value, quad(bias, firstCol + col));
            if (firstDepth == 0 && residual) value = add(value, quad(residual, place));
            if (firstDepth > 0 || accumulate) value = add(value, quad(output, place));
            setQuad(output, place, value);
          }
        }
      }
    }
  }
}
