// TRL's RewardTrainer, in a Python process that takes a step whenever Merit has taken one.
import { spawn, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { LEARNING_RATE, type Pair } from "../../src/bench/step-work.ts";
import type { Workload } from "../../src/bench/workload.ts";
import { folderStore } from "../../src/platform/node/folder-store.ts";

const OWN_PYTHON = join(import.meta.dirname, "../../.venv/bin/python");
const PYTHON = process.env.PYTHON || (existsSync(OWN_PYTHON) ? OWN_PYTHON : "python3");

export const NO_TRL = `${PYTHON} has no TRL. Install scripts/requirements.txt in .venv, or name another Python in PYTHON.`;

export function hasTrl(): boolean {
  return spawnSync(PYTHON, ["-c", "import importlib.metadata as m; m.version('trl')"]).status === 0;
}

/** Each run is the next of `batches`, and gives its loss and its gradient's norm. */
export async function trlSteps(
  request: { model: string; batches: Pair[][]; threads: number },
  adapterFiles: Map<string, Uint8Array>,
): Promise<Workload> {
  const adapter = await mkdtemp(join(tmpdir(), "merit-bench-"));
  for (const [path, bytes] of adapterFiles) await folderStore(adapter).write(path, bytes);
  const python = spawn(PYTHON, [join(import.meta.dirname, "trl_steps.py")]);
  let errors = "";
  python.stderr.on("data", (text) => (errors += text));
  // If it has died, `run` says why.
  python.stdin.on("error", () => undefined);
  python.stdin.write(`${JSON.stringify({ ...request, adapter, learningRate: LEARNING_RATE })}\n`);
  const lines = createInterface(python.stdout)[Symbol.asyncIterator]();
  return {
    async run() {
      python.stdin.write("\n");
      const { value, done } = await lines.next();
      if (done) throw new Error(`TRL failed:\n${errors.slice(-2000)}`);
      return JSON.parse(value) as number[];
    },
    dispose() {
      python.stdin.end();
      return rm(adapter, { recursive: true });
    },
  };
}
