// gradient += scale · lowRankᵀ · dropout(activations). LANES threads share a block of four ranks by one vec4
// column, and split the rows between them.

@group(0) @binding(2) var<storage, read> activations: array<vec4f>;
@group(0) @binding(3) var<storage, read> lowRank: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> gradients: array<vec4f>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let block = globalIndex(group, thread) / LANES;
  let lane = thread % LANES;
  let rank = block % params.rank;
  // Blocks run through the parts' columns, one part after another.
  var col = block / params.rank;
  var partIndex = 0u;
  while (partIndex + 1u < params.partCount && col >= params.parts[partIndex].cols) {
    col -= params.parts[partIndex].cols;
    partIndex++;
  }
  let part = params.parts[partIndex];
  let isInside = col < part.cols;
  let rows = select(0u, params.rows, isInside);
{% for i in range(4) %}
  var sum{{ i }} = vec4f();
{% endfor %}

  for (var row = lane; row < rows; row += LANES) {
    let x = dropout(activations[activationAt(row, part.firstCol + col)], dropoutSeed(part, row), col);
    let factors = lowRank[lowRankAt(row, partIndex, rank)];
{% for i in range(4) %}
    sum{{ i }} += x * factors[{{ i }}];
{% endfor %}
  }

  let at = matrixAt(part, rank, col);
{% for i in range(4) %}
  sum{{ i }} = sumAcrossLanes(sum{{ i }}, thread);
  if (lane == 0u && isInside) {
    gradients[at[{{ i }}]] += sum{{ i }} * params.scale;
  }
{% endfor %}
}
