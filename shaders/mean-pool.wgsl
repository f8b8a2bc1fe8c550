// The mean of each sequence's tokens. Backward, each token gets its share of the mean's gradient.

struct Params {
  firstGroup: u32,
  rows: u32,
  cols: u32,
}

@group(0) @binding(1) var<storage, read> slots: array<u32>;
@group(0) @binding(2) var<storage, read> ranges: array<vec2u>;
@group(0) @binding(3) var<storage, read> input: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> output: array<vec4f>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let at = globalIndex(group, thread);
  if (at >= params.rows * params.cols) {
    return;
  }
  let range = ranges[slots[at / params.cols]];
  let share = 1.0 / f32(range.y - range.x);
{% if backward %}
  for (var token = range.x; token < range.y; token++) {
    output[token * params.cols + at % params.cols] = input[at] * share;
  }
{% else %}
  var sum = vec4f();
  for (var token = range.x; token < range.y; token++) {
    sum += input[token * params.cols + at % params.cols];
  }
  output[at] = sum * share;
{% endif %}
}
