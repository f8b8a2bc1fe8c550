// Shared by attention's three passes. Query i sees key j when ranges[j].x <= i < ranges[j].y.
// When `windowed`, the lists that src/ops/ops.ts describes follow the ranges.
//
// A workgroup owns OWNERS tokens of one head, and walks over the other tokens a TILE at a time.
// When `staged`, each tile passes through workgroup memory and LANES threads split an owner's head
// between them, which keeps it in registers. Otherwise a thread works alone, with no barrier.
// Each pass defines loadA and loadB: the two vectors that it needs of every token in a tile.

struct Params {
  firstGroup: u32,
  queries: u32,
  keys: u32,
  queryStride: u32,
  keyStride: u32,
  heads: u32,
  kvHeads: u32,
  scale: f32,
  cap: f32,
}

// A row of `queries` begins with them, and a row of `keyValues` ends with those. Often the two are one buffer.
@group(0) @binding(1) var<storage, read> queries: array<vec4f>;
@group(0) @binding(8) var<storage, read> keyValues: array<vec4f>;
@group(0) @binding(2) var<storage, read> ranges: array<vec2u>;

const HEAD_QUADS = {{ lanes * slice }}u;
const LANES = {{ lanes }}u;
const OWNERS = THREADS / LANES;
const TILE = {{ 4 * blocks }}u;

// Reads past the last query or key are clamped to it, and masked.
fn queryAt(query: u32, head: u32) -> u32 {
  return min(query, params.queries - 1u) * params.queryStride + head * HEAD_QUADS;
}

fn valueAt(key: u32, kvHead: u32) -> u32 {
  return min(key + 1u, params.keys) * params.keyStride - (params.kvHeads - kvHead) * HEAD_QUADS;
}

fn keyAt(key: u32, kvHead: u32) -> u32 {
  return valueAt(key, kvHead) - params.kvHeads * HEAD_QUADS;
}

fn outputAt(query: u32, head: u32) -> u32 {
  return (min(query, params.queries - 1u) * params.heads + head) * HEAD_QUADS;
}

{% if windowed %}
fn isInWindow(query: u32, key: u32) -> bool {
  let position = ranges[2u * params.keys + min(query, params.queries - 1u)].x;
  return position < ranges[params.keys + min(key, params.keys - 1u)].x;
}
{% endif %}

fn sees(query: u32, key: u32) -> bool {
  let range = ranges[min(key, params.keys - 1u)];
  return key < params.keys && range.x <= query && query < range.y{{ " && isInWindow(query, key)" if windowed else "" }};
}

fn seesFour(query: u32, key: u32) -> vec4<bool> {
  return vec4(sees(query, key), sees(query, key + 1u), sees(query, key + 2u), sees(query, key + 3u));
}

// Masked weights are chosen away, never pushed to minus infinity.
fn softmaxWeights(scores: vec4f, offsets: vec4f, seen: vec4<bool>) -> vec4f {
  return select(vec4f(), exp(min(scores - offsets, vec4f())), seen);
}

// The first key from `start` on that a query in [low, high) sees, or the key count if there is none.
// The layout is depth-first, so where every token has a query, a key whose range has ended is skipped with
// everything below it.
fn nextSeenKey(start: u32, low: u32, high: u32) -> u32 {
  var key = start;
  while (key < params.keys) {
    let range = ranges[key];
    if (range.x >= high) {
      return params.keys;
    }
    if (range.y > low) {
      break;
    }
{% if windowed %}
    // A key that has only left the window may have others below it that have not.
    let end = ranges[params.keys + key].y;
    key = select(key + 1u, end, params.queries == params.keys && end <= low);
{% else %}
    key = select(key + 1u, range.y, params.queries == params.keys);
{% endif %}
  }
  return key;
}

{% if staged %}
var<workgroup> tileA: array<vec4f, TILE * HEAD_QUADS>;
var<workgroup> tileB: array<vec4f, TILE * HEAD_QUADS>;
var<workgroup> partials: array<vec4f, THREADS * {{ 2 * blocks }}u>;

