import attentionSource from "../../../../shaders/attention-cached.wgsl?raw";
import branch from "../../../../shaders/common/branch.wgsl?raw";
import lanesSource from "../../../../shaders/common/lanes.wgsl?raw";
import math from "../../../../shaders/common/math.wgsl?raw";
import sampleSource from "../../../../shaders/sample.wgsl?raw";
import { type CachedAttention, drawParameters, type Sample } from "../../../ops/ops.ts";
import type { Dispatch } from "../dispatch.ts";
import type { Variants } from "./variants.ts";
import { attentionProductCost } from "./attention.ts";
import { defineShader, FLOAT_COST, groupsFor, THREADS } from "./shader.ts";

/** One thread can walk a vocabulary of this size within lavapipe's loop limit. */
const LARGEST_VOCAB_FOR_ONE_THREAD = 2048;

const attentionShader = defineShader<{ lanes: number; headQuads: number; capped: boolean }>(
  "attention-cached",
  math,
  lanesSource,
  branch,
  attentionSource,
);
const sampleShader = defineShader<{ lanes: number }>("sample", math, lanesSource, branch, sampleSource);

/** How many threads share a row of logits. */
export function vocabularyLanes(lanes: number, vocab: number): number {
  return lanes === 1 && vocab <= LARGEST_VOCAB_FOR_ONE_THREAD ? 1 : THREADS;
}

export function* cachedAttention(op: CachedAttention, { lanes }: Variants): Iterable<Dispatch> {
  const { shape, queries, branches, paths, generated } = op;
  const { heads, kvHeads, headDim } = shape;
  yield {
    shader: attentionShader({ lanes, headQuads: headDim / 4, capped: shape.softCap !== undefined }),
    buffers: { queries: queries.buffer, cache: op.cache.buffer, branches, paths, output: op.output.buffer },
    params: {
      rows: queries.rows,
      queryStride: queries.cols / 4,
      heads,
      kvHeads,
      generated,
      scale: shape.scale ?? 1 / Math.sqrt(headDim),
      window: shape.window ?? op.cache.rows,
      cap: shape.softCap ?? 0,
    },
    groups: groupsFor(queries.rows * heads * lanes),
    cost: 2 * attentionProductCost(shape, op.visiblePairs),
  };
}

export function* sample(op: Sample, variants: Variants): Iterable<Dispatch> {
  const { logits, vocab, step, firstOutput, sentinel } = op;
  const lanes = vocabularyLanes(variants.lanes, vocab);
  const draw = drawParameters(op);
  yield {
    shader: sampleShader({ lanes }),
    buffers: { logits: logits.buffer, ...op.buffers },
    params: { rows: logits.rows, vocab, stride: logits.cols / 4, step, firstOutput, sentinel, ...draw },
    groups: groupsFor(logits.rows * lanes),
    cost: (draw.topK > 0 ? 40 : 20) * FLOAT_COST * logits.rows * vocab,
  };
}
