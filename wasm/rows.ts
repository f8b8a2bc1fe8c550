// The kernels in which each row, or token, is an item that needs no other.
import { add, copyScaled, exp, madd, mul, quad, setQuad, splat, sub, tanh, total, word } from "./simd";
import { Format, weightQuad } from "./weights";

/** A row that this shard of the table lacks is zeros. */
export function gather(
  first: usize,
  end: usize,
  cols: usize,
  table: usize,
  format: Format,
  firstTableRow: usize,
  tableRows: usize,
  indices: usize,
  scale: f32,
  output: usize,
  accumulate: bool,
): void {
  for (let row = first; row < end; row++) {
    // An index before the shard wraps round to one far past it.
    const tableRow = word(indices, row) - firstTableRow;
    for (let col: usize = 0; col < cols; col++) {
      const stored = tableRow < tableRows ? weightQuad(format, table, tableRow * cols + col) : splat(0);
      const value = mul(stored, splat(scale));
      setQuad(output, row * cols + col, accumulate ? add(value, quad(output, row * cols + col)) : value);
    }
  }
}

/** A row is a sequence. */
export function meanPool(
  first: usize,
  end: usize,
  cols: usize,
  slots: usize,
  ranges: usize,
  tokens: usize,
  pooled: usize,
  backward: bool,
): void {
  for (let row = first; row < end; row++) {
    const low = word(ranges, 2 * word(slots, row));
    const count = word(ranges, 2 * word(slots, row) + 1) - low;
    const mean = pooled + 16 * row * cols;
    if (backward) {
      for (let token = low; token < low + count; token++)
        copyScaled(tokens + 16 * token * cols, mean, cols, 1 / <f32>count);
    } else {
      for (let col: usize = 0; col < cols; col++)
        setQuad(mean, col, mul(columnSum(tokens + 16 * low * cols, count, cols, col), splat(1 / <f32>count)));
    }
  }
}

function columnSum(matrix: usize, rows: usize, cols: usize, col: usize): v128 {
  let sum = splat(0);
  for (let row: usize = 0; row < rows; row++) sum = add(sum, quad(matrix, row * cols + col));
  return sum;
}

/** All of it is one item. */
export function biasGradient(
  _first: usize,
  _end: usize,
  rows: usize,
  cols: usize,
  dOutput: usize,
  gradient: usize,
): void {
  for (let col: usize = 0; col < cols; col++)
    setQuad(gradient, col, add(quad(gradient, col), columnSum(dOutput, rows, cols, col)));
}

function meanOf(input: usize, cols: usize): v128 {
  let sum = splat(0);
  for (let col: usize = 0; col < cols; col++) sum = add(sum, quad(input, col));
  return splat(total(sum) / (4 * <f32>cols));
}

function inverseDeviation(input: usize, cols: usize, mean: v128, epsilon: f32): v128 {
  let squares = splat(0);
  for (let col: usize = 0; col < cols; col++) {
    const x = sub(quad(input, col), mean);
    squares = madd(x, x, squares);
  }
  return splat(1 / sqrt(total(squares) / (4 * <f32>cols) + epsilon));
}

/** LayerNorm if `centred`, else RMSNorm. */
export function norm(
  first: usize,
  end: usize,
  cols: usize,
  input: usize,
  weight: usize,
  bias: usize,
  residual: usize,
  centred: bool,
  epsilon: f32,
  output: usize,
): void {
  for (let row = first; row < end; row++) {
    const from = input + 16 * row * cols;
    const mean = centred ? meanOf(from, cols) : splat(0);
    const scale = inverseDeviation(from, cols, mean, epsilon);
    for (let col: usize = 0; col < cols; col++) {
      const value = mul(mul(sub(quad(from, col), mean), scale), quad(weight, col));
      const shifted = bias ? add(value, quad(bias, col)) : value;
      setQuad(output, row * cols + col, residual ? add(shifted, quad(residual, row * cols + col)) : shifted);
    }
  }
}

