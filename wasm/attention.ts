// Attention as small matmuls, with an online softmax. Query i sees key j when ranges[2j] <= i < ranges[2j + 1].
// A `window` or a `softCap` of zero is none. With a window, the lists that src/ops/ops.ts describes follow the ranges.
//
// A "row" is one head of one query. The heads that share a key head are neighbours, and are computed together.
// An item owns some rows (or, for the keys' gradients, some keys), and meets the others a chunk at a time.
import {
  add,
  clear,
  copyScaled,
  dot,
  exp,
  float,
  largest,
  mul,
  quad,
  setFloat,
  setQuad,
  setWord,
  splat,
  sub,
  tanh,
  total,
  word,
} from "./simd";
import { LEFT_STRIDE, multiply, panelColumn, panelStride, scratch, storeTransposed, useTile } from "./tile";

const MOST_OWNED: usize = 48;
const CHUNK: usize = 128;

// Within the scratch memory. The owners' two vectors, and their products with a chunk, are left operands.
const OWN: usize = 0;
const OWN_SECOND = OWN + MOST_OWNED * LEFT_STRIDE;
const WEIGHTS = OWN_SECOND + MOST_OWNED * LEFT_STRIDE;
const GRADIENTS = WEIGHTS + MOST_OWNED * LEFT_STRIDE;
const SUMS = GRADIENTS + MOST_OWNED * LEFT_STRIDE;
const SECOND_SUMS = SUMS + MOST_OWNED * LEFT_STRIDE;
// Lists, with a word for each token of the chunk: the addresses of its two vectors, and what masks and scales it.
const VECTORS = SECOND_SUMS + MOST_OWNED * LEFT_STRIDE;
const SECOND_VECTORS = VECTORS + 4 * CHUNK;
const LOWS = SECOND_VECTORS + 4 * CHUNK;
const HIGHS = LOWS + 4 * CHUNK;
const OFFSETS = HIGHS + 4 * CHUNK;
const DELTAS = OFFSETS + 4 * CHUNK;
const PLACES = DELTAS + 4 * CHUNK;
const SLOPES = PLACES + 4 * CHUNK;
// And with a float for each owner.
const PEAKS = SLOPES + 4 * CHUNK;
const MASSES = PEAKS + 4 * MOST_OWNED;
const RIGHT = MASSES + 4 * MOST_OWNED;

let heads: usize = 0;
let kvHeads: usize = 0;
let headQuads: usize = 0;
let cap: f32 = 0;
/** With a window, pairs of words: the first has the position at which a key drops out of sight, or a query's own. */
let keyPlaces: usize = 0;
let queryPlaces: usize = 0;
/** The item's key head, its first row or key, how many it owns, and how many tokens the chunk has. */
let kvHead: usize = 0;
let firstOwned: usize = 0;
let owned: usize = 0;
let listed: usize = 0;

function useShape(queryHeads: usize, keyHeads: usize, quads: usize, softCap: f32): void {
  cap = softCap;
  keyPlaces = 0;
  heads = queryHeads;
  kvHeads = keyHeads;
  headQuads = quads;
}

function useWindow(ranges: usize, keys: usize): void {
  keyPlaces = ranges + 8 * keys;
  queryPlaces = ranges + 16 * keys;
}

function own(item: usize, each: usize, count: usize): void {
  kvHead = item % kvHeads;
  firstOwned = (item / kvHeads) * each;
  owned = min(each, count - firstOwned);
  listed = 0;
  for (let at: usize = 0; at < owned; at++) {
    clear(left(SUMS, at), headQuads);
    clear(left(SECOND_SUMS, at), headQuads);
    setFloat(scratch + PEAKS, at, -1e30);
    setFloat(scratch + MASSES, at, 0);
  }
}

/** @inline */
function left(operand: usize, at: usize): usize {
  return scratch + operand + at * LEFT_STRIDE;
}

/** @inline */
function queryOf(row: usize): usize {
  return row / (heads / kvHeads);
}

