// ½ max((v − target)², (clip(v) − target)²) for each token, where v is clipped around what it was when the token
// was sampled. A score is a pick's value, which all of its tokens share.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let pick = globalIndex(group, thread);
  if (pick >= params.picks) {
    return;
  }
  let value = scores[pick];
  var loss = 0.0;
  var dValue = 0.0;
  for (var at = targetStarts[pick]; at < targetStarts[pick + 1u]; at++) {
    let token = sampled[at];
    let error = value - token.valueTarget;
    let clippedError = clamp(value, token.value - params.clipRange, token.value + params.clipRange) - token.valueTarget;
    loss += 0.5 * max(error * error, clippedError * clippedError);
    dValue += select(error, 0.0, abs(clippedError) > abs(error));
  }
  dScores[pick] = params.weight * params.coefficient * dValue;
  sums[pick].valueLoss += params.weight * loss;
}
