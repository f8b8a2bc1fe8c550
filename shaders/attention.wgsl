// Attention with an online softmax. Keeps each query's log-sum-exp for the backward pass.

@group(0) @binding(3) var<storage, read_write> output: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> logSumExp: array<f32>;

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
{% for i in range(slice) %}
  let query{{ i }} = queries[queryAt(owner, head) + lane + {{ i * lanes }}u] * params.scale;
  var sum{{ i }} = vec4f();
{% endfor %}
  var peak = -1e30;
  var mass = 0.0;

  for (var key = nextSeenKey(0u, low, high); key < params.keys; key = nextSeenKey(key + TILE, low, high)) {
    {{ dot_products([["scores", "query", "A"]], "key", "kvHead") }}
    var peaks = vec4f(peak);
{% for b in range(blocks) %}
    let seen{{ b }} = seesFour(owner, key + {{ 4 * b }}u);
    peaks = max(peaks, select(peaks, scores{{ b }}, seen{{ b }}));
{% endfor %}
    let newPeak = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w));
    let decay = exp(max(peak - newPeak, -100.0));
    peak = newPeak;
    mass *= decay;
{% for i in range(slice) %}
    sum{{ i }} *= decay;
{% endfor %}
{% for b in range(blocks) %}
    let weights{{ b }} = softmaxWeights(scores{{ b }}, vec4f(peak), seen{{ b }});
    mass += total(weights{{ b }});
  {% for i in range(slice) %}
    sum{{ i }} += blockB(key, kvHead, {{ b }}u, lane + {{ i * lanes }}u) * weights{{ b }};
  {% endfor %}
{% endfor %}
  }

  if (isOwner) {
{% for i in range(slice) %}
    output[outputAt(owner, head) + lane + {{ i * lanes }}u] = sum{{ i }} / mass;
{% endfor %}
    if (lane == 0u) {
      logSumExp[owner * params.heads + head] = peak + log(mass);
    }
  }
}
