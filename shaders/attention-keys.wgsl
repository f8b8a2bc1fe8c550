// Attention's backward pass for keys and values. Each key walks over its own range of queries, for every
// query head that shares it, so each gradient has one writer.

@group(0) @binding(3) var<storage, read> dOutput: array<vec4f>;
@group(0) @binding(4) var<storage, read> logSumExp: array<f32>;
@group(0) @binding(5) var<storage, read> deltas: array<f32>;
@group(0) @binding(6) var<storage, read_write> dKeyValues: array<vec4f>;

fn loadA(query: u32, queryHead: u32, d: u32) -> vec4f {
  return queries[queryAt(query, queryHead) + d];
}

fn loadB(query: u32, queryHead: u32, d: u32) -> vec4f {
  return dOutput[outputAt(query, queryHead) + d];
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  {{ locate("params.keys", "params.kvHeads") }}
  let range = ranges[owner];
  let firstQuery = ranges[low].x;
  var endQuery = 0u;
  for (var key = low; key < high; key++) {
    endQuery = max(endQuery, ranges[key].y);
  }
{% for i in range(slice) %}
  let key{{ i }} = keyValues[keyAt(owner, head) + lane + {{ i * lanes }}u] * params.scale;
  let value{{ i }} = keyValues[valueAt(owner, head) + lane + {{ i * lanes }}u];
  var dKey{{ i }} = vec4f();
  var dValue{{ i }} = vec4f();
{% endfor %}

  let sharing = params.heads / params.kvHeads;
  for (var queryHead = head * sharing; queryHead < (head + 1u) * sharing; queryHead++) {
    for (var query = firstQuery; query < endQuery; query += TILE) {
      {{ dot_products([["scores", "key", "A"], ["dWeights", "value", "B"]], "query", "queryHead") }}
{% for b in range(blocks) %}
      {
        let rows = query + {{ 4 * b }}u + vec4u(0u, 1u, 2u, 3u);
  {% if windowed %}
        let seen = vec4(sees(rows.x, owner), sees(rows.y, owner), sees(rows.z, owner), sees(rows.w, owner));
  {% else %}
        let seen = (rows >= range.xxxx) & (rows < range.yyyy);
  {% endif %}
        let at = min(rows, vec4u(params.queries - 1u)) * params.heads + queryHead;
        let offsets = vec4f(logSumExp[at.x], logSumExp[at.y], logSumExp[at.z], logSumExp[at.w]);
        let delta = vec4f(deltas[at.x], deltas[at.y], deltas[at.z], deltas[at.w]);
        let weights = softmaxWeights(scores{{ b }}, offsets, seen);
        let dScores = weights * (dWeights{{ b }} - delta){{ cap_slope(b) }};
  {% for i in range(slice) %}
        dKey{{ i }} += {{ block_again("A", b, i) }} * dScores;
        dValue{{ i }} += {{ block_again("B", b, i) }} * weights;
  {% endfor %}
      }
{% endfor %}
    }
  }

  if (isOwner) {
{% for i in range(slice) %}
    dKeyValues[keyAt(owner, head) + lane + {{ i * lanes }}u] = dKey{{ i }} * params.scale;
    dKeyValues[valueAt(owner, head) + lane + {{ i * lanes }}u] = dValue{{ i }};
{% endfor %}
  }
}
