// The logistic loss: the score is a logit, and the target is 0 or 1.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let row = globalIndex(group, thread);
  if (row >= params.rows) {
    return;
  }
  let result = logisticLoss(scores[row], targets[row]);
  losses[params.firstLoss + row] = result.x * params.weight;
  dScores[row] = result.y * params.weight;
}
