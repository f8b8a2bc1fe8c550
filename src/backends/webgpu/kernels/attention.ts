import keysSource from "../../../../shaders/attention-keys.wgsl?raw";
import queriesSource from "../../../../shaders/attention-queries.wgsl?raw";
import forwardSource from "../../../../shaders/attention.wgsl?raw";
import common from "../../../../shaders/common/attention.wgsl?raw";
import math from "../../../../shaders/common/math.wgsl?raw";
import type { Attention, AttentionBackward, AttentionOperands, HeadShape } from "../../../ops/ops.ts";
import type { Dispatch } from "../dispatch.ts";
import type { AttentionVariant, Variants } from "./variants.ts";
import { defineShader, groupsFor } from "./shader.ts";

/** `lanes` threads hold `slice` vec4s of a head each; a tile is `blocks` times four tokens. */
type Geometry = { staged: boolean; lanes: number; slice: number; blocks: number };
type Form = Geometry & { windowed: boolean; capped: boolean };

/** What a multiply-add costs here, against one in a matmul. */
const RELATIVE_COST = 4;

const forwardShader = defineShader<Form>("attention", math, common, forwardSource);
const queriesShader = defineShader<Form>("attention-queries", math, common, queriesSource);
const keysShader = defineShader<Form>("attention-keys", math, common, keysSource);

function geometryOf(variant: AttentionVariant, headDim: number): Geometry {
  const quads = headDim / 4;
  if (variant === "direct") return { staged: false, lanes: 1, slice: quads, blocks: 1 };
  const lanes = [16, 8, 4, 2].find((count) => quads % count === 0 && quads / count >= 4) ?? 1;
  // Two tiles and the lanes' partial sums must fit in 16 KiB.
  return { staged: true, lanes, slice: quads / lanes, blocks: headDim <= 128 ? 2 : 1 };
}

/** The cost of one product between every query and the keys it sees. */
export function attentionProductCost({ heads, headDim }: HeadShape, visiblePairs: number): number {
  return RELATIVE_COST * 2 * visiblePairs * heads * headDim;
}

function launch(
  op: AttentionOperands,
  variant: AttentionVariant,
  pass: { shader: typeof forwardShader; products: number; buffers?: Dispatch["buffers"] },
): Dispatch {
  const { shape, queries, keyValues, ranges, output, logSumExp } = op;
  const geometry = geometryOf(variant, shape.headDim);
  const [owners, heads] = pass.shader === keysShader ? [keyValues, shape.kvHeads] : [queries, shape.heads];
  return {
    shader: pass.shader({
      ...geometry,
      windowed: shape.window !== undefined,
      capped: shape.softCap !== undefined,
    }),
    buffers: {
      queries: queries.buffer,
      keyValues: keyValues.buffer,
      ranges,
      output: output.buffer,
      logSumExp,
      ...pass.buffers,
    },
    params: {
      queries: queries.rows,
      keys: keyValues.rows,
      queryStride: queries.cols / 4,
      keyStride: keyValues.cols / 4,
      heads: shape.heads,
      kvHeads: shape.kvHeads,
      scale: shape.scale ?? 1 / Math.sqrt(shape.headDim),
      cap: shape.softCap ?? 0,
    },
    groups: groupsFor(owners.rows * geometry.lanes) * heads,
    cost: pass.products * attentionProductCost(shape, op.visiblePairs),
  };
}

export function* attention(op: Attention, variants: Variants): Iterable<Dispatch> {
  yield launch(op, variants.attention, { shader: forwardShader, products: 2 });
}

export function* attentionBackward(op: AttentionBackward, variants: Variants): Iterable<Dispatch> {
  const { dOutput, deltas, dQueries, dKeyValues } = op;
  const buffers = {
    dOutput: dOutput.buffer,
    deltas,
    dQueries: dQueries.buffer,
    dKeyValues: dKeyValues.buffer,
  };
  yield launch(op, variants.attention, { shader: queriesShader, products: 3, buffers });
  yield launch(op, variants.attention, { shader: keysShader, products: 4, buffers });
}