/** @inline */
function headOf(row: usize): usize {
  return kvHead * (heads / kvHeads) + (row % (heads / kvHeads));
}

/** Among [queries, heads]. @inline */
function indexOf(row: usize): usize {
  return queryOf(row) * heads + headOf(row);
}

/** @inline */
function rowAt(matrix: usize, stride: usize, row: usize): usize {
  return matrix + 16 * (queryOf(row) * stride + headOf(row) * headQuads);
}

/** A key's values are `valueOffset()` further on. @inline */
function keyAt(matrix: usize, stride: usize, key: usize): usize {
  return matrix + 16 * ((key + 1) * stride - (2 * kvHeads - kvHead) * headQuads);
}

/** @inline */
function valueOffset(): usize {
  return 16 * kvHeads * headQuads;
}

/** @inline */
function list(vector: usize, second: usize, low: usize, high: usize): void {
  setWord(scratch + VECTORS, listed, vector);
  setWord(scratch + SECOND_VECTORS, listed, second);
  setWord(scratch + LOWS, listed, low);
  setWord(scratch + HIGHS, listed++, high);
}

/** Fills the chunk's last quad with tokens that nothing sees. */
function padChunk(): void {
  while (listed % 4) {
    setFloat(scratch + DELTAS, listed, 0);
    list(word(scratch + VECTORS, 0), word(scratch + SECOND_VECTORS, 0), 0, 0);
  }
}

/** Lists a chunk of the keys from `key` on that the owned rows see. Gives the key to go on from. */
function listKeys(key: usize, keys: usize, keyValues: usize, stride: usize, ranges: usize): usize {
  const low = queryOf(firstOwned);
  const high = queryOf(firstOwned + owned - 1) + 1;
  for (listed = 0; key < keys && listed < CHUNK && word(ranges, 2 * key) < high; key++) {
    const at = keyAt(keyValues, stride, key);
    if (word(ranges, 2 * key + 1) <= low) continue;
    if (keyPlaces) setWord(scratch + PLACES, listed, word(keyPlaces, 2 * key));
    list(at, at + valueOffset(), word(ranges, 2 * key), word(ranges, 2 * key + 1));
  }
  padChunk();
  return key;
}

/** to[owner, token] = the dot product of the owner's vector in `from` with the token's in `vectors` */
function dotProducts(to: usize, from: usize, vectors: usize): void {
  for (let col: usize = 0; col < listed / 4; col++) {
    const a = word(scratch + vectors, 4 * col);
    const b = word(scratch + vectors, 4 * col + 1);
    const c = word(scratch + vectors, 4 * col + 2);
    const d = word(scratch + vectors, 4 * col + 3);
    const step = panelStride(col, listed / 4);
    for (
      let k: usize = 0, at = panelColumn(scratch + RIGHT, col, 4 * headQuads);
      k < headQuads;
      k++, at += 4 * step
    )
      storeTransposed(at, step, quad(a, k), quad(b, k), quad(c, k), quad(d, k));
  }
  multiply(
    scratch + from,
    owned,
    scratch + RIGHT,
    4 * headQuads,
    listed / 4,
    scratch + to,
    LEFT_STRIDE,
    false,
  );
}

/** to[owner] += Σ weights[owner, token] · the token's vector in `vectors` */
function addWeighted(to: usize, weights: usize, vectors: usize): void {
  const addresses = scratch + vectors;
  for (let col: usize = 0, count = listed; col < headQuads; col++) {
    const step = panelStride(col, headQuads);
    for (
      let token: usize = 0, at = panelColumn(scratch + RIGHT, col, count);
      token < count;
      token++, at += step
    )
      v128.store(at, quad(word(addresses, token), col));
  }
  multiply(scratch + weights, owned, scratch + RIGHT, listed, headQuads, scratch + to, LEFT_STRIDE, true);
}

