// Shared by the LM head's kernels, which see a chunk of the readouts at a time. A readout can have several
// targets, where sequences part ways or repeat. Targets are listed readout by readout.

struct Params {
  firstGroup: u32,
  rows: u32,
  firstReadout: u32,
  vocab: u32,
  stride: u32,
  // One over the temperature.
  logitScale: f32,
}

struct Target {
  token: u32,
  sequence: u32,
}

// Readout p's targets are those from targetStarts[p] up to targetStarts[p + 1].
@group(0) @binding(1) var<storage, read> targetStarts: array<u32>;
@group(0) @binding(2) var<storage, read> targets: array<Target>;

fn tokensAt(col: u32) -> vec4u {
  return 4u * col + vec4u(0u, 1u, 2u, 3u);
}

// The padding past the vocabulary may hold anything.
fn withoutPadding(col: u32, values: vec4f) -> vec4f {
  return select(vec4f(), values, tokensAt(col) < vec4u(params.vocab));
}

fn weightsAt(col: u32, values: vec4f, offset: f32) -> vec4f {
  return withoutPadding(col, exp(min(values * params.logitScale - offset, vec4f())));
}
