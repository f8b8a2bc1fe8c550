// The work of generation: the prompts go through once as a forest and leave their keys and values in a
// cache; then each step runs one token of every branch against that cache.
import type { DeviceBuffer } from "../ops/arena.ts";
import type { Matrix, Weight } from "../ops/matrix.ts";
import type { CacheStore, Distribution, Work } from "../ops/ops.ts";
import { ropeTableName } from "./attention-block.ts";
import type { ForestSize } from "./forest.ts";
import { projectLogits } from "./heads/lm-head.ts";
import { featuresOf } from "./layers.ts";
import { forwardToFeatures } from "./network.ts";
import { forestBuffer, type Pass } from "./pass.ts";

/** The most steps between two readbacks. */
export const LONGEST_BURST = 8;

export interface DecodingCapacity {
  promptTokens: number;
  rows: number;
  /** Prompt tokens and the slots that branches reserve. */
  slots: number;
  pathWords: number;
  positions: number;
}

export interface Decoding extends Omit<Pass, "forest"> {
  capacity: DecodingCapacity;
  outputWeight: Weight;
}

export interface Draw extends Distribution {
  rows: number;
  step: number;
  firstOutput: number;
  sentinel: number;
}

export function decodingBuffers({
  workspace,
  capacity,
}: Decoding): Record<"branches" | "paths" | "slots" | "drawn", DeviceBuffer> {
  return {
    branches: workspace.buffer("branches", 4 * capacity.rows),
    paths: workspace.buffer("paths", capacity.pathWords),
    slots: workspace.buffer("slots", Math.max(capacity.promptTokens, capacity.rows)),
    drawn: workspace.buffer("drawn", 1 + LONGEST_BURST * capacity.rows),
  };
}

function cacheOf({ workspace, capacity, config }: Decoding, layer: number): Matrix {
  return workspace.matrix(`cache of ${layer}`, capacity.slots, 2 * config.kvHeads * config.headDim);
}

/** One token a row, and every one of them a readout. */
function stepPass(decoding: Decoding, rows: number): Pass {
  const forest = { tokens: rows, sequences: rows, readouts: rows, visiblePairs: rows, readoutPairs: rows };
  return { ...decoding, forest, decoding: true, readsAll: true };
}

function* drawFrom(decoding: Decoding, features: Matrix, draw: Draw): Work {
  const pass = stepPass(decoding, draw.rows);
  const { workspace, outputWeight, config } = decoding;
  const { branches, drawn } = decodingBuffers(decoding);
  const logits = workspace.matrix("logits", draw.rows, outputWeight.rows);
  const buffers = {
    branches,
    drawn,
    ids: forestBuffer(pass, "ids"),
    positions: forestBuffer(pass, "positions"),
  };
  yield* projectLogits(pass, features, outputWeight, logits);
  yield { op: "sample", ...draw, logits, vocab: config.vocab, buffers };
}

/** `forest` has a sequence for each branch. Draws every branch's first token. */
export function* prefill(decoding: Decoding, forest: ForestSize, draw: Draw): Work {
  const { workspace, capacity, config } = decoding;
  const { slots } = decodingBuffers(decoding);
  const store = (layer: number): CacheStore => ({ cache: cacheOf(decoding, layer), slots, slotOffset: 0 });
  const pass = { ...decoding, forest, cache: { store } };
  // Branches reach positions that no prompt has.
  for (const { rope } of config.layerPattern)
    if (rope) workspace.buffer(ropeTableName(rope), capacity.positions * config.headDim);
  yield* forwardToFeatures(pass);
  const features = workspace.matrix("branch features", draw.rows, config.hidden);
  yield {
    op: "gather",
    table: featuresOf(pass),
    indices: forestBuffer(pass, "readoutOfSequence"),
    output: features,
  };
  yield* drawFrom(decoding, features, draw);
}

/** Runs each branch's last token, and draws the next. `promptPairs` is the total length of their prompts. */
export function* decodeStep(decoding: Decoding, promptPairs: number, draw: Draw): Work {
  const { slots, branches, paths } = decodingBuffers(decoding);
  const sizes = { generated: draw.step, visiblePairs: promptPairs + draw.rows * draw.step };
  const cache: Pass["cache"] = {
    store: (layer) => ({ cache: cacheOf(decoding, layer), slots, slotOffset: draw.step - 1 }),
    attend: ({ layer }, attention) => ({
      ...attention,
      ...sizes,
      op: "cachedAttention",
      cache: cacheOf(decoding, layer),
      branches,
      paths,
    }),
  };
  const pass = { ...stepPass(decoding, draw.rows), cache };
  yield* forwardToFeatures(pass);
  yield* drawFrom(decoding, featuresOf(pass), draw);
}
