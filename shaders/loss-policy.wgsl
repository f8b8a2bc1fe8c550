// −min(ρA, clip(ρ)·A) + coefficient · (eᵈ − d − 1) for each token, where ρ is its probability over that when it
// was sampled, and d the reference's log-probability less its own. A score is a token's log-probability.

@group(0) @binding(6) var<storage, read> entropies: array<f32>;

// Bounded, so that a gradient's square stays finite.
fn boundedExp(x: f32) -> f32 {
  let small = exp(-min(abs(x), 30.0));
  return select(small, 1.0 / small, x > 0.0);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let readout = globalIndex(group, thread);
  if (readout >= params.readouts) {
    return;
  }
  var sum = sums[readout];
  for (var at = targetStarts[readout]; at < targetStarts[readout + 1u]; at++) {
    let token = sampled[at];
    let ratio = select(boundedExp(scores[at] - token.logProb), 1.0, params.isOnPolicy != 0u);
    let gain = ratio * token.advantage;
    let clippedGain = clamp(ratio, 1.0 - params.clipRange, 1.0 + params.clipRange) * token.advantage;
    let isClipped = clippedGain < gain;
    let gap = token.referenceLogProb - scores[at];
    let referenceRatio = boundedExp(gap);
    let kl = max(referenceRatio - gap - 1.0, 0.0);

    dScores[at] = params.weight * (select(-gain, 0.0, isClipped) + params.coefficient * (1.0 - referenceRatio));
    sum.policyLoss += params.weight * (params.coefficient * kl - min(gain, clippedGain));
    sum.kl += params.weight * kl;
    sum.clipped += select(0.0, params.weight, isClipped);
    sum.entropy += params.weight * entropies[readout];
  }
  sums[readout] = sum;
}
