// Qwen3's RMSNorm of each query and key head, a thread a head. A token's row is [queries, keys, values].
// Forward copies the values through; backward turns the gradient, in place, into the input's.

struct Params {
  firstGroup: u32,
  tokens: u32,
  heads: u32,
  kvHeads: u32,
  headQuads: u32,
  epsilon: f32,
}

@group(0) @binding(1) var<storage, read> input: array<vec4f>;
// The queries' weights, then the keys'.
@group(0) @binding(2) var<storage, read> weight: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> output: array<vec4f>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = globalIndex(group, thread);
  let headsPerToken = params.heads + 2u * params.kvHeads;
  if (index >= params.tokens * headsPerToken) {
    return;
  }
  let head = index % headsPerToken;
  let start = index * params.headQuads;
  if (head >= params.heads + params.kvHeads) {
{% if not backward %}
    for (var d = 0u; d < params.headQuads; d++) {
      output[start + d] = input[start + d];
    }
{% endif %}
    return;
  }

  let weightStart = select(params.headQuads, 0u, head < params.heads);
  var sums = vec2f();
  for (var d = 0u; d < params.headQuads; d++) {
    let x = input[start + d];
    sums.x += dot(x, x);
{% if backward %}
    sums.y += dot(output[start + d] * weight[weightStart + d], x);
{% endif %}
  }
  let means = sums / f32(4u * params.headQuads);
  let scale = inverseSqrt(means.x + params.epsilon);

  for (var d = 0u; d < params.headQuads; d++) {
    let normed = input[start + d] * scale;
{% if backward %}
    output[start + d] = (output[start + d] * weight[weightStart + d] - normed * (means.y * scale)) * scale;
{% else %}
    output[start + d] = normed * weight[weightStart + d];
{% endif %}
  }
}
