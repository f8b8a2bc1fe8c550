// The one batch layout: sequences laid out as a trie, depth first, so that nothing is padded and a shared
// prefix is computed once. Query i sees key j when ranges[2j] <= i < ranges[2j + 1].
import { mix } from "../core/random.ts";
import type { TokenSequence } from "../hub/types.ts";
import { NO_ROW } from "../ops/ops.ts";
import type { Head } from "./heads/head.ts";
import { listTargets, type Target, type TargetArrays } from "./targets.ts";
import { windowArrays } from "./windows.ts";

export interface ForestSize {
  tokens: number;
  sequences: number;
  /** Tokens that the head reads. Equal sequences share one. */
  readouts: number;
  /** How many (query, key) pairs attention computes. */
  visiblePairs: number;
  /** How many of those have a readout as their query. */
  readoutPairs: number;
  /** Next-token targets, where the sequences mark any. */
  targets?: number;
}

export interface ForestArrays {
  ids: Uint32Array;
  positions: Uint32Array;
  types: Uint32Array;
  ranges: Uint32Array;
  /** Of each token with all before it; keys dropout. */
  prefixHashes: Uint32Array;
  /** Readouts are in the order of their slots. */
  readoutSlots: Uint32Array;
  readoutPositions: Uint32Array;
  /** As `ranges`, but of the readouts that see each key. */
  readoutRanges: Uint32Array;
  readoutHashes: Uint32Array;
  /** For each token its readout, or NO_ROW. */
  readoutOfSlot: Uint32Array;
  readoutOfSequence: Uint32Array;
  /** For layers with a window, in place of `ranges` and `readoutRanges`. */
  windowRanges?: Uint32Array;
  readoutWindowRanges?: Uint32Array;
}

export interface Forest extends ForestSize {
  /** For each sequence, the slots of its tokens. */
  paths: number[][];
  arrays: ForestArrays & Partial<TargetArrays>;
}

export function commonPrefixLength(a: Uint32Array, b: Uint32Array): number {
  const limit = Math.min(a.length, b.length);
  let length = 0;
  while (length < limit && a[length] === b[length]) length++;
  return length;
}

export function compareSequences({ ids: a }: TokenSequence, { ids: b }: TokenSequence): number {
  const shared = commonPrefixLength(a, b);
  return (a[shared] ?? -1) - (b[shared] ?? -1);
}

/**
 * Only causal attention lets sequences share a prefix. A sequence's readouts are the tokens before its targets or, if
 * it has none, the token that `pooling` names. For a mean, that is the first.
 */
export function buildForest(
  sequences: readonly TokenSequence[],
  causal: boolean,
  pooling: Head["pooling"] = "last",
  window?: number,
): Forest {
  const order = [...sequences.keys()];
  // Sorted, each sequence shares the most with the one before it: that is a depth-first walk of the trie.
  if (causal) order.sort((a, b) => compareSequences(sequences[a], sequences[b]));

  const columns: Record<"ids" | "positions" | "types" | "ranges" | "hashes", number[]> = {
    ids: [],
    positions: [],
    types: [],
    ranges: [],
    hashes: [],
  };
  const { ids, positions, types, ranges, hashes } = columns;
  const readout = new Set<number>();
  const slotOfSequence = new Uint32Array(sequences.length);
  const targets: (Omit<Target, "readout"> & { slot: number })[] = [];
  const path: number[] = [];
  const paths: number[][] = [];
  const closeDownTo = (depth: number): void => {
    for (const slot of path.splice(depth)) ranges[2 * slot + 1] = ids.length;
  };

  order.forEach((index, rank) => {
    const { ids: tokens, secondSegment = Infinity, firstTarget } = sequences[index];
    if (tokens.length === 0) throw new Error("A sequence needs at least one token.");
    closeDownTo(causal && rank > 0 ? commonPrefixLength(tokens, sequences[order[rank - 1]].ids) : 0);
    for (let position = path.length; position < tokens.length; position++) {
      const slot = ids.length;
      hashes.push(mix(mix((position > 0 ? hashes[path[position - 1]] : 0) + 1) ^ tokens[position]));
      path.push(slot);
      ids.push(tokens[position]);
      positions.push(position);
      types.push(Number(position >= secondSegment));
      ranges.push(causal ? slot : path[0], 0);
    }
    paths[index] = [...path];
    if (firstTarget === undefined)
      readout.add(
        (slotOfSequence[index] = path[pooling === "first" || pooling === "mean" ? 0 : tokens.length - 1]),
      );
    for (let position = firstTarget ?? tokens.length; position < tokens.length; position++) {
      readout.add(path[position - 1]);
      targets.push({ slot: path[position - 1], token: tokens[position], sequence: index });
    }
  });
  closeDownTo(0);

  const readoutSlots = Uint32Array.from(readout).sort();
  const readoutsBefore = [0];
  ids.forEach((_, slot) => readoutsBefore.push(readoutsBefore[slot] + Number(readout.has(slot))));
  const readoutRanges = Uint32Array.from(ranges, (slot) => readoutsBefore[slot]);
  const pairsIn = (spans: ArrayLike<number>): number =>
    ids.reduce((sum, _, slot) => sum + spans[2 * slot + 1] - spans[2 * slot], 0);
  const readoutTargets = targets.map(({ slot, ...target }) => ({ ...target, readout: readoutsBefore[slot] }));
  return {
    tokens: ids.length,
    sequences: sequences.length,
    readouts: readoutSlots.length,
    targets: targets.length,
    paths,
    visiblePairs: pairsIn(ranges),
    readoutPairs: pairsIn(readoutRanges),
    arrays: {
      ids: Uint32Array.from(ids),
      positions: Uint32Array.from(positions),
      types: Uint32Array.from(types),
      ranges: Uint32Array.from(ranges),
      prefixHashes: Uint32Array.from(hashes),
      readoutSlots,
      readoutPositions: readoutSlots.map((slot) => positions[slot]),
      readoutRanges,
      readoutHashes: readoutSlots.map((slot) => hashes[slot]),
      readoutOfSlot: Uint32Array.from(ids, (_, slot) => (readout.has(slot) ? readoutsBefore[slot] : NO_ROW)),
      readoutOfSequence: slotOfSequence.map((slot) => readoutsBefore[slot]),
      ...(window !== undefined &&
        windowArrays({ paths, positions, ranges, readoutSlots, readoutsBefore }, causal, window)),
      ...(targets.length > 0 && listTargets(readoutTargets, readoutSlots.length, sequences.length)),
    },
  };
}