export function normBackward(
  first: usize,
  end: usize,
  cols: usize,
  input: usize,
  weight: usize,
  centred: bool,
  epsilon: f32,
  dOutput: usize,
  dInput: usize,
  accumulate: bool,
): void {
  for (let row = first; row < end; row++) {
    const from = input + 16 * row * cols;
    const mean = centred ? meanOf(from, cols) : splat(0);
    const scale = inverseDeviation(from, cols, mean, epsilon);
    let sum = splat(0);
    let alongInput = splat(0);
    for (let col: usize = 0; col < cols; col++) {
      const gradient = mul(quad(dOutput, row * cols + col), quad(weight, col));
      sum = add(sum, gradient);
      alongInput = madd(gradient, sub(quad(from, col), mean), alongInput);
    }
    const shift = splat(centred ? total(sum) / (4 * <f32>cols) : 0);
    const slope = mul(splat(total(alongInput) / (4 * <f32>cols)), scale);
    for (let col: usize = 0; col < cols; col++) {
      const at = row * cols + col;
      const normed = mul(sub(quad(from, col), mean), scale);
      const gradient = mul(
        sub(sub(mul(quad(dOutput, at), quad(weight, col)), shift), mul(normed, slope)),
        scale,
      );
      setQuad(dInput, at, accumulate ? add(gradient, quad(dInput, at)) : gradient);
    }
  }
}

export function qkNorm(
  first: usize,
  end: usize,
  heads: usize,
  kvHeads: usize,
  quads: usize,
  input: usize,
  weight: usize,
  epsilon: f32,
  output: usize,
  backward: bool,
): void {
  const keyWeight = weight + 16 * quads;
  for (let row = first; row < end; row++) {
    const query = row * (heads + 2 * kvHeads);
    const key = query + heads;
    const value = key + kvHeads;
    if (backward) {
      normBackward(query, key, quads, input, weight, false, epsilon, output, output, false);
      normBackward(key, value, quads, input, keyWeight, false, epsilon, output, output, false);
    } else {
      norm(query, key, quads, input, weight, 0, 0, false, epsilon, output);
      norm(key, value, quads, input, keyWeight, 0, 0, false, epsilon, output);
      copyScaled(output + 16 * value * quads, input + 16 * value * quads, kvHeads * quads, 1);
    }
  }
}

/** Pairs each head's two halves. The backward pass has the opposite `direction`. */
export function rope(
  first: usize,
  end: usize,
  heads: usize,
  kvHeads: usize,
  quads: usize,
  table: usize,
  positions: usize,
  qkv: usize,
  direction: f32,
  cache: usize,
  slots: usize,
  slotOffset: usize,
): void {
  const half = quads / 2;
  for (let row = first; row < end; row++) {
    const angles = table + 16 * word(positions, row) * quads;
    const start = qkv + 16 * row * (heads + 2 * kvHeads) * quads;
    for (let head = start; head < start + 16 * (heads + kvHeads) * quads; head += 16 * quads) {
      for (let col: usize = 0; col < half; col++) {
        const cosine = quad(angles, col);
        const sine = mul(quad(angles, half + col), splat(direction));
        const low = quad(head, col);
        const high = quad(head, half + col);
        setQuad(head, col, sub(mul(low, cosine), mul(high, sine)));
        setQuad(head, half + col, add(mul(high, cosine), mul(low, sine)));
      }
    }
    const kept = kvHeads * quads * 2;
    if (cache)
      copyScaled(cache + 16 * (word(slots, row) + slotOffset) * kept, start + 16 * heads * quads, kept, 1);
  }
}

/** In the order of ACTIVATIONS in src/backends/wasm/kernels.ts. */
const enum Activation {
  Swiglu,
  Geglu,
  GegluTanh,
  Gelu,
  Relu,
  Tanh,
}

/** @inline */
function sigmoid(x: v128): v128 {
  const small = exp(f32x4.neg(f32x4.abs(x)));
  return f32x4.div(v128.bitselect(splat(1), small, f32x4.ge(x, splat(0))), add(splat(1), small));
}

