// The score head's gradients. Equal sequences share a feature row, so each row sums over the sequences
// that read it. One more row of threads sums the weight's gradient.

struct Params {
  firstGroup: u32,
  sequences: u32,
  rows: u32,
  cols: u32,
  headStart: u32,
  hasBias: u32,
  // Each row is its own sequence.
  everyRow: u32,
}

@group(0) @binding(1) var<storage, read> features: array<vec4f>;
@group(0) @binding(2) var<storage, read> featureRows: array<u32>;
@group(0) @binding(3) var<storage, read> parameters: array<vec4f>;
@group(0) @binding(4) var<storage, read> dScores: array<f32>;
@group(0) @binding(5) var<storage, read_write> dFeatures: array<vec4f>;
@group(0) @binding(6) var<storage, read_write> gradients: array<vec4f>;

fn rowOf(sequence: u32) -> u32 {
  if (params.everyRow != 0u) {
    return sequence;
  }
  return featureRows[sequence];
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let at = globalIndex(group, thread);
  let row = at / params.cols;
  let col = at % params.cols;
  if (row < params.rows) {
    var dScore = 0.0;
    let readers = select(vec2u(0u, params.sequences), vec2u(row, row + 1u), params.everyRow != 0u);
    for (var sequence = readers.x; sequence < readers.y; sequence++) {
      dScore += select(0.0, dScores[sequence], rowOf(sequence) == row);
    }
    dFeatures[at] = dScore * parameters[params.headStart + col];
  } else if (row == params.rows) {
    var dWeight = vec4f();
    var dBias = 0.0;
    for (var sequence = 0u; sequence < params.sequences; sequence++) {
      dWeight += dScores[sequence] * features[rowOf(sequence) * params.cols + col];
      dBias += dScores[sequence];
    }
    gradients[params.headStart + col] += dWeight;
    if (col == 0u && params.hasBias != 0u) {
      gradients[params.headStart + params.cols] += vec4f(dBias, 0.0, 0.0, 0.0);
    }
  }
}