/** Whether each of four tokens' ranges meets [low, high). @inline */
function meets(col: usize, low: usize, high: usize): v128 {
  return v128.and(
    i32x4.lt_s(quad(scratch + LOWS, col), i32x4.splat(<i32>high)),
    i32x4.gt_s(quad(scratch + HIGHS, col), i32x4.splat(<i32>low)),
  );
}

/** Caps an owner's scores, keeping the cap's slopes, and hides those outside the window. */
function capAndHide(at: usize, ownsKey: bool): void {
  const scores = left(WEIGHTS, at);
  for (let col: usize = 0; cap && col < listed / 4; col++) {
    const share = tanh(mul(quad(scores, col), splat(1 / cap)));
    setQuad(scores, col, mul(share, splat(cap)));
    setQuad(scratch + SLOPES, col, sub(splat(1), mul(share, share)));
  }
  if (!keyPlaces) return;
  const place = ownsKey
    ? word(keyPlaces, 2 * (firstOwned + at))
    : word(queryPlaces, 2 * queryOf(firstOwned + at));
  const owner = i32x4.splat(<i32>place);
  for (let col: usize = 0; col < listed / 4; col++) {
    const others = quad(scratch + PLACES, col);
    const seen = ownsKey ? i32x4.lt_s(others, owner) : i32x4.lt_s(owner, others);
    setQuad(scores, col, v128.bitselect(quad(scores, col), splat(-Infinity), seen));
  }
}

function backThroughCap(at: usize): void {
  for (let col: usize = 0; cap && col < listed / 4; col++)
    setQuad(left(GRADIENTS, at), col, mul(quad(left(GRADIENTS, at), col), quad(scratch + SLOPES, col)));
}

function attendToChunk(): void {
  const quads = listed / 4;
  dotProducts(WEIGHTS, OWN, VECTORS);
  for (let at: usize = 0; at < owned; at++) {
    const query = queryOf(firstOwned + at);
    const scores = left(WEIGHTS, at);
    const before = splat(float(scratch + PEAKS, at));
    let peaks = before;
    capAndHide(at, false);
    for (let col: usize = 0; col < quads; col++) {
      const seen = v128.bitselect(quad(scores, col), splat(-Infinity), meets(col, query, query + 1));
      setQuad(scores, col, seen);
      peaks = f32x4.pmax(peaks, seen);
    }
    const peak = largest(peaks);
    let mass = splat(0);
    for (let col: usize = 0; col < quads; col++) {
      const weights = exp(sub(quad(scores, col), splat(peak)));
      setQuad(scores, col, weights);
      mass = add(mass, weights);
    }
    const decay = f32x4.extract_lane(exp(sub(before, splat(peak))), 0);
    setFloat(scratch + PEAKS, at, peak);
    setFloat(scratch + MASSES, at, float(scratch + MASSES, at) * decay + total(mass));
    copyScaled(left(SUMS, at), left(SUMS, at), headQuads, decay);
  }
  addWeighted(SUMS, WEIGHTS, SECOND_VECTORS);
}

function copyQueries(queries: usize, stride: usize, scale: f32): void {
  for (let at: usize = 0; at < owned; at++)
    copyScaled(left(OWN, at), rowAt(queries, stride, firstOwned + at), headQuads, scale);
}

function writeOutput(output: usize): void {
  for (let at: usize = 0; at < owned; at++)
    copyScaled(
      rowAt(output, heads * headQuads, firstOwned + at),
      left(SUMS, at),
      headQuads,
      1 / float(scratch + MASSES, at),
    );
}

