// gradient += the sum of dOutput's rows. There is a row for each sequence, so one thread sums a column.

struct Params {
  firstGroup: u32,
  rows: u32,
  cols: u32,
  start: u32,
}

@group(0) @binding(1) var<storage, read> dOutput: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> gradients: array<vec4f>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let col = globalIndex(group, thread);
  if (col >= params.cols) {
    return;
  }
  var sum = vec4f();
  for (var row = 0u; row < params.rows; row++) {
    sum += dOutput[row * params.cols + col];
  }
  gradients[params.start + col] += sum;
}
