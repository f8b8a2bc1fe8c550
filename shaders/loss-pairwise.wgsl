// −log σ(chosen − rejected − margin) + centering · (chosen + rejected)². A row's target is its margin,
// and both scores are first multiplied by `scoreScale`.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let row = globalIndex(group, thread);
  if (row >= params.rows) {
    return;
  }
  let chosen = scores[2u * row];
  let rejected = scores[2u * row + 1u];
  let lead = (chosen - rejected) * params.scoreScale - targets[row];
  let sum = (chosen + rejected) * params.scoreScale;
  let result = logisticLoss(lead, 1.0);
  let loss = result.x + params.centering * sum * sum;
  let dLead = result.y;
  let dSum = 2.0 * params.centering * sum;
  losses[params.firstLoss + row] = loss * params.weight;
  dScores[2u * row] = (dSum + dLead) * params.scoreScale * params.weight;
  dScores[2u * row + 1u] = (dSum - dLead) * params.scoreScale * params.weight;
}
