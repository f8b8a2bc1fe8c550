// Tells whether a run, prepared again, is the run that was stored.
import type { PreparedRun } from "../train/prepare.ts";

const FNV_PRIME = 0x01000193;

/** FNV-1a over the model's shape and every row's tokens. It guards against mistakes, not against forgery. */
export function fingerprintOf({ config, train, validation }: PreparedRun): string {
  let sum = 0x811c9dc5;
  const add = (word: number): void => void (sum = Math.imul(sum ^ word, FNV_PRIME));
  [config.layers, config.hidden, config.intermediate, config.heads, config.vocab].forEach(add);
  for (const rows of [train, validation]) {
    add(rows.length);
    for (const { ids } of rows.flatMap((row) => row.sequences)) {
      add(ids.length);
      ids.forEach(add);
    }
  }
  return (sum >>> 0).toString(16).padStart(8, "0");
}
