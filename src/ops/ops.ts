// Every operation that a model asks of a back end, as plain data. Each back end has a kernel for each.
// A `sentinel` is a number that the op writes beside its result, to show the reader that it really ran.
import type { Activation, LayerConfig } from "../architectures/types.ts";
import type { DeviceBuffer } from "./arena.ts";
import type { Matrix, Weight } from "./matrix.ts";
import type { TrainingOp } from "./training.ts";

/** An index that gathers a row of zeros. */
export const NO_ROW = 0xffffffff;

/** output[row] (+)= scale · table[indices[row]] */
export interface Gather {
  op: "gather";
  table: Weight | Matrix;
  indices: DeviceBuffer;
  output: Matrix;
  scale?: number;
  accumulate?: boolean;
}

/** Each row of `pooled` is the mean of an encoder sequence's `tokens`. Backward, it shares its gradient among them. */
export interface MeanPool {
  op: "meanPool";
  backward?: boolean;
  tokens: Matrix;
  pooled: Matrix;
  /** Each sequence's first token, whose range is the whole sequence. */
  slots: DeviceBuffer;
  ranges: DeviceBuffer;
}

/** Adds every row of `dOutput` to `gradient`, which is one row. */
export interface BiasGradient {
  op: "biasGradient";
  dOutput: Matrix;
  gradient: Matrix;
}

/** Forward, output = input · weightᵀ; backward, output = input · weight. Whatever else is given is added. */
export interface Matmul {
  op: "matmul";
  backward?: boolean;
  input: Matrix;
  weight: Weight;
  output: Matrix;
  /** One row. */
  bias?: Matrix;
  /** Laid out as `output` is. */
  residual?: Matrix;
  accumulate?: boolean;
  /** Forward only: the update of a `loraUp` without dropout. */
  lora?: Omit<LoraOperands, "activations">;
  /** Each row is a new token of some sequence, so there are few. */
  decoding?: boolean;
}

/** A [rank, cols] matrix at `matrixStart` that meets the activations' columns from `firstCol` on. */
export interface LoraPart {
  firstCol: number;
  cols: number;
  matrixStart: number;
  dropoutKey: number;
}

export interface LoraOperands {
  /** At most three. */
  parts: LoraPart[];
  activations: Matrix;
  /** [rows, parts·rank], with the rank padded to a multiple of four. */
  lowRank: Matrix;
  matrices: DeviceBuffer;
  scale: number;
  dropoutRate: number;
  /** They key each row's dropout mask. */
  prefixHashes: DeviceBuffer;
  /** Where the first row is in `prefixHashes`. */
  firstToken: number;
}

/**
 * loraDown:     lowRank = scale · dropout(activations) · matrixᵀ
 * loraUp:       activations += scale · dropout(lowRank · matrix)
 * loraGradient: matrix += scale · lowRankᵀ · dropout(activations), where `matrices` are the gradients
 */
export interface Lora extends LoraOperands {
  op: "loraDown" | "loraUp" | "loraGradient";
}

export interface Norm {
  /** LayerNorm, and not RMSNorm. */
  centred?: boolean;
  weight: DeviceBuffer;
  bias?: DeviceBuffer;
  epsilon: number;
}

export interface NormForward {
  op: "norm";
  norm: Norm;
  input: Matrix;
  /** Added after the norm. */
  residual?: Matrix;
  output: Matrix;
}

export interface NormBackward {
  op: "normBackward";
  norm: Norm;
  input: Matrix;
  dOutput: Matrix;
  dInput: Matrix;
  accumulate?: boolean;
}

export interface Activate {
  op: "activate";
  kind: Activation;
  /** Makes tanh a soft cap: cap · tanh(x / cap). */
  cap?: number;
  input: Matrix;
  output: Matrix;
}

export interface ActivateBackward {
  op: "activateBackward";
  kind: Activation;
  cap?: number;
  input: Matrix;
  dOutput: Matrix;
  dInput: Matrix;
}

/** Of a row of [queries, keys, values]. A row of queries alone has no `kvHeads`, and one without them no `heads`. */
export interface HeadShape {
  heads: number;
  kvHeads: number;
  headDim: number;
}

/** RMSNorm of each query and key head. Backward, `output` holds their gradient and is turned into the input's. */
export interface QkNorm {
  op: "qkNorm";
  shape: HeadShape;
  /** The queries' weights, then the keys'. */
  norm: Norm;
  input: Matrix;
  output: Matrix;
  backward?: boolean;
}

