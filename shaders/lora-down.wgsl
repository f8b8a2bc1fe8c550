// lowRank = scale · dropout(activations) · matrixᵀ. LANES threads share a block of four rows by four ranks.

@group(0) @binding(2) var<storage, read> activations: array<vec4f>;
@group(0) @binding(3) var<storage, read> matrices: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> lowRank: array<vec4f>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let block = globalIndex(group, thread) / LANES;
  let lane = thread % LANES;
  let rank = block % params.rank;
  let partIndex = (block / params.rank) % params.partCount;
  let firstRow = 4u * (block / (params.rank * params.partCount));
  let part = params.parts[partIndex];
  let cols = select(0u, part.cols, firstRow < params.rows);
{% for i in range(4) %}
  let row{{ i }} = min(firstRow + {{ i }}u, params.rows - 1u);
  let seed{{ i }} = dropoutSeed(part, row{{ i }});
  var sum{{ i }} = vec4f();
{% endfor %}

  for (var col = lane; col < cols; col += LANES) {
    let at = matrixAt(part, rank, col);
    let matrix = mat4x4f(matrices[at.x], matrices[at.y], matrices[at.z], matrices[at.w]);
{% for i in range(4) %}
    sum{{ i }} += dropout(activations[activationAt(row{{ i }}, part.firstCol + col)], seed{{ i }}, col) * matrix;
{% endfor %}
  }

{% for i in range(4) %}
  sum{{ i }} = sumAcrossLanes(sum{{ i }}, thread);
  if (lane == 0u && firstRow + {{ i }}u < params.rows) {
    lowRank[lowRankAt(row{{ i }}, partIndex, rank)] = sum{{ i }} * params.scale;
  }
{% endfor %}
}