fn stage(first: u32, head: u32, thread: u32) {
  workgroupBarrier();
  for (var index = thread; index < TILE * HEAD_QUADS; index += THREADS) {
    let token = first + index / HEAD_QUADS;
    tileA[index] = loadA(token, head, index % HEAD_QUADS);
    tileB[index] = loadB(token, head, index % HEAD_QUADS);
  }
  workgroupBarrier();
}

fn sumPartials(slot: u32, thread: u32) -> vec4f {
  let first = slot * THREADS + thread - thread % LANES;
  var sum = vec4f();
  for (var lane = 0u; lane < LANES; lane++) {
    sum += partials[first + lane];
  }
  return sum;
}
{% endif %}

// Four tokens' vec4s at depth d, one in each matrix column.
{% for side in ["A", "B"] %}
fn block{{ side }}(first: u32, head: u32, block: u32, d: u32) -> mat4x4f {
  return mat4x4f(
  {% for j in range(4) %}
    {% if staged %}
    tile{{ side }}[(4u * block + {{ j }}u) * HEAD_QUADS + d],
    {% else %}
    load{{ side }}(first + 4u * block + {{ j }}u, head, d),
    {% endif %}
  {% endfor %}
  );
}
{% endfor %}

// Declares `owner`, its `head` and `lane`, and [low, high): the tokens that walk together.
{% macro locate(count, headCount) %}
  let block = params.firstGroup + group.x;
  let head = block % {{ headCount }};
  let firstOwner = (block / {{ headCount }}) * OWNERS;
  let isOwner = firstOwner + thread / LANES < {{ count }};
  let owner = min(firstOwner + thread / LANES, {{ count }} - 1u);
  let lane = thread % LANES;
  let low = {{ "firstOwner" if staged else "owner" }};
  let high = min({{ "firstOwner + OWNERS" if staged else "owner + 1u" }}, {{ count }});
{% endmacro %}

// For each of `products`, [name, owner's vector, side], declares name0, name1...: the dot products of
// the owner's vector with each block of four tokens of the tile at `first`. One is named scores, and is capped.
{% macro dot_products(products, first, head) %}
  {% if staged %}
    stage({{ first }}, {{ head }}, thread);
  {% endif %}
  {% for product in products %}
    {% for b in range(blocks) %}
    var {{ product[0] }}{{ b }} = vec4f();
      {% for i in range(slice) %}
    let {{ product[2] | lower }}{{ b }}_{{ i }} = block{{ product[2] }}({{ first }}, {{ head }}, {{ b }}u, lane + {{ i * lanes }}u);
    {{ product[0] }}{{ b }} += {{ product[1] }}{{ i }} * {{ product[2] | lower }}{{ b }}_{{ i }};
      {% endfor %}
    {% endfor %}
  {% endfor %}
  {% if lanes > 1 %}
    {% for p in range(products | length) %}
      {% for b in range(blocks) %}
    partials[{{ p * blocks + b }}u * THREADS + thread] = {{ products[p][0] }}{{ b }};
      {% endfor %}
    {% endfor %}
    workgroupBarrier();
    {% for p in range(products | length) %}
      {% for b in range(blocks) %}
    {{ products[p][0] }}{{ b }} = sumPartials({{ p * blocks + b }}u, thread);
      {% endfor %}
    {% endfor %}
  {% endif %}
  {% if capped %}
    {% for b in range(blocks) %}
    scores{{ b }} = softCap(scores{{ b }}, params.cap);
    {% endfor %}
  {% endif %}
{% endmacro %}

// A factor in the gradient of block b's scores.
{% macro cap_slope(b) -%}
  {% if capped %} * softCapSlope(scores{{ b }}, params.cap){% endif %}
{%- endmacro %}

// A block that dot_products has read. Read again from workgroup memory, it takes no registers meanwhile.
{% macro block_again(side, b, i) -%}
  {% if staged -%}
    block{{ side }}(0u, 0u, {{ b }}u, lane + {{ i * lanes }}u)
  {%- else -%}
    {{ side | lower }}{{ b }}_{{ i }}
  {%- endif %}
{%- endmacro %}
