// A sequence's score is the sum of its targets' log-probabilities. The sentinel follows the last score.

struct Params {
  firstGroup: u32,
  sequences: u32,
  sentinel: f32,
}

// Sequence s's targets are listed in `sequenceTargets`, from sequenceStarts[s] up to sequenceStarts[s + 1].
@group(0) @binding(1) var<storage, read> sequenceStarts: array<u32>;
@group(0) @binding(2) var<storage, read> sequenceTargets: array<u32>;
@group(0) @binding(3) var<storage, read> logProbs: array<f32>;
@group(0) @binding(4) var<storage, read_write> scores: array<f32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let sequence = globalIndex(group, thread);
  if (sequence >= params.sequences) {
    return;
  }
  var sum = 0.0;
  for (var at = sequenceStarts[sequence]; at < sequenceStarts[sequence + 1u]; at++) {
    sum += logProbs[sequenceTargets[at]];
  }
  scores[sequence] = sum;
  if (sequence == 0u) {
    scores[params.sequences] = params.sentinel;
  }
}
