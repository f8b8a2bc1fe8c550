// Reading, writing and arithmetic, four floats at a time.

/** @inline */
export function quad(address: usize, index: usize): v128 {
  return v128.load(address + 16 * index);
}

/** @inline */
export function setQuad(address: usize, index: usize, value: v128): void {
  v128.store(address + 16 * index, value);
}

/** @inline */
export function float(address: usize, index: usize): f32 {
  return load<f32>(address + 4 * index);
}

/** @inline */
export function setFloat(address: usize, index: usize, value: f32): void {
  store<f32>(address + 4 * index, value);
}

/** @inline */
export function word(address: usize, index: usize): usize {
  return load<u32>(address + 4 * index);
}

/** @inline */
export function setWord(address: usize, index: usize, value: usize): void {
  store<u32>(address + 4 * index, value);
}

/** @inline */
export function splat(value: f32): v128 {
  return f32x4.splat(value);
}

/** @inline */
export function add(a: v128, b: v128): v128 {
  return f32x4.add(a, b);
}

/** @inline */
export function sub(a: v128, b: v128): v128 {
  return f32x4.sub(a, b);
}

/** @inline */
export function mul(a: v128, b: v128): v128 {
  return f32x4.mul(a, b);
}

/** a·b + c, in one instruction in the build for engines with relaxed SIMD. @inline */
export function madd(a: v128, b: v128, c: v128): v128 {
  if (ASC_FEATURE_RELAXED_SIMD) return f32x4.relaxed_madd(a, b, c);
  return add(mul(a, b), c);
}

/** @inline */
export function total(x: v128): f32 {
  const pairs = add(x, f32x4.shuffle(x, x, 2, 3, 0, 1));
  return f32x4.extract_lane(pairs, 0) + f32x4.extract_lane(pairs, 1);
}

/** @inline */
export function largest(x: v128): f32 {
  const pairs = f32x4.pmax(x, f32x4.shuffle(x, x, 2, 3, 0, 1));
  return max(f32x4.extract_lane(pairs, 0), f32x4.extract_lane(pairs, 1));
}

/** Sets the lanes that hold a NaN or an infinity. @inline */
export function notFinite(x: v128): v128 {
  const exponent = i32x4.splat(0x7f800000);
  return i32x4.eq(v128.and(x, exponent), exponent);
}

/**
 * exp(min(x, 0)), within 2e-7, and a NaN stays one. Under e⁻⁶⁴ it gives zero, so that later products do not sink
 * into denormals, which some processors take a hundred times as long over.
 * @inline
 */
export function exp(unbounded: v128): v128 {
  const x = f32x4.pmin(unbounded, splat(0));
  // Adding 1.5·2²³ rounds to a whole number, and leaves it in the lowest bits, here with the exponent's bias.
  const rounder = splat(12583039);
  const biased = madd(x, splat(1.442695), rounder);
  const power = sub(biased, rounder);
  const rest = madd(power, splat(-1.4286068e-6), madd(power, splat(-0.69314575), x));
  let series = madd(splat(1.0 / 720), rest, splat(1.0 / 120));
  series = madd(series, rest, splat(1.0 / 24));
  series = madd(series, rest, splat(1.0 / 6));
  series = madd(series, rest, splat(0.5));
  series = madd(series, rest, splat(1));
  series = madd(series, rest, splat(1));
  return v128.andnot(mul(series, i32x4.shl(biased, 23)), f32x4.lt(x, splat(-64)));
}

/** @inline */
export function tanh(x: v128): v128 {
  const small = exp(mul(f32x4.abs(x), splat(-2)));
  return v128.bitselect(x, f32x4.div(sub(splat(1), small), add(splat(1), small)), i32x4.splat(i32.MIN_VALUE));
}

/** `mix` of src/core/random.ts. @inline */
export function mix(x: v128): v128 {
  let bits = i32x4.mul(v128.xor(x, i32x4.shr_u(x, 16)), i32x4.splat(0x85ebca6b));
  bits = i32x4.mul(v128.xor(bits, i32x4.shr_u(bits, 13)), i32x4.splat(0xc2b2ae35));
  return v128.xor(bits, i32x4.shr_u(bits, 16));
}

export const GOLDEN_RATIO: u32 = 0x9e3779b9;

/** The four tokens whose logits are in quad `col`. @inline */
export function tokensAt(col: usize): v128 {
  return i32x4.add(i32x4.splat(4 * <i32>col), i32x4(0, 1, 2, 3));
}

export function dot(a: usize, b: usize, quads: usize): f32 {
  let sum = splat(0);
  for (let col: usize = 0; col < quads; col++) sum = madd(quad(a, col), quad(b, col), sum);
  return total(sum);
}

export function copyScaled(to: usize, from: usize, quads: usize, scale: f32): void {
  for (let col: usize = 0; col < quads; col++) setQuad(to, col, mul(quad(from, col), splat(scale)));
}

export function clear(address: usize, quads: usize): void {
  for (let col: usize = 0; col < quads; col++) setQuad(address, col, splat(0));
}
