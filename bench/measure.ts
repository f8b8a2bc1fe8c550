// How each of the page's rows is measured.
import type { ModelConfig } from "../src/architectures/types.ts";
import type { Backend } from "../src/backends/backend.ts";
import { type BenchmarkSize, loadRandomModel } from "../src/bench/benchmark.ts";
import { bestOfWork, CANDIDATES } from "../src/bench/best-of-work.ts";
import { layerProducts, matmulWork, productFlops, productName } from "../src/bench/matmul-work.ts";
import { randomIds, randomReward, SMOLLM2, withLayers } from "../src/bench/models.ts";
import { type Pair, plainPairs, sequencesOf, stepWork, usefulFlops } from "../src/bench/step-work.ts";
import { median, profileOf, secondsOf } from "../src/bench/workload.ts";
import { describeDevice } from "../src/core/device.ts";
import { formatCount } from "../src/core/format.ts";
import type { BaseModel } from "../src/model/base-model.ts";
import { buildForest } from "../src/model/forest.ts";
import { Scorer } from "../src/model/scorer.ts";
import { jaxStep } from "./peers/jax-step.ts";
import { matmulPeers } from "./peers/matmul.ts";
import { transformersBestOf } from "./peers/transformers-best-of.ts";
import { caseOf, only, race } from "./race.ts";
import { type Batch, type Row, type PageRowName, SHARED_CANDIDATES } from "./rows.ts";

export interface Setup {
  backend: Backend;
  size: BenchmarkSize;
  batch?: Batch;
}

const QWEN: ModelConfig = { ...SMOLLM2, hidden: 896, intermediate: 4864, heads: 14, kvHeads: 2 };
const SHAPES = { "SmolLM2-135M": SMOLLM2, "Qwen2.5-0.5B": QWEN };
const TOLERANCE = { matmul: 1e-5, model: 1e-3 };

const modelName = ({ layers }: ModelConfig): string =>
  `${formatCount(layers, "layer")} of SmolLM2-135M's shape`;

async function withModel(
  { backend }: Setup,
  config: ModelConfig,
  use: (base: BaseModel) => Promise<Row>,
): Promise<Row> {
  const base = await loadRandomModel(backend, config);
  return use(base).finally(() => base.dispose());
}

async function matmul(setup: Setup): Promise<Row> {
  const { matmul: size, rounds } = setup.size;
  const cases = [];
  for (const [model, config] of Object.entries(SHAPES)) {
    for (const product of layerProducts(config, size)) {
      const contenders = [
        only("Merit", await matmulWork(setup.backend, product)),
        ...(await matmulPeers(product)),
      ];
      const outcome = await race(contenders, { rounds, tolerance: TOLERANCE.matmul });
      cases.push(caseOf(`${model} ${productName(product)}`, productFlops(product) / 1e9, outcome));
    }
  }
  const method = "One layer's matmuls, as rows × depth × columns. The row's ratio is the least of theirs.";
  return { method, unit: "GFLOP/s", cases, ratio: Math.min(...cases.map(({ ratio }) => ratio)) };
}

function step(setup: Setup, { source, pairs }: Batch): Promise<Row> {
  const sequences = pairs.flat();
  const config = { ...setup.size.config, vocab: Math.max(...sequences.flat()) + 1 };
  const task = { adapter: randomReward(config), pairs };
  return withModel(setup, config, async (base) => {
    const contenders = [
      only("Merit", await stepWork(base, task)),
      only("jax-js", await jaxStep(config, task)),
    ];
    const outcome = await race(contenders, { rounds: setup.size.rounds, tolerance: TOLERANCE.model });
    const padded = sequences.length * Math.max(...sequences.map((ids) => ids.length));
    const work = `${padded} tokens padded, ${buildForest(sequencesOf(sequences), true).tokens} in the forest`;
    return {
      method: `A reward step on ${modelName(config)}: ${formatCount(pairs.length, "pair")} ${source}.`,
      unit: "pairs a second",
      cases: [caseOf(work, pairs.length, outcome)],
      ratio: outcome.ratio,
    };
  });
}

function stepPairs(setup: Setup): Promise<Row> {
  if (!setup.batch) throw new Error("step-pairs was given no pairs.");
  return step(setup, setup.batch);
}

const plainBatch = ({ config, pairs, length }: BenchmarkSize): Pair[] => plainPairs(config, pairs, length);

