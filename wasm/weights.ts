// Frozen weights stay in their stored width, and are widened four at a time. src/ops/quantize.ts describes the blocks.
import { float, mul, quad, splat } from "./simd";

/** In the order of FORMATS in src/backends/wasm/products.ts. */
export const enum Format {
  F32,
  Bf16,
  F16,
  Int8,
  Nf4,
}

/** By whole numbers where it can, as an f16 denormal taken for an f32 one would be slow. @inline */
function widenHalves(halves: v128): v128 {
  const size = v128.and(halves, i32x4.splat(0x7fff));
  const bias = i32x4.splat(112 << 23);
  const topExponent = v128.and(bias, i32x4.gt_s(size, i32x4.splat(0x7bff)));
  const normal = i32x4.add(i32x4.add(i32x4.shl(size, 13), bias), topExponent);
  const denormal = mul(f32x4.convert_i32x4_s(size), splat(1.0 / 16777216));
  const sign = i32x4.shl(v128.xor(halves, size), 16);
  return v128.or(v128.bitselect(denormal, normal, i32x4.lt_s(size, i32x4.splat(0x400))), sign);
}

/** The four weights that begin at 4·at. @inline */
export function weightQuad(format: Format, weights: usize, at: usize): v128 {
  if (format == Format.F32) return quad(weights, at);
  if (format == Format.Bf16) return i32x4.shl(v128.load16x4_u(weights + 8 * at), 16);
  if (format == Format.F16) return widenHalves(v128.load16x4_u(weights + 8 * at));
  if (format == Format.Int8) {
    const block = weights + 68 * (at >> 4);
    const codes = i32x4.extend_low_i16x8_s(
      i16x8.extend_low_i8x16_s(v128.load32_zero(block + 4 * (at & 15), 4)),
    );
    return mul(f32x4.convert_i32x4_s(codes), v128.load32_splat(block));
  }
  // NF4's sixteen levels come before its blocks.
  const block = weights + 64 + 36 * (at >> 4);
  const codes = <usize>load<u16>(block + 2 * (at & 15), 4);
  const levels = f32x4(
    float(weights, codes & 15),
    float(weights, (codes >> 4) & 15),
    float(weights, (codes >> 8) & 15),
    float(weights, codes >> 12),
  );
  return mul(levels, v128.load32_splat(block));
}
