// output[row] (+)= scale · weight[indices[row]], or zero where this shard of the table lacks that row.
// Looks up embeddings, selects the scored tokens, and sends their gradients back to their slots.

struct Params {
  firstGroup: u32,
  rows: u32,
  cols: u32,
  firstTableRow: u32,
  tableRows: u32,
  accumulate: u32,
  scale: f32,
}

@group(0) @binding(1) var<storage, read> weight: array<Stored>;
@group(0) @binding(2) var<storage, read> indices: array<u32>;
@group(0) @binding(3) var<storage, read_write> output: array<vec4f>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let at = globalIndex(group, thread);
  if (at >= params.rows * params.cols) {
    return;
  }
  // An index before the shard wraps round to one far past it.
  let tableRow = indices[at / params.cols] - params.firstTableRow;
  var value = vec4f();
  if (tableRow < params.tableRows) {
    value = weightQuad(tableRow * params.cols + at % params.cols) * params.scale;
  }
  if (params.accumulate != 0u) {
    value += output[at];
  }
  output[at] = value;
}
