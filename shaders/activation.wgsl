// An activation of each value or, when `gated`, of the first half of each row, times its second half.

struct Params {
  firstGroup: u32,
  rows: u32,
  cols: u32,
  cap: f32,
}

@group(0) @binding(1) var<storage, read> input: array<vec4f>;
{% if backward %}
@group(0) @binding(2) var<storage, read> dOutput: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> dInput: array<vec4f>;
{% else %}
@group(0) @binding(2) var<storage, read_write> output: array<vec4f>;
{% endif %}

struct Activated {
  value: vec4f,
  slope: vec4f,
}

fn activate(x: vec4f) -> Activated {
{% if kind == "swiglu" %}
  let s = sigmoid(x);
  return Activated(x * s, s * (1.0 + x * (1.0 - s)));
{% elif kind == "gegluTanh" %}
  // (1 + tanh(u)) / 2 is sigmoid(2u).
  let s = sigmoid(x * (1.5957692 + 0.07135482 * x * x));
  return Activated(x * s, s + x * s * (1.0 - s) * (1.5957692 + 0.21406445 * x * x));
{% elif kind == "relu" %}
  let isOff = x <= vec4f();
  return Activated(select(x, vec4f(), isOff), vec4f(!isOff));
{% elif kind == "gelu" or kind == "geglu" %}
  // Abramowitz and Stegun 7.1.26, within 1.5e-7 of erf.
  let t = 1.0 / (1.0 + 0.2316419 * abs(x));
  let series = t * (0.25482959 + t * (-0.28449674 + t * (1.4214137 + t * (-1.453152 + t * 1.0614054))));
  let bell = exp(-0.5 * x * x);
  let tail = 0.5 * series * bell;
  let cdf = select(tail, 1.0 - tail, x >= vec4f());
  return Activated(x * cdf, cdf + x * bell * 0.39894228);
{% else %}
  let value = softCap(x, params.cap);
  return Activated(value, softCapSlope(value, params.cap));
{% endif %}
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let at = globalIndex(group, thread);
  if (at >= params.rows * params.cols) {
    return;
  }
{% if gated %}
  let gateAt = at + (at / params.cols) * params.cols;
  let upAt = gateAt + params.cols;
  let gate = activate(input[gateAt]);
  {% if backward %}
  let gradient = dOutput[at];
  dInput[gateAt] = gradient * input[upAt] * gate.slope;
  dInput[upAt] = gradient * gate.value;
  {% else %}
  output[at] = gate.value * input[upAt];
  {% endif %}
{% elif backward %}
  dInput[at] = dOutput[at] * activate(input[at]).slope;
{% else %}
  output[at] = activate(input[at]).value;
{% endif %}
}
