// The forms that some kernels come in. The tuner chooses among them for each device.
import type { Matmul } from "../../../ops/ops.ts";

export type Tile = {
  threadsX: number;
  threadsY: number;
  /** A thread computes `rows` × 4·`quads` outputs. */
  rows: number;
  quads: number;
  /** The depth, in vec4s, of the tile in workgroup memory; 0 for none. */
  stagedQuads: number;
  /** Threads that split the depth. Above one, a workgroup has THREADS threads in all. */
  lanes: number;
};

export const MATMUL_VARIANTS = {
  "staged-32x32": { threadsX: 8, threadsY: 8, rows: 4, quads: 1, stagedQuads: 4, lanes: 1 },
  "staged-64x64": { threadsX: 16, threadsY: 16, rows: 4, quads: 1, stagedQuads: 4, lanes: 1 },
  "staged-64x128": { threadsX: 32, threadsY: 8, rows: 8, quads: 1, stagedQuads: 4, lanes: 1 },
  "registers-8x4": { threadsX: 8, threadsY: 8, rows: 8, quads: 1, stagedQuads: 0, lanes: 1 },
  "registers-16x8": { threadsX: 8, threadsY: 1, rows: 16, quads: 2, stagedQuads: 0, lanes: 1 },
  "registers-16x16": { threadsX: 8, threadsY: 1, rows: 16, quads: 4, stagedQuads: 0, lanes: 1 },
  "few-rows": { threadsX: 8, threadsY: 1, rows: 4, quads: 2, stagedQuads: 0, lanes: 1 },
  "few-rows-split": { threadsX: 4, threadsY: 1, rows: 4, quads: 1, stagedQuads: 0, lanes: 16 },
} satisfies Record<string, Tile>;

export type MatmulVariant = keyof typeof MATMUL_VARIANTS;

/** Staged suits hardware. Direct has no barriers, which are dear on a software adapter. */
export const ATTENTION_VARIANTS = ["staged", "direct"] as const;
export type AttentionVariant = (typeof ATTENTION_VARIANTS)[number];

/** How many threads share a row's sum: enough to fill a GPU, or one, for no barriers. */
export const LANE_VARIANTS = [16, 1] as const;

export interface Variants {
  matmulForward: MatmulVariant;
  matmulBackward: MatmulVariant;
  attention: AttentionVariant;
  lanes: (typeof LANE_VARIANTS)[number];
}

export function matmulVariant({ decoding, backward }: Matmul, variants: Variants): MatmulVariant {
  if (decoding) return variants.lanes === 1 ? "few-rows" : "few-rows-split";
  return backward ? variants.matmulBackward : variants.matmulForward;
}
