// Times the tiles. They give the same bits, but an engine that runs out of registers on one is half as fast with it.
import { Arena } from "../../ops/arena.ts";
import { reserveMatrix, reserveWeight } from "../../ops/matrix.ts";
import type { Backend } from "../backend.ts";
import type { Launch, Tile } from "./launch.ts";
import { matmul } from "./products.ts";

/** On x86, Node 20 is quickest with the first two and Chrome with the next two. The last needs Arm's 32 registers. */
export const TILES: Tile[] = [
  { tileHeight: 3, tileWidth: 3 },
  { tileHeight: 4, tileWidth: 2 },
  { tileHeight: 5, tileWidth: 2 },
  { tileHeight: 6, tileWidth: 2 },
  { tileHeight: 6, tileWidth: 3 },
];
/** The first few run before the engine has optimised the kernels. */
const ROUNDS = 12;
const [ROWS, DEPTH, COLS] = [480, 576, 96];

export interface TimedTile {
  tile: Tile;
  /** Of one thread. */
  flopsPerSecond: number;
}

export async function quickestTile(
  backend: Backend,
  run: (launch: Launch) => Promise<void>,
): Promise<TimedTile> {
  const arena = new Arena();
  const input = reserveMatrix(arena, "tuning input", ROWS, DEPTH);
  const output = reserveMatrix(arena, "tuning output", ROWS, COLS);
  const weight = reserveWeight(arena, "tuning weight", { dtype: "bf16", rows: COLS, cols: DEPTH }, 2 ** 20);
  await backend.allocate(arena, { purpose: "tuning" });
  let best = { tile: TILES[0], flopsPerSecond: 0 };
  try {
    for (let round = 0; round < ROUNDS; round++) {
      for (const tile of TILES) {
        const [launch] = matmul({ op: "matmul", input, weight, output }, { tile, threads: 1 });
        const started = performance.now();
        await run(launch);
        // A browser may round its clock to a millisecond.
        const flopsPerSecond = (1000 * launch.cost) / Math.max(0.1, performance.now() - started);
        if (flopsPerSecond > best.flopsPerSecond) best = { tile, flopsPerSecond };
      }
    }
    return best;
  } finally {
    arena.dispose();
  }
}
