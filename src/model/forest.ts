// The one batch layout: sequences laid out as a trie, depth first, so that nothing is padded and a shared
// prefix is computed once. Query i sees key j when ranges[2j] <= i < ranges[2j + 1].
import { mix } from "../core/random.ts";
import type { ModelConfig, TokenSequence } from "../hub/types.ts";
import { NO_ROW } from "../ops/ops.ts";
import { listTargets, type Target, type TargetArrays } from "./targets.ts";

export interface ForestSize {
  tokens: number;
  sequences: number;
  /** Tokens that the head reads. Equal sequences share one. */
  picks: number;
  /** How many (query, key) pairs attention computes. */
  visiblePairs: number;
  /** How many of those have a pick as their query. */
  pickedPairs: number;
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
  /** Picks are in the order of their slots. */
  pickSlots: Uint32Array;
  pickPositions: Uint32Array;
  /** As `ranges`, but of the picks that see each key. */
  pickRanges: Uint32Array;
  pickHashes: Uint32Array;
  /** For each token its pick, or NO_ROW. */
  pickOfSlot: Uint32Array;
  pickOfSequence: Uint32Array;
}

export interface Forest extends ForestSize {
  /** For each sequence, the slots of its tokens. */
  paths: number[][];
  arrays: ForestArrays & Partial<TargetArrays>;
}

/** In an encoder every token sees its whole sequence, so nothing can be shared. */
export function isCausal(config: ModelConfig): boolean {
  return config.family !== "bert";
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

/** A decoder is scored on each sequence's last token, or on those before its targets; an encoder on its first. */
export function buildForest(sequences: readonly TokenSequence[], causal: boolean): Forest {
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
  const picked = new Set<number>();
  const slotOfSequence = new Uint32Array(sequences.length);
  const targets: (Omit<Target, "pick"> & { slot: number })[] = [];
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
    if (firstTarget === undefined) picked.add((slotOfSequence[index] = path[causal ? tokens.length - 1 : 0]));
    for (let position = firstTarget ?? tokens.length; position < tokens.length; position++) {
      picked.add(path[position - 1]);
      targets.push({ slot: path[position - 1], token: tokens[position], sequence: index });
    }
  });
  closeDownTo(0);

  const pickSlots = Uint32Array.from(picked).sort();
  const picksBefore = [0];
  ids.forEach((_, slot) => picksBefore.push(picksBefore[slot] + Number(picked.has(slot))));
  const pickRanges = Uint32Array.from(ranges, (slot) => picksBefore[slot]);
  const pairsIn = (spans: ArrayLike<number>): number =>
    ids.reduce((sum, _, slot) => sum + spans[2 * slot + 1] - spans[2 * slot], 0);
  const pickedTargets = targets.map(({ slot, ...target }) => ({ ...target, pick: picksBefore[slot] }));
  return {
    tokens: ids.length,
    sequences: sequences.length,
    picks: pickSlots.length,
    targets: targets.length,
    paths,
    visiblePairs: pairsIn(ranges),
    pickedPairs: pairsIn(pickRanges),
    arrays: {
      ids: Uint32Array.from(ids),
      positions: Uint32Array.from(positions),
      types: Uint32Array.from(types),
      ranges: Uint32Array.from(ranges),
      prefixHashes: Uint32Array.from(hashes),
      pickSlots,
      pickPositions: pickSlots.map((slot) => positions[slot]),
      pickRanges,
      pickHashes: pickSlots.map((slot) => hashes[slot]),
      pickOfSlot: Uint32Array.from(ids, (_, slot) => (picked.has(slot) ? picksBefore[slot] : NO_ROW)),
      pickOfSequence: slotOfSequence.map((slot) => picksBefore[slot]),
      ...(targets.length > 0 && listTargets(pickedTargets, pickSlots.length, sequences.length)),
    },
  };
}
