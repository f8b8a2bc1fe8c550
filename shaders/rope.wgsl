// Rotates queries and keys in place, pairing each head's two halves. The backward pass is the opposite
// rotation. Sines and cosines come from the CPU: WGSL's are good to 2⁻¹¹, and only on [−π, π].
// With `stores`, keys and values are also copied into a cache.

struct Params {
  firstGroup: u32,
  tokens: u32,
  stride: u32,
  heads: u32,
  queryHeads: u32,
  rotatedHeads: u32,
  halfQuads: u32,
  slotOffset: u32,
  direction: f32,
}

// A row a position: the cosines, then the sines.
@group(0) @binding(1) var<storage, read> table: array<vec4f>;
@group(0) @binding(2) var<storage, read> positions: array<u32>;
@group(0) @binding(3) var<storage, read_write> qkv: array<vec4f>;
{% if stores %}
@group(0) @binding(4) var<storage, read> slots: array<u32>;
@group(0) @binding(5) var<storage, read_write> cache: array<vec4f>;
{% endif %}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = globalIndex(group, thread);
  let half = params.halfQuads;
  let token = index / (params.heads * half);
  if (token >= params.tokens) {
    return;
  }
  let head = (index / half) % params.heads;
  let d = index % half;
  let angle = positions[token] * 2u * half + d;
  let cosine = table[angle];
  let sine = table[angle + half] * params.direction;
  let at = token * params.stride + head * 2u * half + d;
  let low = qkv[at];
  let high = qkv[at + half];
  if (head < params.rotatedHeads) {
    qkv[at] = low * cosine - high * sine;
    qkv[at + half] = high * cosine + low * sine;
  }
{% if stores %}
  if (head >= params.queryHeads) {
    let slot = slots[token] + params.slotOffset;
    let place = (slot * (params.heads - params.queryHeads) + head - params.queryHeads) * 2u * half + d;
    cache[place] = qkv[at];
    cache[place + half] = qkv[at + half];
  }
{% endif %}
}