function stepPlain(setup: Setup): Promise<Row> {
  const source = `of ${setup.size.length}-token sequences that share nothing`;
  return step(setup, { source, pairs: plainBatch(setup.size) });
}

function bestOf(setup: Setup): Promise<Row> {
  const { config, promptTokens, newTokens, rounds } = setup.size;
  const task = { adapter: randomReward(config), prompt: randomIds(config, promptTokens, 0), newTokens };
  return withModel(setup, config, async (base) => {
    const merit = await bestOfWork(base, task);
    const peer = await transformersBestOf(config, task, await merit.generate(), setup.backend.info);
    const [ours] = await merit.generate({ temperature: 0, topP: 1, topK: 0 });
    const theirs = await peer.greedy();
    if (ours.join() !== theirs.join())
      throw new Error(
        `Greedy decoding gave ${theirs.join()} in transformers.js and ${ours.join()} in Merit.`,
      );
    const profile = await profileOf(setup.backend, merit.run);
    const contenders = [only("Merit", merit), only("transformers.js", peer)];
    const outcome = await race(contenders, { rounds, tolerance: TOLERANCE.model });
    return {
      method: `${CANDIDATES} candidates, generated and scored by ${modelName(config)}, in Chrome on ${describeDevice(setup.backend.info)}.`,
      unit: "new tokens a second",
      cases: [caseOf(`${newTokens} tokens after ${promptTokens}`, CANDIDATES * newTokens, outcome)],
      ratio: outcome.ratio,
      profile,
    };
  });
}

function efficiency(setup: Setup): Promise<Row> {
  const { config, rounds, length, matmul: size } = setup.size;
  const task = { adapter: randomReward(config), pairs: plainBatch(setup.size) };
  const tokens = 2 * task.pairs.length * length;
  return withModel(setup, config, async (base) => {
    const flops = usefulFlops(config, task.adapter, task.pairs);
    const entries = [{ work: await stepWork(base, task), flops, speeds: [] as number[] }];
    for (const product of layerProducts(config, { ...size, rows: tokens }))
      entries.push({
        work: await matmulWork(setup.backend, product),
        flops: productFlops(product),
        speeds: [],
      });
    for (let round = 0; round <= rounds; round++)
      for (const entry of entries) entry.speeds.push(entry.flops / (await secondsOf(entry.work.run)) / 1e9);
    const profile = await profileOf(setup.backend, entries[0].work.run);
    for (const { work } of entries) await work.dispose();
    const [whole, ...matmuls] = entries.map(({ speeds }) => median(speeds.slice(1)));
    const speeds = { "Whole step": whole, "Best matmul": Math.max(...matmuls) };
    const ratio = whole / speeds["Best matmul"];
    return {
      method: `The useful FLOPs of step-plain on ${modelName(config)}, against the quickest of its matmuls alone.`,
      unit: "GFLOP/s",
      cases: [{ work: `${tokens} tokens`, speeds, ratio }],
      ratio,
      profile,
    };
  });
}

function sharedPrompt(setup: Setup): Promise<Row> {
  const config = withLayers(SMOLLM2, 2);
  const prompt = randomIds(config, 900, 0);
  const sequences = sequencesOf(
    Array.from({ length: SHARED_CANDIDATES }, (_, at) => [...prompt, ...randomIds(config, 50, at)]),
  );
  return withModel(setup, config, async (base) => {
    const scorer = await Scorer.create(base, randomReward(config));
    const oneByOne = async (): Promise<number[]> => {
      const scores = [];
      for (const sequence of sequences) scores.push(...(await scorer.score([sequence])));
      return scores;
    };
    const contenders = [
      only("In one forest", { run: () => scorer.score(sequences), dispose: () => scorer.dispose() }),
      only("One by one", { run: oneByOne, dispose: () => undefined }),
    ];
    const outcome = await race(contenders, { rounds: 1, tolerance: TOLERANCE.model });
    return {
      method: `Merit against itself: scoring ${SHARED_CANDIDATES} candidates on one prompt with ${modelName(config)}, timed once.`,
      unit: "candidates a second",
      cases: [caseOf("50 tokens after 900", sequences.length, outcome)],
      ratio: outcome.ratio,
    };
  });
}

export const MEASURES: Record<PageRowName, (setup: Setup) => Promise<Row>> = {
  matmul,
  "step-pairs": stepPairs,
  "step-plain": stepPlain,
  "best-of": bestOf,
  "cpu-best-of": bestOf,
  efficiency,
  "shared-prompt": sharedPrompt,
};
