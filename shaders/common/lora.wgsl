// Shared by the three LoRA kernels. One launch serves up to three fused projections, its parts.
// `activations` are a projection's inputs or outputs; `lowRank` rows hold `rank` values for each part. A and B are both stored
// [rank, columns], so each kernel serves both. Everything counts in vec4s.

struct Part {
  firstCol: u32,
  cols: u32,
  matrixStart: u32,
  dropoutKey: u32,
}

struct Params {
  firstGroup: u32,
  rows: u32,
  rank: u32,
  partCount: u32,
  activationStart: u32,
  activationStride: u32,
  lowRankStart: u32,
  firstToken: u32,
  // Out of 65,536; zero turns dropout off.
  dropBelow: u32,
  scale: f32,
  @align(16) parts: array<Part, 3>,
}

@group(0) @binding(1) var<storage, read> prefixHashes: array<u32>;

fn activationAt(row: u32, col: u32) -> u32 {
  return params.activationStart + row * params.activationStride + col;
}

fn lowRankAt(row: u32, part: u32, rank: u32) -> u32 {
  return params.lowRankStart + (row * params.partCount + part) * params.rank + rank;
}

fn matrixAt(part: Part, rank: u32, col: u32) -> vec4u {
  return part.matrixStart + (4u * rank + vec4u(0u, 1u, 2u, 3u)) * part.cols + col;
}

// Keyed by the token's prefix and not its slot, so the mask does not depend on how a batch is cut.
fn dropoutSeed(part: Part, row: u32) -> u32 {
  return prefixHashes[params.firstToken + row] ^ part.dropoutKey;
}

// Zeroes the dropped channels; `params.scale` makes up for them. Two hashes give four 16-bit draws.
fn dropout(x: vec4f, seed: u32, col: u32) -> vec4f {
  if (params.dropBelow == 0u) {
    return x;
  }
  var bits = seed + (2u * col + vec2u(0u, 1u)) * 0x9e3779b9u;
  bits = (bits ^ (bits >> vec2u(16u))) * 0x85ebca6bu;
  bits = (bits ^ (bits >> vec2u(13u))) * 0xc2b2ae35u;
  bits ^= bits >> vec2u(16u);
  let draws = vec4u(bits & vec2u(0xffffu), bits >> vec2u(16u));
  return select(x, vec4f(), draws < vec4u(params.dropBelow));
}