export function attention(
  first: usize,
  end: usize,
  tileHeight: usize,
  tileWidth: usize,
  queryHeads: usize,
  keyHeads: usize,
  quads: usize,
  scale: f32,
  softCap: f32,
  window: usize,
  each: usize,
  rows: usize,
  keys: usize,
  queries: usize,
  queryStride: usize,
  keyValues: usize,
  keyStride: usize,
  ranges: usize,
  output: usize,
  logSumExp: usize,
): void {
  useTile(tileHeight, tileWidth);
  useShape(queryHeads, keyHeads, quads, softCap);
  if (window) useWindow(ranges, keys);
  for (let item = first; item < end; item++) {
    own(item, each, rows);
    copyQueries(queries, queryStride, scale);
    for (
      let key = listKeys(0, keys, keyValues, keyStride, ranges);
      listed;
      key = listKeys(key, keys, keyValues, keyStride, ranges)
    )
      attendToChunk();
    writeOutput(output);
    for (let at: usize = 0; at < owned; at++)
      setFloat(
        logSumExp,
        indexOf(firstOwned + at),
        float(scratch + PEAKS, at) + Mathf.log(float(scratch + MASSES, at)),
      );
  }
}

/** An item owns rows of one branch only, as each branch has its own keys. */
export function cachedAttention(
  first: usize,
  end: usize,
  tileHeight: usize,
  tileWidth: usize,
  queryHeads: usize,
  keyHeads: usize,
  quads: usize,
  scale: f32,
  softCap: f32,
  window: usize,
  each: usize,
  rows: usize,
  queries: usize,
  queryStride: usize,
  cache: usize,
  branches: usize,
  paths: usize,
  generated: usize,
  output: usize,
): void {
  useTile(tileHeight, tileWidth);
  useShape(queryHeads, keyHeads, quads, softCap);
  for (let item = first; item < end; item++) {
    own(item, each, rows);
    copyQueries(queries, queryStride, scale);
    const branch = branches + 16 * queryOf(firstOwned);
    const promptLength = word(branch, 1);
    const keys = promptLength + generated;
    for (let key: usize = window && window < keys ? keys - window : 0; key < keys;) {
      for (listed = 0; key < keys && listed < CHUNK; key++) {
        const slot =
          key < promptLength ? word(paths, word(branch, 0) + key) : word(branch, 2) + key - promptLength;
        const at = keyAt(cache, 2 * kvHeads * headQuads, slot);
        list(at, at + valueOffset(), 0, i32.MAX_VALUE);
      }
      padChunk();
      attendToChunk();
    }
    writeOutput(output);
  }
}

/** Turns quad `col` of an owner's scores into its weights, and of their gradients into the scores'. @inline */
function backThroughSoftmax(at: usize, col: usize, seen: v128, offsets: v128, deltas: v128): void {
  const weights = v128.and(exp(sub(quad(left(WEIGHTS, at), col), offsets)), seen);
  setQuad(left(WEIGHTS, at), col, weights);
  setQuad(left(GRADIENTS, at), col, mul(weights, sub(quad(left(GRADIENTS, at), col), deltas)));
}

/** The queries' gradients. Also leaves delta = dOutput · output for the keys'. */
export function attentionQueries(
  first: usize,
  end: usize,
  tileHeight: usize,
  tileWidth: usize,
  queryHeads: usize,
  keyHeads: usize,
  quads: usize,
  scale: f32,
  softCap: f32,
  window: usize,
  each: usize,
  rows: usize,
  keys: usize,
  queries: usize,
  queryStride: usize,
  keyValues: usize,
  keyStride: usize,
  ranges: usize,
  output: usize,
  logSumExp: usize,
  dOutput: usize,
  deltas: usize,
  dQueries: usize,
): void {
  useTile(tileHeight, tileWidth);
  useShape(queryHeads, keyHeads, quads, softCap);
  if (window) useWindow(ranges, keys);
  for (let item = first; item < end; item++) {
    own(item, each, rows);
    copyQueries(queries, queryStride, scale);
    for (let at: usize = 0; at < owned; at++) {
      const index = indexOf(firstOwned + at);
      copyScaled(left(OWN_SECOND, at), dOutput + 16 * index * quads, quads, 1);
      setFloat(deltas, index, dot(left(OWN_SECOND, at), output + 16 * index * quads, quads));
    }
    for (
      let key = listKeys(0, keys, keyValues, keyStride, ranges);
      listed;
      key = listKeys(key, keys, keyValues, keyStride, ranges)
    ) {
      dotProducts(WEIGHTS, OWN, VECTORS);
      dotProducts(GRADIENTS, OWN_SECOND, SECOND_VECTORS);
      for (let at: usize = 0; at < owned; at++) {
        const query = queryOf(firstOwned + at);
        const offset = splat(float(logSumExp, indexOf(firstOwned + at)));
        const delta = splat(float(deltas, indexOf(firstOwned + at)));
        capAndHide(at, false);
        for (let col: usize = 0; col < listed / 4; col++)
          backThroughSoftmax(at, col, meets(col, query, query + 1), offset, delta);
        backThroughCap(at);
      }
      addWeighted(SUMS, GRADIENTS, VECTORS);
    }
    for (let at: usize = 0; at < owned; at++)
      copyScaled(rowAt(dQueries, queryStride, firstOwned + at), left(SUMS, at), quads, scale);
  }
}

