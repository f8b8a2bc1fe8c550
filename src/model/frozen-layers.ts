// When only the top layers train, the output of those below never changes. It is kept in the host's memory, with the
// base, so that later epochs and later runs skip them. Each row is computed in a forest of its own: its bits then do
// not depend on what was cached, and a resumed run ends as one that never stopped.
import { finishesEveryToken, type ModelConfig } from "../architectures/types.ts";
import { textKey } from "../data/grouping.ts";
import type { TokenSequence } from "../hub/types.ts";
import type { Forest } from "./forest.ts";
import { forestTokens } from "./micro-batches.ts";
import {
  checkSentinel,
  forestFor,
  forwardFrozen,
  frozenOutputOf,
  type Network,
  writeForest,
} from "./network.ts";
import type { Weights } from "./weights.ts";

const MOST_BYTES = 2 ** 30;

type Sequences = readonly TokenSequence[];

/** By layer and content, from the least recently used. */
const kept = new WeakMap<Weights, Map<number, Float32Array>>();

function keyOf(row: Sequences, layer: number): number {
  return textKey([`${layer}`, ...row.map(({ ids, secondSegment }) => `${secondSegment} ${ids.join()}`)]);
}

/** Past the last layer, only the token that the head reads is left. */
function keepsOneToken(config: ModelConfig, lowestLayer: number): boolean {
  return lowestLayer === config.layers && !finishesEveryToken(config);
}

/** Whether there are frozen layers, and room for their output on all of `rows`. */
export function cachesFrozenLayers(
  config: ModelConfig,
  lowestLayer: number,
  rows: readonly Sequences[],
): boolean {
  if (lowestLayer === 0) return false;
  if (lowestLayer === config.layers && rows[0][0].firstTarget !== undefined) return false;
  const statesOf = (row: Sequences): number =>
    keepsOneToken(config, lowestLayer) ? row.length : forestTokens(row, config.causal);
  return 4 * config.hidden * rows.reduce((sum, row) => sum + statesOf(row), 0) <= MOST_BYTES;
}

export class FrozenLayers {
  private readonly network: Network;
  private readonly outputs: Map<number, Float32Array>;
  private readonly rowOf = new Map<TokenSequence, Sequences>();
  private readonly statesOf = new Map<TokenSequence, { output: Float32Array; places: Uint32Array }>();

  /** It serves the sequences of `rows`, which it knows by identity. */
  constructor(network: Network, rows: readonly Sequences[]) {
    this.network = network;
    this.outputs = kept.get(network.weights) ?? new Map();
    kept.set(network.weights, this.outputs);
    for (const row of rows) for (const sequence of row) this.rowOf.set(sequence, row);
    const wanted = new Set(rows.map((row) => keyOf(row, network.parameters.lowestLayer)));
    const others = [...this.outputs].filter(([key]) => !wanted.has(key));
    // Earlier runs' rows stay, up to half as much again.
    let spare = others.reduce((bytes, [, output]) => bytes - output.byteLength, MOST_BYTES / 2);
    for (const [key, output] of others) {
      if (spare >= 0) break;
      this.outputs.delete(key);
      spare += output.byteLength;
    }
  }

  /** Puts the forest of `sequences` on the device, with the frozen layers' output. */
  async write(forest: Forest, sequences: Sequences, signal?: AbortSignal): Promise<void> {
    for (const sequence of sequences)
      if (!this.statesOf.has(sequence)) await this.load(this.rowOf.get(sequence) ?? [sequence], signal);
    const { backend, workspace } = this.network;
    const { buffer, rows, cols } = frozenOutputOf({ ...this.network, forest });
    const values = new Float32Array(rows * cols);
    sequences.forEach((sequence, index) => {
      const { output, places } = this.statesOf.get(sequence)!;
      this.placesOf(forest, index).forEach((place, at) =>
        values.set(output.subarray(places[at] * cols, (places[at] + 1) * cols), place * cols),
      );
    });
    writeForest(backend, workspace, forest);
    backend.write(buffer, values);
  }

  private placesOf({ paths, arrays }: Forest, sequence: number): number[] {
    const { parameters, config } = this.network;
    return keepsOneToken(config, parameters.lowestLayer)
      ? [arrays.readoutOfSequence[sequence]]
      : paths[sequence];
  }

  private async load(row: Sequences, signal?: AbortSignal): Promise<void> {
    const { backend, workspace, parameters } = this.network;
    const key = keyOf(row, parameters.lowestLayer);
    const pass = { ...this.network, forest: forestFor(this.network, row) };
    let output = this.outputs.get(key);
    if (!output) {
      signal?.throwIfAborted();
      const { buffer, rows, cols } = frozenOutputOf(pass);
      writeForest(backend, workspace, pass.forest);
      await backend.run(forwardFrozen(pass), signal);
      output = await backend.read(buffer, rows * cols);
      // A device that is out of memory answers with zeros, which must not be kept.
      checkSentinel(Number(output.some((value) => value !== 0)), 1);
    }
    this.outputs.delete(key);
    this.outputs.set(key, output);
    for (const [index, sequence] of row.entries())
      this.statesOf.set(sequence, { output, places: Uint32Array.from(this.placesOf(pass.forest, index)) });
  }
}
