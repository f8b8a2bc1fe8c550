// output[M, N] = input[M, K] · W (+ bias) (+ residual) (+ output).
// Forward, the weight is stored [N, K]; backward, the same weight is read as [K, N].
// A thread holds `rows` × `quads` vec4 sums. Its rows and columns interleave with its neighbours', so
// that neighbours touch neighbouring memory. With `stagedQuads`, operands pass through workgroup memory.
// With LANES above one, that many threads split K, which fills a GPU when there are few rows.
// Otherwise every variant adds along K in the same order. Columns and strides count in vec4s.
// With `lora`, it adds lowRank · B as it stores, as lora-up.wgsl would.

struct Params {
  firstGroup: u32,
  rows: u32,
  cols: u32,
  depth: u32,
  inputStart: u32,
  inputStride: u32,
  outputStart: u32,
  outputStride: u32,
  weightStart: u32,
  biasStart: u32,
  hasBias: u32,
  hasResidual: u32,
  accumulate: u32,
{% if lora %}
  firstCol: u32,
  rank: u32,
  partCount: u32,
  lowRankStart: u32,
  scale: f32,
  // Each part's first column, its columns, and where its matrix starts.
  @align(16) parts: array<vec4u, 3>,
{% endif %}
}

@group(0) @binding(1) var<storage, read> input: array<vec4f>;
@group(0) @binding(2) var<storage, read> weight: array<Stored>;
@group(0) @binding(3) var<storage, read> bias: array<vec4f>;
@group(0) @binding(4) var<storage, read> residual: array<vec4f>;
@group(0) @binding(5) var<storage, read_write> output: array<vec4f>;
{% if lora %}
@group(0) @binding(6) var<storage, read> lowRank: array<vec4f>;
@group(0) @binding(7) var<storage, read> matrices: array<vec4f>;

fn loraUpdate(row: u32, activationCol: u32) -> vec4f {
  var sum = vec4f();
  for (var index = 0u; index < params.partCount; index++) {
    let part = params.parts[index];
    // A column before the part wraps round to one far past it.
    let col = activationCol - part.x;
    for (var rank = 0u; rank < select(0u, params.rank, col < part.y); rank++) {
      let at = part.z + (4u * rank + vec4u(0u, 1u, 2u, 3u)) * part.y + col;
      let matrix = mat4x4f(matrices[at.x], matrices[at.y], matrices[at.z], matrices[at.w]);
      sum += matrix * lowRank[params.lowRankStart + (row * params.partCount + index) * params.rank + rank];
    }
  }
  return sum * params.scale;
}
{% endif %}

const THREADS_X = {{ threadsX }}u;
const THREADS_Y = {{ threadsY }}u;
const ROWS = {{ rows }}u;
const QUADS = {{ quads }}u;
const TILE_ROWS = THREADS_Y * ROWS;
const TILE_COLS = THREADS_X * QUADS;

// Reads past an edge are clamped, and their sums are never stored.
fn inputRowStart(row: u32) -> u32 {
  return params.inputStart + min(row, params.rows - 1u) * params.inputStride;
}

// Four depths of four output columns; each matrix column is one depth.
fn weightBlock(k: u32, unclampedCol: u32) -> mat4x4f {
  let col = min(unclampedCol, params.cols - 1u);
{% if backward %}
  let stride = params.cols;
  let at = params.weightStart + 4u * k * stride + col;
{% else %}
  let stride = params.depth;
  let at = params.weightStart + 4u * col * stride + k;
{% endif %}
  let block = mat4x4f(
    weightQuad(at),
    weightQuad(at + stride),
    weightQuad(at + 2u * stride),
    weightQuad(at + 3u * stride),
  );
  return {{ "block" if backward else "transpose(block)" }};
}

fn multiplyAdd(x: vec4f, w: mat4x4f, sum: vec4f) -> vec4f {
  return fma(x.wwww, w[3], fma(x.zzzz, w[2], fma(x.yyyy, w[1], fma(x.xxxx, w[0], sum))));
}

fn store(row: u32, col: u32, sum: vec4f) {
  if (row >= params.rows || col >= params.cols) {
    return;
  }
  let at = params.outputStart + row * params.outputStride + col;
  var value = sum;
  if (params.hasBias != 0u) {
    value += bias[params.biasStart + col];
  }
  if (params.hasResidual != 0u) {
    value += residual[at];
  }
  if (params.accumulate != 0u) {
    value += output[at];
  }
{% if lora %}
  value += loraUpdate(row, params.firstCol + col);
{% endif %}
  output[at] = value;
}

