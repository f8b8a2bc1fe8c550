// What one walk through the network needs, and where its activations live.
import { finishesEveryToken, type LayerConfig, layerConfig } from "../architectures/types.ts";
import type { DeviceBuffer } from "../ops/arena.ts";
import type { Matrix } from "../ops/matrix.ts";
import type { CachedAttention, CacheStore } from "../ops/ops.ts";
import type { ModelShapes } from "./base-model.ts";
import type { ForestArrays, ForestSize } from "./forest.ts";
import type { Parameters } from "./parameters.ts";
import type { LayerWeights, Linear } from "./weights.ts";
import type { Workspace } from "./workspace.ts";

export interface Training {
  /** Laid out like the parameters. */
  gradients: DeviceBuffer[];
  /** Keep only each layer's input, and run the layer again before its backward pass. */
  recompute: boolean;
  dropoutRate: number;
  /** Stands for the seed and the step. */
  dropoutKey: number;
}

export interface Pass extends ModelShapes {
  parameters: Parameters;
  workspace: Workspace;
  forest: ForestSize;
  training?: Training;
  /** The input of the lowest adapted layer is in place, so the layers below are skipped. */
  skipsFrozen?: boolean;
  /** The tokens are a few new ones, after others that are in the cache. */
  decoding?: boolean;
  /** The head reads every token, whatever the forest's size. */
  readsAll?: boolean;
  /** Keys and values are kept. With `attend`, queries attend to all that is kept, and not only to this forest. */
  cache?: {
    store(layer: number): CacheStore;
    attend?(
      memory: LayerMemory,
      attention: Pick<CachedAttention, "shape" | "queries" | "output">,
    ): CachedAttention;
  };
}

/** The rows that a block works on: every token or, in the last layer, only those that the head reads. */
export interface Rows {
  count: number;
  prefixHashes: DeviceBuffer;
}

export function forestBuffer({ workspace, forest }: Pass, name: keyof ForestArrays): DeviceBuffer {
  const lengths = {
    ranges: 2 * forest.tokens,
    readoutRanges: 2 * forest.tokens,
    windowRanges: 6 * forest.tokens,
    readoutWindowRanges: 6 * forest.tokens,
    readoutSlots: forest.readouts,
    readoutPositions: forest.readouts,
    readoutHashes: forest.readouts,
    readoutOfSequence: forest.sequences,
  };
  return workspace.buffer(name, name in lengths ? lengths[name as keyof typeof lengths] : forest.tokens);
}

export function tokenRows(pass: Pass): Rows {
  return { count: pass.forest.tokens, prefixHashes: forestBuffer(pass, "prefixHashes") };
}

export function readoutRows(pass: Pass): Rows {
  return { count: pass.forest.readouts, prefixHashes: forestBuffer(pass, "readoutHashes") };
}

export function isAdapted({ parameters }: Pass, linear: Linear): boolean {
  return parameters.groups.has(linear.projections[0].path);
}

/** Says which of a layer's activations get a buffer of their own, and which share one with other layers. */
export class LayerMemory {
  readonly pass: Pass;
  readonly layer: number;
  readonly isLast: boolean;
  /** Only the tokens that the head reads go through this layer's attention. */
  readonly keepsReadouts: boolean;
  /** The rows from attention on. */
  readonly tail: Rows;
  private readonly hasBackward: boolean;

  constructor(pass: Pass, layer: number) {
    this.pass = pass;
    this.layer = layer;
    this.isLast = layer >= pass.config.layers - 1;
    this.keepsReadouts = this.isLast && !pass.readsAll && !finishesEveryToken(pass.config);
    this.tail = this.keepsReadouts ? readoutRows(pass) : tokenRows(pass);
    this.hasBackward = pass.training !== undefined && layer >= pass.parameters.lowestLayer;
  }

  /** The head counts as the layer after the last. */
  static ofHead(pass: Pass): LayerMemory {
    return new LayerMemory(pass, pass.config.layers);
  }

  get config(): LayerConfig {
    return layerConfig(this.pass.config, this.layer);
  }

  get weights(): LayerWeights {
    return this.pass.weights.layers[this.layer];
  }

  get input(): Matrix {
    const { workspace, config, forest, parameters } = this.pass;
    const followsFrozen = this.layer > 0 && this.layer === parameters.lowestLayer;
    const name = this.hasBackward || followsFrozen ? `input of ${this.layer}` : `input ${this.layer % 2}`;
    return workspace.matrix(name, this.takesEveryToken ? forest.tokens : forest.readouts, config.hidden);
  }

  private get takesEveryToken(): boolean {
    return this.layer < this.pass.config.layers || finishesEveryToken(this.pass.config);
  }

  get output(): Matrix {
    return new LayerMemory(this.pass, this.layer + 1).input;
  }

  /** The loss's gradient at this layer's input. Layers work on it in place, one after another. */
  get dInput(): Matrix {
    const { rows, cols } = this.input;
    return this.scratch(this.takesEveryToken ? "dHidden" : "dReadouts", rows, cols);
  }

  get dOutput(): Matrix {
    return new LayerMemory(this.pass, this.layer + 1).dInput;
  }

  scratch(name: string, rows: number, cols: number): Matrix {
    return this.pass.workspace.matrix(name, rows, cols);
  }

  /** An activation that the backward pass reads. Wide ones come in chunks. */
  saved(name: string, rows: number, cols: number, chunk = 0): Matrix {
    if (!this.hasBackward) return this.scratch(`${name} 0`, rows, cols);
    const owner = this.pass.training?.recompute ? "" : ` of ${this.layer}`;
    return this.scratch(`${name} ${chunk}${owner}`, rows, cols);
  }

  /** A frozen matmul's backward pass does not read its input; only LoRA's does. */
  inputOf(linear: Linear, rows: number, chunk = 0): Matrix {
    const name = `input to ${roleOf(linear)}`;
    const { cols } = linear.weight;
    return isAdapted(this.pass, linear)
      ? this.saved(name, rows, cols, chunk)
      : this.scratch(name, rows, cols);
  }
}

/** A matmul's name within its layer. */
export function roleOf(linear: Linear): string {
  return linear.projections[0].path.replace(/^.*\d+\./, "");
}
