// Attention's backward pass for the queries. Also leaves delta = dOutput · output for the keys' pass.

@group(0) @binding(3) var<storage, read> output: array<vec4f>;
@group(0) @binding(4) var<storage, read> dOutput: array<vec4f>;
@group(0) @binding(5) var<storage, read> logSumExp: array<f32>;
@group(0) @binding(6) var<storage, read_write> deltas: array<f32>;
@group(0) @binding(7) var<storage, read_write> dQueries: array<vec4f>;

fn loadA(key: u32, kvHead: u32, d: u32) -> vec4f {
  return keyValues[keyAt(key, kvHead) + d];
}

fn loadB(key: u32, kvHead: u32, d: u32) -> vec4f {
  return keyValues[valueAt(key, kvHead) + d];
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  {{ locate("params.queries", "params.heads") }}
  let kvHead = head / (params.heads / params.kvHeads);
  let start = outputAt(owner, head);
  let offset = vec4f(logSumExp[owner * params.heads + head]);
  var delta = 0.0;
  for (var d = 0u; d < HEAD_QUADS; d++) {
    delta += dot(dOutput[start + d], output[start + d]);
  }
{% for i in range(slice) %}
  let query{{ i }} = queries[queryAt(owner, head) + lane + {{ i * lanes }}u] * params.scale;
  let gradient{{ i }} = dOutput[start + lane + {{ i * lanes }}u];
  var dQuery{{ i }} = vec4f();
{% endfor %}

  for (var key = nextSeenKey(0u, low, high); key < params.keys; key = nextSeenKey(key + TILE, low, high)) {
    {{ dot_products([["scores", "query", "A"], ["dWeights", "gradient", "B"]], "key", "kvHead") }}
{% for b in range(blocks) %}
    let weights{{ b }} = softmaxWeights(scores{{ b }}, offset, seesFour(owner, key + {{ 4 * b }}u));
    let dScores{{ b }} = weights{{ b }} * (dWeights{{ b }} - delta){{ cap_slope(b) }};
  {% for i in range(slice) %}
    dQuery{{ i }} += {{ block_again("A", b, i) }} * dScores{{ b }};
  {% endfor %}
{% endfor %}
  }

  if (isOwner) {
{% for i in range(slice) %}
    dQueries[queryAt(owner, head) + lane + {{ i * lanes }}u] = dQuery{{ i }} * params.scale;
{% endfor %}
    if (lane == 0u) {
      deltas[owner * params.heads + head] = delta;
    }
  }
}