/** Row r's keys and values go to the cache's row `slots[r] + slotOffset`. */
export interface CacheStore {
  cache: Matrix;
  slots: DeviceBuffer;
  slotOffset: number;
}

/** Rotates queries and keys in place, by the angles of `ropeTable`. */
export interface Rope {
  op: "rope";
  shape: HeadShape;
  table: DeviceBuffer;
  positions: DeviceBuffer;
  qkv: Matrix;
  backward?: boolean;
  store?: CacheStore;
}

export interface AttentionOperands {
  /** As in a layer's config. `scale` is 1 / √headDim unless given. */
  shape: HeadShape & Partial<Pick<LayerConfig, "scale" | "softCap" | "window">>;
  /** Each row begins with its queries. */
  queries: Matrix;
  /** Each row ends with its keys and values. It is `queries` itself, unless only some tokens have a query. */
  keyValues: Matrix;
  /**
   * For each key, the half-open range of rows of `queries` that see it. The starts never fall.
   *
   * A window is no range of a forest, so with one a range only bounds those rows, and two more lists of pairs follow. For
   * each key: the position from which queries no longer see it, and where its range would end without the window. For
   * each query: its position, and a zero. They share this buffer as a shader may bind only eight.
   */
  ranges: DeviceBuffer;
  /** The ranges' total length. */
  visiblePairs: number;
  /** [queries, heads·headDim] */
  output: Matrix;
  /** [queries, heads] */
  logSumExp: DeviceBuffer;
}

export interface Attention extends AttentionOperands {
  op: "attention";
}

export interface AttentionBackward extends AttentionOperands {
  op: "attentionBackward";
  dOutput: Matrix;
  /** Room for [queries, heads]. */
  deltas: DeviceBuffer;
  dQueries: Matrix;
  dKeyValues: Matrix;
}

/**
 * Each row attends to its branch's keys in the cache. A branch is four words: where its prompt's slots are listed in
 * `paths`, how many those are, the first slot of its own tokens, and its seed.
 */
export interface CachedAttention extends Pick<
  AttentionOperands,
  "shape" | "queries" | "visiblePairs" | "output"
> {
  op: "cachedAttention";
  cache: Matrix;
  branches: DeviceBuffer;
  paths: DeviceBuffer;
  /** How many of its own tokens each branch has in the cache. */
  generated: number;
}

export interface Distribution {
  temperature: number;
  topP: number;
  topK: number;
}

/**
 * Draws a token for each branch, and leaves it and its position as the next step's input. `drawn` gets the sentinel, and
 * from `1 + firstOutput` on the tokens, with -1 where the logits were not finite.
 */
export interface Sample extends Distribution {
  op: "sample";
  logits: Matrix;
  vocab: number;
  step: number;
  firstOutput: number;
  sentinel: number;
  buffers: Record<"branches" | "ids" | "positions" | "drawn", DeviceBuffer>;
}

/** The draw as kernels take it. An inverse temperature of zero is greedy, and a top-k of zero keeps every token. */
export function drawParameters(op: Sample): Record<"inverseTemperature" | "topP" | "topK", number> {
  // Below this, the likeliest token wins whatever the noise.
  if (op.temperature < 1e-6) return { inverseTemperature: 0, topP: 1, topK: 0 };
  return { inverseTemperature: 1 / op.temperature, topP: op.topP, topK: op.topK >= op.vocab ? 0 : op.topK };
}

export type Op =
  | Gather
  | MeanPool
  | BiasGradient
  | Matmul
  | Lora
  | NormForward
  | NormBackward
  | Activate
  | ActivateBackward
  | QkNorm
  | Rope
  | Attention
  | AttentionBackward
  | CachedAttention
  | Sample
  | TrainingOp;

export type Work = Iterable<Op>;

/** A function for each op. The compiler refuses a table that lacks one. */
export type OpTable<Result, Context> = {
  [Name in Op["op"]]: (op: Op & { op: Name }, context: Context) => Result;
};

export function applyTable<Result, Context>(
  table: OpTable<Result, Context>,
  op: Op,
  context: Context,
): Result {
  return (table[op.op] as (op: Op, context: Context) => Result)(op, context);
}
