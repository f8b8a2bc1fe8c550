// For each pair of a row: the cross-entropy of σ(chosen − rejected − margin) against the chosen response's share,
// plus centering · (chosen + rejected)². Scores are first multiplied by `scoreScale`. `packPairs` lays out `targets`.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let row = globalIndex(group, thread);
  if (row >= params.rows) {
    return;
  }
  let start = u32(targets[row]);
  let end = u32(targets[row + 1u]);
  for (var at = start; at < end; at += 4u) {
    dScores[u32(targets[at])] = 0.0;
    dScores[u32(targets[at + 1u])] = 0.0;
  }
  var loss = 0.0;
  for (var at = start; at < end; at += 4u) {
    let chosen = u32(targets[at]);
    let rejected = u32(targets[at + 1u]);
    let lead = (scores[chosen] - scores[rejected]) * params.scoreScale - targets[at + 2u];
    let sum = (scores[chosen] + scores[rejected]) * params.scoreScale;
    let result = logisticLoss(lead, targets[at + 3u]);
    let dSum = 2.0 * params.centering * sum;
    loss += result.x + params.centering * sum * sum;
    dScores[chosen] += (dSum + result.y) * params.scoreScale * params.weight;
    dScores[rejected] += (dSum - result.y) * params.scoreScale * params.weight;
  }
  losses[params.firstLoss + row] = loss * params.weight;
}
