// Attention, as launches of wasm/attention.ts. How it is cut changes its rounding, so that depends on the op alone.
import { MeritError } from "../../core/errors.ts";
import type { Attention, AttentionBackward, AttentionOperands, CachedAttention } from "../../ops/ops.ts";
import type { Launch, Machine } from "./launch.ts";

/** What the kernels' scratch memory has room for. */
const LARGEST_HEAD = 576;
const MOST_OWNED = 48;
/** Tokens that are computed together. More would waste more on keys that only some of them see. */
const TOKENS_TOGETHER = 24;
/** What a multiply-add costs here, against one in a matmul; and where one query meets its keys alone. */
const RELATIVE_COST = { forest: 2.5, cached: 4 };

type Operands = Pick<AttentionOperands, "shape" | "queries" | "output" | "visiblePairs">;

function sharedArguments(
  {
    shape: { heads, kvHeads, headDim, scale = 1 / Math.sqrt(headDim), softCap = 0, window = 0 },
    queries,
    output,
  }: Operands,
  { tile }: Machine,
): Launch["args"] {
  if (headDim > LARGEST_HEAD)
    throw new MeritError(
      `This model's heads have ${headDim} channels, and the CPU computes at most ${LARGEST_HEAD}. Use a GPU.`,
    );
  return {
    ...tile,
    queryHeads: heads,
    keyHeads: kvHeads,
    quads: headDim / 4,
    scale,
    softCap,
    window,
    rows: (queries.rows * heads) / kvHeads,
    queries,
    queryStride: queries.cols / 4,
    output,
  };
}

function productCost({ shape, visiblePairs }: Operands): number {
  return 2 * visiblePairs * shape.heads * shape.headDim;
}

function launch(
  kernel: string,
  op: AttentionOperands,
  machine: Machine,
  products: number,
  gradients?: Launch["args"],
): Launch {
  const { shape, queries, keyValues, ranges, logSumExp } = op;
  const group = shape.heads / shape.kvHeads;
  const [owners, each] =
    kernel === "attentionKeys"
      ? [keyValues.rows, TOKENS_TOGETHER]
      : [queries.rows * group, Math.min(MOST_OWNED, TOKENS_TOGETHER * group)];
  return {
    kernel,
    args: {
      ...sharedArguments(op, machine),
      each,
      keys: keyValues.rows,
      keyValues,
      keyStride: keyValues.cols / 4,
      ranges,
      logSumExp,
      ...gradients,
    },
    items: Math.ceil(owners / each) * shape.kvHeads,
    cost: RELATIVE_COST.forest * products * productCost(op),
  };
}

export function* attention(op: Attention, machine: Machine): Iterable<Launch> {
  yield launch("attention", op, machine, 2);
}

export function* attentionBackward(op: AttentionBackward, machine: Machine): Iterable<Launch> {
  const { dOutput, deltas, dQueries, dKeyValues } = op;
  yield launch("attentionQueries", op, machine, 3, { dOutput, deltas, dQueries });
  yield launch("attentionKeys", op, machine, 4, { dOutput, deltas, dKeyValues });
}

export function* cachedAttention(op: CachedAttention, machine: Machine): Iterable<Launch> {
  const { shape, queries, cache, branches, paths, generated } = op;
  const group = shape.heads / shape.kvHeads;
  // An item must not span two branches.
  let each = Math.min(MOST_OWNED, group);
  while (group % each !== 0) each--;
  yield {
    kernel: "cachedAttention",
    args: { ...sharedArguments(op, machine), each, cache, branches, paths, generated },
    items: (queries.rows * shape.heads) / each,
    cost: RELATIVE_COST.cached * 2 * productCost(op),
  };
}
