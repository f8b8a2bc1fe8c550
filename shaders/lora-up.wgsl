// activations += scale · dropout(lowRank · matrix). A thread owns four rows of one vec4 column, for every part
// that covers it: backward, all parts add to the same columns.

@group(0) @binding(2) var<storage, read> lowRank: array<vec4f>;
@group(0) @binding(3) var<storage, read> matrices: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> activations: array<vec4f>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let block = globalIndex(group, thread);
  let activationCol = block % params.activationStride;
  let firstRow = 4u * (block / params.activationStride);
  if (firstRow >= params.rows) {
    return;
  }

  for (var partIndex = 0u; partIndex < params.partCount; partIndex++) {
    let part = params.parts[partIndex];
    // A column before the part wraps round to one far past it.
    let col = activationCol - part.firstCol;
    if (col >= part.cols) {
      continue;
    }
{% for i in range(4) %}
    let row{{ i }} = min(firstRow + {{ i }}u, params.rows - 1u);
    var sum{{ i }} = vec4f();
{% endfor %}
    for (var rank = 0u; rank < params.rank; rank++) {
      let at = matrixAt(part, rank, col);
      let matrix = mat4x4f(matrices[at.x], matrices[at.y], matrices[at.z], matrices[at.w]);
{% for i in range(4) %}
      sum{{ i }} += matrix * lowRank[lowRankAt(row{{ i }}, partIndex, rank)];
{% endfor %}
    }
{% for i in range(4) %}
    if (firstRow + {{ i }}u < params.rows) {
      activations[activationAt(row{{ i }}, activationCol)] += dropout(sum{{ i }} * params.scale, dropoutSeed(part, row{{ i }}), col);
    }
{% endfor %}
  }
}
