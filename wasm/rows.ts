// The kernels in which each row, or token, is an item that needs no other.
import { add, copyScaled, exp, madd, mul, quad, setQuad, splat, sub, total, word } from "./simd";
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
  output: usize,
  accumulate: bool,
): void {
  for (let row = first; row < end; row++) {
    // An index before the shard wraps round to one far past it.
    const tableRow = word(indices, row) - firstTableRow;
    for (let col: usize = 0; col < cols; col++) {
      const value = tableRow < tableRows ? weightQuad(format, table, tableRow * cols + col) : splat(0);
      setQuad(output, row * cols + col, accumulate ? add(value, quad(output, row * cols + col)) : value);
    }
  }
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
      setQuad(output, row * cols + col, bias ? add(value, quad(bias, col)) : value);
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
      norm(query, key, quads, input, weight, 0, false, epsilon, output);
      norm(key, value, quads, input, keyWeight, 0, false, epsilon, output);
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
  Gelu,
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

/** With a `dOutput` it is the backward pass, and `output` gets the input's gradient. */
export function activate(
  first: usize,
  end: usize,
  cols: usize,
  kind: Activation,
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
  } else if (kind == Activation.Gelu) {
    for (let at = first * cols; at < end * cols; at++) {
      const x = quad(input, at);
      const bell = exp(mul(mul(x, x), splat(-0.5)));
      const share = cumulative(x, bell);
      setQuad(
        output,
        at,
        dOutput ? mul(quad(dOutput, at), madd(mul(x, bell), splat(0.39894228), share)) : mul(x, share),
      );
    }
  } else {
    for (let at = first * cols; at < end * cols; at++) {
      const x = quad(input, at);
      const small = exp(mul(f32x4.abs(x), splat(-2)));
      const value = v128.bitselect(
        x,
        f32x4.div(sub(one, small), add(one, small)),
        i32x4.splat(i32.MIN_VALUE),
      );
      setQuad(output, at, dOutput ? mul(quad(dOutput, at), sub(one, mul(value, value))) : value);
    }
  }
}
