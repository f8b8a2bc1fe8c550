// The CPU back end's kernels, in AssemblyScript. src/backends/wasm/kernels.ts launches them by their parameters' names.
//
// Each takes a range of items, [first, end), that threads share out. No sum crosses two items, so the bits do not
// depend on the number of threads. Addresses are in bytes, and 0 is a buffer that was not given. Widths and strides
// count in quads, which are four floats.
export { adamw, gradientSquares, stepSummary } from "./adamw";
export { attention, attentionKeys, attentionQueries, cachedAttention } from "./attention";
export { scoreHead, scoreHeadBackward, sequenceSums } from "./heads";
export { logProbs, logProbsBackward } from "./log-probs";
export { binaryLoss, likelihoodLoss, pairwiseLoss, policyLoss, regressionLoss, valueLoss } from "./losses";
export { product } from "./product";
export { activate, biasGradient, gather, meanPool, qkNorm, norm, normBackward, rope } from "./rows";
export { sample } from "./sample";
export { useScratch } from "./tile";
