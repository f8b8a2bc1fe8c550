import type { Matrix } from "../ops/matrix.ts";
import type { Work } from "../ops/ops.ts";
import type { LayerMemory } from "./pass.ts";

/** How one kind of model puts the blocks together. */
export interface Family {
  /** Fills the first layer's input. */
  embed(memory: LayerMemory): Work;
  /** When recomputing, the layer's output is already known. */
  forward(memory: LayerMemory, isRecomputing: boolean): Work;
  backward(memory: LayerMemory): Work;
  /** From the last layer's output to what the head reads. */
  finish(memory: LayerMemory, features: Matrix): Work;
  finishBackward(memory: LayerMemory, dFeatures: Matrix): Work;
}
