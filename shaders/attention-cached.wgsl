// Attention for one new token of each branch, over the cache. There are few queries and many keys, so LANES
// threads split the keys, each with its own online softmax, and merge at the end.

struct Params {
  firstGroup: u32,
  rows: u32,
  queryStride: u32,
  heads: u32,
  kvHeads: u32,
  // How many of its own tokens each branch has in the cache.
  generated: u32,
  // It sees only this many of the latest keys.
  window: u32,
  scale: f32,
  cap: f32,
}

@group(0) @binding(1) var<storage, read> queries: array<vec4f>;
// A slot's row is [keys, values].
@group(0) @binding(2) var<storage, read> cache: array<vec4f>;
@group(0) @binding(3) var<storage, read> branches: array<Branch>;
@group(0) @binding(4) var<storage, read> paths: array<u32>;
@group(0) @binding(5) var<storage, read_write> output: array<vec4f>;

const HEAD_QUADS = {{ headQuads }}u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = globalIndex(group, thread) / LANES;
  let isOwner = index < params.rows * params.heads;
  let row = min(index / params.heads, params.rows - 1u);
  let head = index % params.heads;
  let kvHead = head / (params.heads / params.kvHeads);
  let branch = branches[row];
  let queryStart = row * params.queryStride + head * HEAD_QUADS;
{% for d in range(headQuads) %}
  let query{{ d }} = queries[queryStart + {{ d }}u] * params.scale;
  var sum{{ d }} = vec4f();
{% endfor %}
  var peak = -1e30;
  var mass = 0.0;

  let keys = branch.promptLength + params.generated;
  for (var key = keys - min(keys, params.window) + thread % LANES; key < keys; key += LANES) {
    var slot = branch.firstSlot + key - branch.promptLength;
    if (key < branch.promptLength) {
      slot = paths[branch.pathStart + key];
    }
    let keyStart = (2u * slot * params.kvHeads + kvHead) * HEAD_QUADS;
    let valueStart = keyStart + params.kvHeads * HEAD_QUADS;
    var products = vec4f();
{% for d in range(headQuads) %}
    products += query{{ d }} * cache[keyStart + {{ d }}u];
{% endfor %}
    let score = {{ "softCap(vec4f(total(products)), params.cap).x" if capped else "total(products)" }};
    let newPeak = max(peak, score);
    let decay = exp(max(peak - newPeak, -100.0));
    let weight = exp(score - newPeak);
    peak = newPeak;
    mass = mass * decay + weight;
{% for d in range(headQuads) %}
    sum{{ d }} = sum{{ d }} * decay + cache[valueStart + {{ d }}u] * weight;
{% endfor %}
  }

  let rescale = exp(max(peak - maxAcrossLanes(vec4f(peak), thread).x, -100.0));
  let share = rescale / sumAcrossLanes(vec4f(mass * rescale), thread).x;
  var sums = array(
{% for d in range(headQuads) %}
    sum{{ d }},
{% endfor %}
  );
  for (var d = 0u; d < HEAD_QUADS; d++) {
    let value = sumAcrossLanes(sums[d] * share, thread);
    if (isOwner && thread % LANES == 0u) {
      output[index * HEAD_QUADS + d] = value;
    }
  }
}
