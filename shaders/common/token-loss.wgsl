// Shared by the losses on sampled tokens, a thread a readout. `weight` is one over the tokens of the whole step,
// so that micro-batches add up to a mean.

struct Params {
  firstGroup: u32,
  readouts: u32,
  weight: f32,
  clipRange: f32,
  // The KL term's, or the value loss's.
  coefficient: f32,
  // The policy is still the one that sampled, so each ratio is 1.
  isOnPolicy: u32,
}

// What was known of a token before the step's first update.
struct Sampled {
  logProb: f32,
  referenceLogProb: f32,
  advantage: f32,
  value: f32,
  valueTarget: f32,
}

struct Sums {
  policyLoss: f32,
  kl: f32,
  clipped: f32,
  entropy: f32,
  valueLoss: f32,
}

// Readout p's tokens are those from targetStarts[p] up to targetStarts[p + 1].
@group(0) @binding(1) var<storage, read> targetStarts: array<u32>;
@group(0) @binding(2) var<storage, read> sampled: array<Sampled>;
@group(0) @binding(3) var<storage, read> scores: array<f32>;
@group(0) @binding(4) var<storage, read_write> dScores: array<f32>;
// Each micro-batch adds to these, readout by readout.
@group(0) @binding(5) var<storage, read_write> sums: array<Sums>;
