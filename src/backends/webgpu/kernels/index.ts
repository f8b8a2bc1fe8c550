// From ops to launches of the shaders in shaders/.
import { applyTable, type OpTable, type Work } from "../../../ops/ops.ts";
import type { Dispatch } from "../dispatch.ts";
import { activate } from "./activation.ts";
import { adamw } from "./adamw.ts";
import { attention, attentionBackward } from "./attention.ts";
import { cachedAttention, sample } from "./decoding.ts";
import { gather } from "./gather.ts";
import { qkNorm } from "./qk-norm.ts";
import { logProbs, logProbsBackward, sequenceSums } from "./log-probs.ts";
import { loraDown, loraGradient, loraUp } from "./lora.ts";
import { rowLoss, tokenLoss } from "./losses.ts";
import { matmul } from "./matmul.ts";
import { norm } from "./norm.ts";
import { biasGradient, meanPool } from "./pooler.ts";
import { rope } from "./rope.ts";
import { scoreHead, scoreHeadBackward } from "./score-head.ts";
import type { Variants } from "./variants.ts";

const KERNELS: OpTable<Iterable<Dispatch>, Variants> = {
  ...{ gather, matmul, loraDown, loraUp, loraGradient, meanPool, biasGradient },
  ...{ norm, normBackward: norm, activate, activateBackward: activate, qkNorm, rope },
  ...{ attention, attentionBackward, cachedAttention, sample },
  ...{ scoreHead, scoreHeadBackward, logProbs, logProbsBackward, sequenceSums, rowLoss, tokenLoss, adamw },
};

export function* dispatchesOf(work: Work, variants: Variants): Iterable<Dispatch> {
  for (const op of work) yield* applyTable(KERNELS, op, variants);
}