{% if stagedQuads %}
const TILE_DEPTH = {{ stagedQuads }}u;
// The odd stride spreads the staging threads' writes over memory banks.
const INPUT_STRIDE = TILE_ROWS + 1u;

var<workgroup> inputTile: array<vec4f, TILE_DEPTH * INPUT_STRIDE>;
var<workgroup> weightTile: array<vec4f, TILE_DEPTH * 4u * TILE_COLS>;

fn stage(firstK: u32, firstRow: u32, firstCol: u32, thread: u32) {
  for (var index = thread; index < TILE_DEPTH * TILE_ROWS; index += THREADS_X * THREADS_Y) {
    let k = index % TILE_DEPTH;
    let row = index / TILE_DEPTH;
    let x = input[inputRowStart(firstRow + row) + min(firstK + k, params.depth - 1u)];
    inputTile[k * INPUT_STRIDE + row] = select(vec4f(), x, firstK + k < params.depth);
  }
  for (var index = thread; index < TILE_DEPTH * TILE_COLS; index += THREADS_X * THREADS_Y) {
    let k = {{ "index / TILE_COLS" if backward else "index % TILE_DEPTH" }};
    let col = {{ "index % TILE_COLS" if backward else "index / TILE_DEPTH" }};
    let block = weightBlock(min(firstK + k, params.depth - 1u), firstCol + col);
  {% for depth in range(4) %}
    weightTile[(4u * k + {{ depth }}u) * TILE_COLS + col] = block[{{ depth }}];
  {% endfor %}
  }
}

fn stagedBlock(k: u32, col: u32) -> mat4x4f {
  let at = 4u * k * TILE_COLS + col;
  return mat4x4f(
    weightTile[at],
    weightTile[at + TILE_COLS],
    weightTile[at + 2u * TILE_COLS],
    weightTile[at + 3u * TILE_COLS],
  );
}
{% endif %}

{% macro add_products() %}
  {% for j in range(quads) %}
    let w{{ j }} = {{ "stagedBlock(k, x" if stagedQuads else "weightBlock(k, firstCol + x" }} + {{ j }}u * THREADS_X);
  {% endfor %}
  {% for i in range(rows) %}
    {% if stagedQuads %}
    let x{{ i }} = inputTile[k * INPUT_STRIDE + y + {{ i }}u * THREADS_Y];
    {% else %}
    let x{{ i }} = input[rowStart{{ i }} + k];
    {% endif %}
    {% for j in range(quads) %}
    sum{{ i }}_{{ j }} = multiplyAdd(x{{ i }}, w{{ j }}, sum{{ i }}_{{ j }});
    {% endfor %}
  {% endfor %}
{% endmacro %}

@compute @workgroup_size(THREADS_X * THREADS_Y * LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let tile = params.firstGroup + group.x;
  let tilesAcross = (params.cols + TILE_COLS - 1u) / TILE_COLS;
  let firstRow = (tile / tilesAcross) * TILE_ROWS;
  let firstCol = (tile % tilesAcross) * TILE_COLS;
  let lane = thread % LANES;
  let x = (thread / LANES) % THREADS_X;
  let y = (thread / LANES) / THREADS_X;

{% for i in range(rows) %}
  {% for j in range(quads) %}
  var sum{{ i }}_{{ j }} = vec4f();
  {% endfor %}
{% endfor %}

{% if stagedQuads %}
  for (var firstK = 0u; firstK < params.depth; firstK += TILE_DEPTH) {
    stage(firstK, firstRow, firstCol, thread);
    workgroupBarrier();
    for (var k = 0u; k < TILE_DEPTH; k++) {
      {{ add_products() }}
    }
    workgroupBarrier();
  }
{% else %}
  {% for i in range(rows) %}
  let rowStart{{ i }} = inputRowStart(firstRow + y + {{ i }}u * THREADS_Y);
  {% endfor %}
  for (var k = lane; k < params.depth; k += LANES) {
    {{ add_products() }}
  }
{% endif %}

  // Stored in a loop: unrolled, this part made compiling five times slower on SwiftShader.
  var sums = array(
{% for i in range(rows) %}
  {% for j in range(quads) %}
    sum{{ i }}_{{ j }},
  {% endfor %}
{% endfor %}
  );
  for (var index = 0u; index < ROWS * QUADS; index++) {
    let row = firstRow + y + (index / QUADS) * THREADS_Y;
    let col = firstCol + x + (index % QUADS) * THREADS_X;
    let sum = sumAcrossLanes(sums[index], thread);
    if (lane == 0u) {
      store(row, col, sum);
    }
  }
}