/** The normal distribution's, given exp(−x²/2). Abramowitz and Stegun 7.1.26, within 1.5e-7 of erf. @inline */
function cumulative(x: v128, bell: v128): v128 {
  const t = f32x4.div(splat(1), madd(splat(0.2316419), f32x4.abs(x), splat(1)));
  let series = madd(t, splat(1.0614054), splat(-1.453152));
  series = madd(t, series, splat(1.4214137));
  series = madd(t, series, splat(-0.28449674));
  series = madd(t, series, splat(0.25482959));
  const tail = mul(mul(mul(t, series), splat(0.5)), bell);
  return v128.bitselect(sub(splat(1), tail), tail, f32x4.ge(x, splat(0)));
}

/** GELU, or its `slope`, in the erf form or the tanh form. @inline */
function gelu(x: v128, isExact: bool, slope: bool): v128 {
  const square = mul(x, x);
  if (isExact) {
    const bell = exp(mul(square, splat(-0.5)));
    const share = cumulative(x, bell);
    return slope ? madd(mul(x, bell), splat(0.39894228), share) : mul(x, share);
  }
  // (1 + tanh(u)) / 2 is sigmoid(2u).
  const share = sigmoid(mul(x, madd(square, splat(0.07135482), splat(1.5957692))));
  const steepness = mul(sub(splat(1), share), madd(square, splat(0.21406445), splat(1.5957692)));
  return slope ? madd(mul(x, share), steepness, share) : mul(x, share);
}

/** With a `dOutput` it is the backward pass, and `output` gets the input's gradient. */
export function activate(
  first: usize,
  end: usize,
  cols: usize,
  kind: Activation,
  cap: f32,
  input: usize,
  dOutput: usize,
  output: usize,
): void {
  const one = splat(1);
  if (kind == Activation.Swiglu) {
    for (let row = first; row < end; row++) {
      for (let at = row * cols, gate = at * 2; at < (row + 1) * cols; at++, gate++) {
        const x = quad(input, gate);
        const up = quad(input, gate + cols);
        const share = sigmoid(x);
        if (dOutput) {
          const gradient = mul(quad(dOutput, at), share);
          setQuad(output, gate, mul(mul(gradient, up), madd(x, sub(one, share), one)));
          setQuad(output, gate + cols, mul(gradient, x));
        } else setQuad(output, at, mul(mul(x, share), up));
      }
    }
  } else if (kind == Activation.Geglu || kind == Activation.GegluTanh) {
    const isExact = kind == Activation.Geglu;
    for (let row = first; row < end; row++) {
      for (let at = row * cols, gate = at * 2; at < (row + 1) * cols; at++, gate++) {
        const x = quad(input, gate);
        const up = quad(input, gate + cols);
        const value = gelu(x, isExact, false);
        if (dOutput) {
          setQuad(output, gate, mul(mul(quad(dOutput, at), up), gelu(x, isExact, true)));
          setQuad(output, gate + cols, mul(quad(dOutput, at), value));
        } else setQuad(output, at, mul(value, up));
      }
    }
  } else if (kind == Activation.Gelu) {
    for (let at = first * cols; at < end * cols; at++) {
      const x = quad(input, at);
      setQuad(output, at, dOutput ? mul(quad(dOutput, at), gelu(x, true, true)) : gelu(x, true, false));
    }
  } else if (kind == Activation.Relu) {
    for (let at = first * cols; at < end * cols; at++)
      setQuad(
        output,
        at,
        v128.andnot(quad(dOutput ? dOutput : input, at), f32x4.le(quad(input, at), splat(0))),
      );
  } else {
    for (let at = first * cols; at < end * cols; at++) {
      const value = tanh(mul(quad(input, at), splat(1 / cap)));
      setQuad(
        output,
        at,
        dOutput ? mul(quad(dOutput, at), sub(one, mul(value, value))) : mul(value, splat(cap)),
      );
    }
  }
}
