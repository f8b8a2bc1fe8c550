// One workgroup sums a step's losses and finishes the gradient's norm. The summary steers AdamW, and is
// the step's only readback.

struct Params {
  firstGroup: u32,
  partialCount: u32,
  lossCount: u32,
  maxNorm: f32,
  sentinel: f32,
}

struct Summary {
  loss: f32,
  norm: f32,
  // What to multiply the gradient by, or zero if the step must change nothing.
  clip: f32,
  sentinel: f32,
}

@group(0) @binding(1) var<storage, read> partials: array<vec2f>;
@group(0) @binding(2) var<storage, read> losses: array<f32>;
@group(0) @binding(3) var<storage, read_write> summary: Summary;

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32) {
  var sums = vec4f();
  for (var at = thread; at < params.partialCount; at += THREADS) {
    sums += vec4f(partials[at], 0.0, 0.0);
  }
  for (var at = thread; at < params.lossCount; at += THREADS) {
    sums.z += losses[at];
  }
  sums = sumAcrossLanes(sums, thread);
  if (thread == 0u) {
    let norm = sqrt(sums.x);
    let clip = select(1.0, min(1.0, params.maxNorm / (norm + 1e-6)), params.maxNorm > 0.0);
    let isUsable = sums.y == 0.0 && isFinite(sums.xxxx);
    summary = Summary(sums.z, norm, select(0.0, clip, isUsable), params.sentinel);
  }
}
