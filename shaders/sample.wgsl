// Draws each branch's next token, with temperature, then top-k, then top-p, and without sorting.
//
// Every token gets Gumbel noise, and the draw is the noisy maximum. If that token lies outside the nucleus,
// so does every token no likelier than it: they are ruled out and the maximum is taken again. What is
// left in the end is the noisy maximum of the nucleus, which is an exact sample of it.
// LANES is 1, or the whole workgroup. Logits are compared as integers of the same order.

struct Params {
  firstGroup: u32,
  rows: u32,
  vocab: u32,
  stride: u32,
  step: u32,
  topK: u32,
  firstOutput: u32,
  topP: f32,
  // Zero is greedy.
  inverseTemperature: f32,
  sentinel: f32,
}

@group(0) @binding(1) var<storage, read> logits: array<vec4f>;
@group(0) @binding(2) var<storage, read> branches: array<Branch>;
@group(0) @binding(3) var<storage, read_write> ids: array<u32>;
@group(0) @binding(4) var<storage, read_write> positions: array<u32>;
// The sentinel, then the tokens of several steps; -1 where the logits were not finite.
@group(0) @binding(5) var<storage, read_write> drawn: array<f32>;

// The chance of needing more rounds is negligible; the bound keeps within lavapipe's loop limit.
const MOST_ROUNDS = 32u;
const LOWEST = -3e38;

struct Quad {
  tokens: vec4u,
  logits: vec4f,
  // Zero past the end of the vocabulary.
  ranks: vec4u,
}

fn rankOf(x: vec4f) -> vec4u {
  let bits = bitcast<vec4u>(x);
  return select(bits | vec4u(0x80000000u), ~bits, bits >= vec4u(0x80000000u));
}

fn loadQuad(row: u32, col: u32) -> Quad {
  let tokens = 4u * col + vec4u(0u, 1u, 2u, 3u);
  let isToken = tokens < vec4u(params.vocab);
  let values = select(vec4f(LOWEST), logits[row * params.stride + col], isToken);
  return Quad(tokens, values, select(vec4u(), rankOf(values), isToken));
}

fn largest(x: vec4f) -> f32 {
  return max(max(x.x, x.y), max(x.z, x.w));
}

fn scramble(x: vec4u) -> vec4u {
  var bits = (x ^ (x >> vec4u(16u))) * 0x85ebca6bu;
  bits = (bits ^ (bits >> vec4u(13u))) * 0xc2b2ae35u;
  return bits ^ (bits >> vec4u(16u));
}

fn gumbel(seed: u32, tokens: vec4u) -> vec4f {
  let draw = min((vec4f(scramble(scramble(tokens + 1u) ^ vec4u(seed))) + 0.5) / 4294967296.0, vec4f(0.9999999));
  // The winners are the smallest draws, where log(1 - x) has no precision left.
  let exponential = select(-log(1.0 - draw), draw * (1.0 + draw * (0.5 + draw / 3.0)), draw < vec4f(0.01));
  return -log(exponential);
}

// The rank of the k-th largest logit, found two bits at a time.
fn topKRank(row: u32, thread: u32) -> u32 {
  var rank = 0u;
  for (var round = 1u; round <= 16u; round++) {
    let shift = 32u - 2u * round;
    let trials = vec3u(rank) | (vec3u(1u, 2u, 3u) << vec3u(shift));
    var counts = vec4f();
    for (var col = thread % LANES; col < params.stride; col += LANES) {
      let ranks = loadQuad(row, col).ranks;
{% for i in range(3) %}
      counts[{{ i }}] += total(vec4f(ranks >= vec4u(trials[{{ i }}])));
{% endfor %}
    }
    let areEnough = sumAcrossLanes(counts, thread) >= vec4f(f32(params.topK));
    rank |= u32(total(vec4f(areEnough))) << shift;
  }
  return rank;
}

// The unnormalised probability of the tokens from `lowestRank` up.
fn massFrom(row: u32, lowestRank: u32, peak: f32, thread: u32) -> f32 {
  var mass = vec4f();
  for (var col = thread % LANES; col < params.stride; col += LANES) {
    let quad = loadQuad(row, col);
    let weights = exp(max(quad.logits - peak, vec4f(-1e6)) * params.inverseTemperature);
    mass += select(vec4f(), weights, quad.ranks >= vec4u(lowestRank));
  }
  return total(sumAcrossLanes(mass, thread));
}

// Of equals, the lowest token wins.
fn noisyMaximum(row: u32, lowestRank: u32, peak: f32, seed: u32, thread: u32) -> u32 {
  var best = LOWEST;
  var token = 0.0;
  for (var col = thread % LANES; col < params.stride; col += LANES) {
    let quad = loadQuad(row, col);
    var scores = quad.logits;
    if (params.inverseTemperature > 0.0) {
      scores = max(scores - peak, vec4f(-1e6)) * params.inverseTemperature + gumbel(seed, quad.tokens);
    }
    scores = select(vec4f(LOWEST), scores, quad.ranks >= vec4u(lowestRank));
    if (largest(scores) > best) {
      best = largest(scores);
      token = -largest(select(vec4f(LOWEST), -vec4f(quad.tokens), scores == vec4f(best)));
    }
  }
  let isBest = best == maxAcrossLanes(vec4f(best), thread).x;
  return u32(-maxAcrossLanes(vec4f(select(LOWEST, -token, isBest)), thread).x);
}

{% if lanes > 1 %}
var<workgroup> verdict: u32;
{% endif %}

// All lanes hold the same value, but the compiler must be shown so before a loop with barriers may end on it.
fn agreed(value: bool, thread: u32) -> bool {
{% if lanes > 1 %}
  if (thread == 0u) {
    verdict = u32(value);
  }
  return workgroupUniformLoad(&verdict) != 0u;
{% else %}
  return value;
{% endif %}
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let row = globalIndex(group, thread) / LANES;
{% if lanes == 1 %}
  if (row >= params.rows) {
    return;
  }
{% endif %}
  let branch = branches[row];
  let seed = scramble(vec4u(branch.seed + params.step * 0x9e3779b9u)).x;

  var found = vec4f(LOWEST, 0.0, 0.0, 0.0);
  for (var col = thread % LANES; col < params.stride; col += LANES) {
    let values = loadQuad(row, col).logits;
    found = max(found, vec4f(largest(values), f32(!isFinite(values)), 0.0, 0.0));
  }
  found = maxAcrossLanes(found, thread);
  let peak = found.x;

  var lowestRank = 1u;
  if (params.topK > 0u) {
    lowestRank = topKRank(row, thread);
  }
  var token = noisyMaximum(row, lowestRank, peak, seed, thread);
  if (params.topP < 1.0) {
    let nucleus = params.topP * massFrom(row, lowestRank, peak, thread);
    for (var round = 0u; round < MOST_ROUNDS; round++) {
      lowestRank = loadQuad(row, token / 4u).ranks[token % 4u] + 1u;
      let likelier = massFrom(row, lowestRank, peak, thread);
      if (agreed(likelier < nucleus || likelier == 0.0, thread)) {
        break;
      }
      token = noisyMaximum(row, lowestRank, peak, seed, thread);
    }
  }

  if (thread % LANES == 0u) {
    ids[row] = token;
    positions[row] = branch.promptLength + params.step;
    drawn[1u + params.firstOutput + row] = select(f32(token), -1.0, found.y > 0.0);
    if (row == 0u) {
      drawn[0] = params.sentinel;
    }
  }
}
