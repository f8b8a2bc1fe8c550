// Draws each branch's next token as shaders/sample.wgsl does, and with the same noise: the maximum under Gumbel noise,
// taken again among likelier tokens for as long as it lies outside the nucleus. An item is a row of logits.
import { logitsAt, LOWEST, peakOf, RUN } from "./log-probs";
import {
  add,
  exp,
  float,
  GOLDEN_RATIO,
  mix,
  mul,
  notFinite,
  setFloat,
  setWord,
  splat,
  sub,
  tokensAt,
  total,
  word,
} from "./simd";
import { scratch } from "./tile";

let row: usize = 0;
let cols: usize = 0;
let tokens: usize = 0;
let peak: f32 = 0;
let sharpness: f32 = 0;

/** Between floats' bits and whole numbers of the same order, either way. @inline */
function ordered(bits: i32): i32 {
  return bits < 0 ? bits ^ i32.MAX_VALUE : bits;
}

/** The k-th largest logit, by bisection. */
function kthLargest(k: u32): f32 {
  let low = ordered(reinterpret<i32>(LOWEST));
  for (let high = ordered(reinterpret<i32>(peak)); low < high;) {
    const middle = <i32>((<i64>low + high + 1) >> 1);
    const trial = splat(reinterpret<f32>(ordered(middle)));
    let counts = i32x4.splat(0);
    for (let col: usize = 0; col < cols; col++)
      counts = i32x4.sub(counts, f32x4.ge(logitsAt(row, col, tokens), trial));
    if (total(f32x4.convert_i32x4_s(counts)) >= <f32>k) low = middle;
    else high = middle - 1;
  }
  return reinterpret<f32>(ordered(low));
}

/** The next float up. */
function above(x: f32): f32 {
  return reinterpret<f32>(ordered(ordered(reinterpret<i32>(x + 0)) + 1));
}

/** The unnormalised probability of the tokens whose logit is at least `least`. */
function massFrom(least: f32): f64 {
  let mass: f64 = 0;
  for (let start: usize = 0; start < cols; start += RUN) {
    let masses = splat(0);
    for (let col = start; col < min(cols, start + RUN); col++) {
      const logits = logitsAt(row, col, tokens);
      masses = add(
        masses,
        v128.and(exp(mul(sub(logits, splat(peak)), splat(sharpness))), f32x4.ge(logits, splat(least))),
      );
    }
    mass += total(masses);
  }
  return mass;
}

/** Of equals, the lowest token wins. */
function noisyMaximum(least: f32, seed: v128): usize {
  let best: f32 = -Infinity;
  let winner: usize = 0;
  for (let col: usize = 0; col < cols; col++) {
    const logits = logitsAt(row, col, tokens);
    const scores = mul(sub(logits, splat(peak)), splat(sharpness));
    const bits = mix(v128.xor(mix(i32x4.add(tokensAt(col), i32x4.splat(1))), seed));
    const draws = f32x4.pmin(
      mul(add(f32x4.convert_i32x4_u(bits), splat(0.5)), splat(1.0 / 4294967296)),
      splat(0.9999999),
    );
    // The noise is under −log(draw), so few tokens could win, and only those need logarithms.
    const couldWin = f32x4.gt(mul(exp(sub(scores, splat(best))), splat(1.001)), draws);
    let lanes = i32x4.bitmask(v128.and(couldWin, f32x4.ge(logits, splat(least))));
    if (!lanes) continue;
    v128.store(scratch, scores);
    v128.store(scratch, draws, 16);
    for (; lanes; lanes &= lanes - 1) {
      const lane = <usize>ctz(lanes);
      const score = float(scratch, lane) - <f32>Math.log(-Math.log1p(-float(scratch, 4 + lane)));
      if (score > best) {
        best = score;
        winner = 4 * col + lane;
      }
    }
  }
  return winner;
}

function draw(seed: u32, topK: u32, topP: f32): usize {
  let token: usize = 0;
  if (sharpness == 0) {
    while (token + 1 < tokens && float(row, token) != peak) token++;
    return token;
  }
  const noise = mix(i32x4.splat(seed));
  let least = topK > 0 ? kthLargest(topK) : above(LOWEST);
  token = noisyMaximum(least, noise);
  if (topP >= 1) return token;
  const nucleus = topP * massFrom(least);
  while (true) {
    least = above(float(row, token));
    const likelier = massFrom(least);
    if (likelier < nucleus || likelier == 0) break;
    token = noisyMaximum(least, noise);
  }
  return token;
}

export function sample(
  first: usize,
  end: usize,
  stride: usize,
  vocab: usize,
  step: u32,
  inverseTemperature: f32,
  topK: u32,
  topP: f32,
  logits: usize,
  branches: usize,
  ids: usize,
  positions: usize,
  drawn: usize,
  firstOutput: usize,
  sentinel: f32,
): void {
  cols = stride;
  tokens = vocab;
  sharpness = inverseTemperature;
  for (let index = first; index < end; index++) {
    row = logits + 16 * index * stride;
    peak = peakOf(row, stride, vocab);
    let faults = i32x4.splat(0);
    for (let col: usize = 0; col < stride; col++)
      faults = v128.or(faults, notFinite(logitsAt(row, col, vocab)));
    const isSound = !v128.any_true(faults);
    const token = isSound ? draw(<u32>word(branches, 4 * index + 3) + step * GOLDEN_RATIO, topK, topP) : 0;
    setWord(ids, index, token);
    setWord(positions, index, word(branches, 4 * index + 1) + step);
    setFloat(drawn, 1 + firstOutput + index, isSound ? <f32>token : -1);
  }
  if (first == 0) setFloat(drawn, 0, sentinel);
}
