// ½ max((v − target)², (clip(v) − target)²) for each token, where v is clipped around what it was when the token
// was sampled. A score is a readout's value, which all of its tokens share.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let readout = globalIndex(group, thread);
  if (readout >= params.readouts) {
    return;
  }
  let value = scores[readout];
  var loss = 0.0;
  var dValue = 0.0;
  for (var at = targetStarts[readout]; at < targetStarts[readout + 1u]; at++) {
    let token = sampled[at];
    let error = value - token.valueTarget;
    let clippedError = clamp(value, token.value - params.clipRange, token.value + params.clipRange) - token.valueTarget;
    loss += 0.5 * max(error * error, clippedError * clippedError);
    dValue += select(error, 0.0, abs(clippedError) > abs(error));
  }
  dScores[readout] = params.weight * params.coefficient * dValue;
  sums[readout].valueLoss += params.weight * loss;
}