/** The keys' and values' gradients. Here the chunks are of rows, each with its query as its range. */
export function attentionKeys(
  first: usize,
  end: usize,
  tileHeight: usize,
  tileWidth: usize,
  queryHeads: usize,
  keyHeads: usize,
  quads: usize,
  scale: f32,
  softCap: f32,
  window: usize,
  each: usize,
  keys: usize,
  queries: usize,
  queryStride: usize,
  keyValues: usize,
  keyStride: usize,
  ranges: usize,
  logSumExp: usize,
  dOutput: usize,
  deltas: usize,
  dKeyValues: usize,
): void {
  useTile(tileHeight, tileWidth);
  useShape(queryHeads, keyHeads, quads, softCap);
  if (window) useWindow(ranges, keys);
  for (let item = first; item < end; item++) {
    own(item, each, keys);
    let endRow: usize = 0;
    for (let at: usize = 0; at < owned; at++) {
      const key = keyAt(keyValues, keyStride, firstOwned + at);
      copyScaled(left(OWN, at), key, quads, scale);
      copyScaled(left(OWN_SECOND, at), key + valueOffset(), quads, 1);
      endRow = max(endRow, word(ranges, 2 * (firstOwned + at) + 1) * (heads / kvHeads));
    }
    for (let row = word(ranges, 2 * firstOwned) * (heads / kvHeads); row < endRow;) {
      for (listed = 0; row < endRow && listed < CHUNK; row++) {
        const index = indexOf(row);
        setFloat(scratch + OFFSETS, listed, float(logSumExp, index));
        setFloat(scratch + DELTAS, listed, float(deltas, index));
        if (keyPlaces) setWord(scratch + PLACES, listed, word(queryPlaces, 2 * queryOf(row)));
        list(rowAt(queries, queryStride, row), dOutput + 16 * index * quads, queryOf(row), queryOf(row) + 1);
      }
      padChunk();
      dotProducts(WEIGHTS, OWN, VECTORS);
      dotProducts(GRADIENTS, OWN_SECOND, SECOND_VECTORS);
      for (let at: usize = 0; at < owned; at++) {
        const low = word(ranges, 2 * (firstOwned + at));
        const high = word(ranges, 2 * (firstOwned + at) + 1);
        capAndHide(at, true);
        for (let col: usize = 0; col < listed / 4; col++)
          backThroughSoftmax(
            at,
            col,
            meets(col, low, high),
            quad(scratch + OFFSETS, col),
            quad(scratch + DELTAS, col),
          );
        backThroughCap(at);
      }
      addWeighted(SUMS, GRADIENTS, VECTORS);
      addWeighted(SECOND_SUMS, WEIGHTS, SECOND_VECTORS);
    }
    for (let at: usize = 0; at < owned; at++) {
      const key = keyAt(dKeyValues, keyStride, firstOwned + at);
      copyScaled(key, left(SUMS, at), quads, scale);
      copyScaled(key + valueOffset(), left(SECOND_SUMS, at), quads, 1);
    }
  }
}
