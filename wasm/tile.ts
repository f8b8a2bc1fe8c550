// The one inner loop, which matmuls, LoRA and attention share: a tile of sums in registers, over operands that were
// first laid out for it in the thread's scratch memory. Every tile adds along the depth in the same order.
//
// The left operand's rows are LEFT_STRIDE apart. The right one is cut into panels of a tile's width, and each panel
// holds its columns depth by depth.
import { add, madd, splat } from "./simd";

/** The greatest depth that is laid out at once. */
export const DEPTH: usize = 576;
/** A constant, so that one pointer reaches all of a tile's rows. It is odd in quads, to spread them over the cache. */
export const LEFT_STRIDE: usize = 4 * DEPTH + 16;

export let scratch: usize = 0;
export let tileRows: usize = 4;
let tileQuads: usize = 2;

/** Each thread has its own mebibyte. */
export function useScratch(address: usize): void {
  scratch = address;
}

/** Up to 6 rows by 3 quads. Which is quickest depends on how the engine gives out registers. */
export function useTile(rows: usize, quads: usize): void {
  tileRows = rows;
  tileQuads = quads;
}

/** The bytes from one depth to the next, for column `col` of a right operand that is `quads` wide. @inline */
export function panelStride(col: usize, quads: usize): usize {
  return 16 * min(tileQuads, quads - col + (col % tileQuads));
}

/** Where that column begins. @inline */
export function panelColumn(right: usize, col: usize, depth: usize): usize {
  return right + 16 * ((col - (col % tileQuads)) * depth + (col % tileQuads));
}

/** Turns four columns' quads into four depths' quads. @inline */
export function storeTransposed(to: usize, stride: usize, a: v128, b: v128, c: v128, d: v128): void {
  const abLow = f32x4.shuffle(a, b, 0, 4, 1, 5);
  const abHigh = f32x4.shuffle(a, b, 2, 6, 3, 7);
  const cdLow = f32x4.shuffle(c, d, 0, 4, 1, 5);
  const cdHigh = f32x4.shuffle(c, d, 2, 6, 3, 7);
  v128.store(to, f64x2.shuffle(abLow, cdLow, 0, 2));
  v128.store(to + stride, f64x2.shuffle(abLow, cdLow, 1, 3));
  v128.store(to + 2 * stride, f64x2.shuffle(abHigh, cdHigh, 0, 2));
  v128.store(to + 3 * stride, f64x2.shuffle(abHigh, cdHigh, 1, 3));
}

/** @inline */
function storeRow(quads: usize, to: usize, adds: bool, a: v128, b: v128, c: v128): void {
  v128.store(to, adds ? add(v128.load(to), a) : a);
  if (quads > 1) v128.store(to, adds ? add(v128.load(to, 16), b) : b, 16);
  if (quads > 2) v128.store(to, adds ? add(v128.load(to, 32), c) : c, 32);
}

/** `rows` and `quads` are constants wherever this is inlined, and the compiler drops the sums that are not stored. @inline */
// prettier-ignore
function tile(rows: usize, quads: usize, left: usize, right: usize, depth: usize, out: usize, stride: usize, adds: bool): void {
  let a0 = splat(0), a1 = a0, a2 = a0, a3 = a0, a4 = a0, a5 = a0;
  let b0 = a0, b1 = a0, b2 = a0, b3 = a0, b4 = a0, b5 = a0;
  let c0 = a0, c1 = a0, c2 = a0, c3 = a0, c4 = a0, c5 = a0;
  const end = left + 4 * depth;
  do {
    const a = v128.load(right);
    const b = quads > 1 ? v128.load(right, 16) : a;
    const c = quads > 2 ? v128.load(right, 32) : a;
    let x = v128.load32_splat(left);
    a0 = madd(x, a, a0); b0 = madd(x, b, b0); c0 = madd(x, c, c0);
    if (rows > 1) { x = v128.load32_splat(left, 1 * LEFT_STRIDE); a1 = madd(x, a, a1); b1 = madd(x, b, b1); c1 = madd(x, c, c1); }
    if (rows > 2) { x = v128.load32_splat(left, 2 * LEFT_STRIDE); a2 = madd(x, a, a2); b2 = madd(x, b, b2); c2 = madd(x, c, c2); }
    if (rows > 3) { x = v128.load32_splat(left, 3 * LEFT_STRIDE); a3 = madd(x, a, a3); b3 = madd(x, b, b3); c3 = madd(x, c, c3); }
    if (rows > 4) { x = v128.load32_splat(left, 4 * LEFT_STRIDE); a4 = madd(x, a, a4); b4 = madd(x, b, b4); c4 = madd(x, c, c4); }
    if (rows > 5) { x = v128.load32_splat(left, 5 * LEFT_STRIDE); a5 = madd(x, a, a5); b5 = madd(x, b, b5); c5 = madd(x, c, c5); }
    left += 4;
    right += 16 * quads;
  } while (left != end);
  storeRow(quads, out, adds, a0, b0, c0);
  if (rows > 1) storeRow(quads, out + stride, adds, a1, b1, c1);
  if (rows > 2) storeRow(quads, out + 2 * stride, adds, a2, b2, c2);
  if (rows > 3) storeRow(quads, out + 3 * stride, adds, a3, b3, c3);
  if (rows > 4) storeRow(quads, out + 4 * stride, adds, a4, b4, c4);
  if (rows > 5) storeRow(quads, out + 5 * stride, adds, a5, b5, c5);
}

/** @inline */
// prettier-ignore
function tileOfRows(rows: usize, quads: usize, left: usize, right: usize, depth: usize, out: usize, stride: usize, adds: bool): void {
  if (quads == 3) tile(rows, 3, left, right, depth, out, stride, adds);
  else if (quads == 2) tile(rows, 2, left, right, depth, out, stride, adds);
  else tile(rows, 1, left, right, depth, out, stride, adds);
}

// prettier-ignore
function anyTile(rows: usize, quads: usize, left: usize, right: usize, depth: usize, out: usize, stride: usize, adds: bool): void {
  if (rows == 6) tileOfRows(6, quads, left, right, depth, out, stride, adds);
  else if (rows == 5) tileOfRows(5, quads, left, right, depth, out, stride, adds);
  else if (rows == 4) tileOfRows(4, quads, left, right, depth, out, stride, adds);
  else if (rows == 3) tileOfRows(3, quads, left, right, depth, out, stride, adds);
  else if (rows == 2) tileOfRows(2, quads, left, right, depth, out, stride, adds);
  else tileOfRows(1, quads, left, right, depth, out, stride, adds);
}

/** out[rows, quads] (+)= left[rows, depth] · right[depth, quads]. The rows of `out` are `stride` bytes apart. */
export function multiply(
  left: usize,
  rows: usize,
  right: usize,
  depth: usize,
  quads: usize,
  out: usize,
  stride: usize,
  adds: bool,
): void {
  for (let row: usize = 0; row < rows; row += tileRows) {
    for (let col: usize = 0; col < quads; col += tileQuads) {
      anyTile(
        min(tileRows, rows - row),
        min(tileQuads, quads - col),
        left + row * LEFT_STRIDE,
        right + 16 * col * depth,
        depth,
        out + row * stride + 16 * col,
        stride,
        adds,
      );
    }
  }
}
