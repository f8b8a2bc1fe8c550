// The gradient's norm, and AdamW as in PyTorch on the clipped gradient.
import { add, dot, float, mul, quad, setFloat, setQuad, splat, sub } from "./simd";

/** An item is a run of `each` quads, and leaves its sum of squares. A gradient that is not finite spoils that sum. */
export function gradientSquares(
  first: usize,
  end: usize,
  quads: usize,
  each: usize,
  gradients: usize,
  partials: usize,
): void {
  for (let run = first; run < end; run++) {
    let sum: f64 = 0;
    for (let start = run * each; start < min(quads, (run + 1) * each); start += 64)
      sum += dot(gradients + 16 * start, gradients + 16 * start, min(64, quads - start));
    setFloat(partials, run, <f32>sum);
  }
}

export function stepSummary(
  _first: usize,
  _end: usize,
  partialCount: usize,
  lossCount: usize,
  maxNorm: f32,
  sentinel: f32,
  partials: usize,
  losses: usize,
  summary: usize,
): void {
  let squares: f64 = 0;
  let loss: f64 = 0;
  for (let at: usize = 0; at < partialCount; at++) squares += float(partials, at);
  for (let at: usize = 0; at < lossCount; at++) loss += float(losses, at);
  const norm = sqrt(<f32>squares);
  const clip = maxNorm > 0 ? min<f32>(1, maxNorm / (norm + 1e-6)) : <f32>1;
  setQuad(summary, 0, f32x4(<f32>loss, norm, isFinite(norm) ? clip : 0, sentinel));
}

/** An item is a quad. Biases lie past `decayedQuads`, and do not decay. */
export function adamw(
  first: usize,
  end: usize,
  decayedQuads: usize,
  decay: f32,
  stepSize: f32,
  secondCorrection: f32,
  summary: usize,
  parameters: usize,
  gradients: usize,
  firstMoments: usize,
  secondMoments: usize,
): void {
  const clip = float(summary, 2);
  for (let at = first; at < end; at++) {
    if (clip > 0) {
      const gradient = mul(quad(gradients, at), splat(clip));
      const mean = add(mul(splat(0.9), quad(firstMoments, at)), mul(splat(0.1), gradient));
      const square = add(
        mul(splat(0.999), quad(secondMoments, at)),
        mul(mul(splat(0.001), gradient), gradient),
      );
      const kept = mul(quad(parameters, at), splat(at < decayedQuads ? 1 - decay : 1));
      const spread = add(f32x4.div(f32x4.sqrt(square), splat(secondCorrection)), splat(1e-8));
      setQuad(parameters, at, sub(kept, f32x4.div(mul(splat(stepSize), mean), spread)));
      setQuad(firstMoments, at, mean);
      setQuad(secondMoments, at, square);
    }
    setQuad(gradients, at, splat(0));
  }
}
