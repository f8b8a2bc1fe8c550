// Each readout's log-sum-exp, its targets' log-probabilities and, if asked, its entropy. LANES threads share a row.

@group(0) @binding(3) var<storage, read> logits: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> logSumExp: array<f32>;
@group(0) @binding(5) var<storage, read_write> logProbs: array<f32>;
{% if entropy %}
@group(0) @binding(6) var<storage, read_write> entropies: array<f32>;
{% endif %}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let row = globalIndex(group, thread) / LANES;
  let lane = thread % LANES;
  let start = row * params.stride;
  let cols = select(0u, params.stride, row < params.rows);

  var peaks = vec4f(-3e38);
  for (var col = lane; col < cols; col += LANES) {
    peaks = max(peaks, select(peaks, logits[start + col], tokensAt(col) < vec4u(params.vocab)));
  }
  peaks = maxAcrossLanes(peaks, thread);
  let peak = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w)) * params.logitScale;
  var mass = vec4f();
  var distance = vec4f();
  for (var col = lane; col < cols; col += LANES) {
    let values = withoutPadding(col, logits[start + col]);
    let weights = weightsAt(col, values, peak);
    mass += weights;
    {% if entropy %}
    distance += weights * (peak - values * params.logitScale);
    {% endif %}
  }
  let sums = sumAcrossLanes(vec4f(total(mass), total(distance), 0.0, 0.0), thread);

  if (lane == 0u && row < params.rows) {
    let readout = params.firstReadout + row;
    let normaliser = peak + log(sums.x);
    logSumExp[readout] = normaliser;
    {% if entropy %}
    entropies[readout] = log(sums.x) + sums.y / sums.x;
    {% endif %}
    for (var at = targetStarts[readout]; at < targetStarts[readout + 1u]; at++) {
      let token = targets[at].token;
      logProbs[at] = logits[start + token / 4u][token % 4u] * params.logitScale - normaliser;
    }
  }
}
