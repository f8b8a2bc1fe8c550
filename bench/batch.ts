// The batch for step-pairs: read and tokenized as `merit train` would, and typical of its data.
import { basename, join } from "node:path";
import { type Pair, sequencesOf } from "../src/bench/step-work.ts";
import { loadData } from "../src/cli/data-input.ts";
import { openModelAndAdapter } from "../src/cli/model-input.ts";
import { showProgress } from "../src/cli/terminal.ts";
import { parseSettings } from "../src/core/settings.ts";
import { STARTER } from "../src/hub/types.ts";
import { buildForest } from "../src/model/forest.ts";
import { prepareRun } from "../src/train/prepare.ts";
import { runBatches, stepsPerEpoch } from "../src/train/schedule.ts";
import type { Batch } from "./rows.ts";

export const REAL_TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct";
const SAMPLE = join(import.meta.dirname, "../public/samples/pairs.jsonl");

export interface BatchFlags {
  data?: string[];
  map?: string;
  encoding?: string;
  tokenizer?: string;
}

/** Tokens when padded, over tokens in a forest. */
function savingOf(pairs: Pair[]): number {
  const sequences = pairs.flat();
  const padded = sequences.length * Math.max(...sequences.map((ids) => ids.length));
  return padded / buildForest(sequencesOf(sequences), true).tokens;
}

/** Only which tokens are equal matters, and so the model's vocabulary can be small. */
function renumbered(pairs: Pair[]): Pair[] {
  const known = [...new Set(pairs.flat(2))];
  return pairs.map((pair) => pair.map((ids) => ids.map((id) => known.indexOf(id))) as Pair);
}

/** Of the first epoch's batches, the one whose saving is the median. */
export async function typicalBatch({ data, map, encoding, tokenizer }: BatchFlags): Promise<Batch> {
  const job = { onProgress: showProgress };
  const { examples } = await loadData(data ?? [SAMPLE], { ...job, map, encoding, kind: "pair" });
  const name = tokenizer ?? (data ? REAL_TOKENIZER : STARTER);
  const { model } = await openModelAndAdapter({ model: name }, job);
  const settings = parseSettings({ objective: "pairwise", valFraction: 0, batchSize: 8 });
  const run = await prepareRun({ model, examples, settings }, job);
  const batchAt = runBatches(run);
  const batches = Array.from(
    { length: stepsPerEpoch(run.train.length, run.settings.batchSize) },
    (_, step) => {
      const pairs = batchAt(step).map(({ sequences }) => sequences.map(({ ids }) => [...ids]) as Pair);
      return { pairs, saving: savingOf(pairs) };
    },
  ).sort((a, b) => a.saving - b.saving);
  const origin =
    data?.map((source) => basename(source)).join(", ") ?? "the synthetic sample (--data takes real pairs)";
  return {
    source: `from ${origin}, in the tokens of ${name}`,
    pairs: renumbered(batches[batches.length >> 1].pairs),
  };
}
