// RMSNorm of each row, or LayerNorm when `centred`. The backward pass finds the statistics again
// rather than storing them. LANES threads share a row.

struct Params {
  firstGroup: u32,
  rows: u32,
  cols: u32,
  epsilon: f32,
  accumulate: u32,
}

@group(0) @binding(1) var<storage, read> input: array<vec4f>;
@group(0) @binding(2) var<storage, read> weight: array<vec4f>;
{% if backward %}
@group(0) @binding(3) var<storage, read> dOutput: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> dInput: array<vec4f>;
{% else %}
@group(0) @binding(3) var<storage, read> bias: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> output: array<vec4f>;
@group(0) @binding(5) var<storage, read> residual: array<vec4f>;
{% endif %}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let row = globalIndex(group, thread) / LANES;
  let lane = thread % LANES;
  let start = row * params.cols;
  // Threads past the last row loop over nothing, but still reach the barriers.
  let cols = select(0u, params.cols, row < params.rows);
  let width = f32(4u * params.cols);

{% if centred %}
  var sum = vec4f();
  for (var col = lane; col < cols; col += LANES) {
    sum += input[start + col];
  }
  let mean = total(sumAcrossLanes(sum, thread)) / width;
{% else %}
  let mean = 0.0;
{% endif %}

  // With x centred and g the weighted gradient: the sums of x², g and g·x.
  var sums = vec4f();
  for (var col = lane; col < cols; col += LANES) {
    let x = input[start + col] - mean;
    sums.x += dot(x, x);
{% if backward %}
    let g = dOutput[start + col] * weight[col];
    sums.y += total(g);
    sums.z += dot(g, x);
{% endif %}
  }
  let means = sumAcrossLanes(sums, thread) / width;
  let scale = inverseSqrt(means.x + params.epsilon);

  for (var col = lane; col < cols; col += LANES) {
    let normed = (input[start + col] - mean) * scale;
{% if backward %}
    let g = dOutput[start + col] * weight[col]{{ " - means.y" if centred else "" }};
    var gradient = (g - normed * (means.z * scale)) * scale;
    if (params.accumulate != 0u) {
      gradient += dInput[start + col];
    }
    dInput[start + col] = gradient;
{% else %}
    output[start + col] = normed * weight[col]{{ " + bias[col]" if hasBias else "" }}{{ " + residual[start + col]" if hasResidual else "" }};
{% endif %}
  }
}
