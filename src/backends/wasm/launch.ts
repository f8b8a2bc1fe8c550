import type { DeviceBuffer } from "../../ops/arena.ts";

/** The address `start` floats into a buffer. A `Matrix` is one. */
export interface Pointer {
  buffer: DeviceBuffer;
  start: number;
}

/** One call of a kernel in wasm/. Arguments go by the names that it gives them; an undefined buffer is the address 0. */
export interface Launch {
  kernel: string;
  args: Record<string, number | boolean | DeviceBuffer | Pointer | undefined>;
  /** How many parts the threads can share out. */
  items: number;
  /** Roughly the matmul FLOPs that would take as long. */
  cost: number;
}

/** A tile of sums is `tileHeight` rows by `tileWidth` quads. */
export type Tile = Record<"tileHeight" | "tileWidth", number>;

export interface Machine {
  tile: Tile;
  threads: number;
}

/** What reading or writing one float costs, in the FLOPs that a matmul does meanwhile. */
export const FLOAT_COST = 8;

export function at(buffer: DeviceBuffer, start: number): Pointer {
  return { buffer, start };
}
