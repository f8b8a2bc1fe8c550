// Short runs of every objective on the starter, which cross an epoch's end and have dropout on where it applies.
import { mapStore } from "../../src/core/file-store.ts";
import { parseSettings } from "../../src/core/settings.ts";
import { openCheckpoint } from "../../src/hub/checkpoint.ts";
import { loadBaseModel } from "../../src/model/base-model.ts";
import { RunSaver } from "../../src/runs/run-saver.ts";
import { StoredRun } from "../../src/runs/stored-run.ts";
import { prepareRun } from "../../src/train/prepare.ts";
import { Trainer } from "../../src/train/trainer.ts";
import { user } from "../data/helpers.ts";
import { openTestCpu } from "../support/backends.ts";
import { collect, loadStarter, tensorsOf } from "../support/fixture-models.ts";

export const OBJECTIVES = ["regression", "pairwise", "sft", "dpo", "grpo", "ppo", "binary"];
export const STEPS = 5;

const ROWS = {
  regression: (value) => ({ kind: "scored", response: `${5 * value}.`, value }),
  pairwise: (value) => ({ kind: "pair", chosen: `${5 * value}.`, rejected: "No." }),
  binary: (value) => ({ kind: "scored", response: `${5 * value}.`, value: value % 2 }),
  sft: (value) => ({ kind: "demonstration", response: `${5 * value}.` }),
  grpo: () => ({ kind: "prompt" }),
};
const SETTINGS = {
  ...{
    maxSteps: STEPS,
    batchSize: 2,
    evalSteps: 2,
    saveSteps: 2,
    warmupSteps: 1,
    loraDropout: 0.2,
    loraR: 2,
  },
  ...{ targetModules: ["q_proj", "v_proj"], groupSize: 2, maxNewTokens: 2 },
};
const reward = {
  name: "length",
  score: async (all) => all.map(({ response }) => ({ score: response.length })),
};

/** Fewer layers are quicker. */
async function starterOf(layers = 3) {
  const { model } = await loadStarter();
  return { ...model, config: { ...model.config, layers }, bundledFiles: undefined };
}

export async function newRun(objective, { layers, ...settings } = {}) {
  const model = await starterOf(layers);
  const rowOf = ROWS[{ dpo: "pairwise", ppo: "grpo" }[objective] ?? objective];
  const rows = [1, 2, 3, 4, 5, 6].map((value) => ({ prompt: [user(`${10 * value}?`)], ...rowOf(value) }));
  const request = {
    model,
    examples: rows.slice(1),
    validation: rows.slice(0, 1),
    settings: parseSettings({ ...SETTINGS, objective, ...settings }),
  };
  const prepared = await prepareRun(request);
  return StoredRun.create(mapStore(), { name: objective, data: "numbers", request, prepared });
}

/** Lends a run one device, and another whenever that has failed. */
export function newHost(layers?, openBackend = openTestCpu) {
  const host = {
    layers,
    notices: [],
    onNotice: (notice) => host.notices.push(notice),
    async open() {
      if (!host.backend || host.backend.failure) {
        host.backend?.destroy();
        host.backend = await openBackend();
        const { config, source } = await starterOf(layers);
        host.base = await loadBaseModel({
          backend: host.backend,
          config,
          checkpoint: await openCheckpoint(source),
        });
      }
      return { base: host.base, reward };
    },
  };
  return host;
}

/** As a new process would: from nothing but the store. */
export async function reopen(store, host) {
  const run = await StoredRun.open(store);
  const prepared = await run.prepare(await starterOf(host.layers));
  return new Trainer(prepared, { ...host, saver: await RunSaver.open(run, prepared, host) });
}

export async function finish(store, host) {
  const trainer = await reopen(store, host);
  await collect(trainer.run());
  trainer.release();
  return outcomeOf(store);
}

/** All that must be the same, to the bit, however a run came to its end. */
export async function outcomeOf(store) {
  const run = await StoredRun.open(store);
  const { state, lines, finished } = await run.checkpoints.read("last");
  const models = [state.trained, state.value].flatMap((model) => Object.values(model ?? {}));
  return {
    finished,
    tensors: models.map(tensorsOf),
    lines: lines.map((line) => ({ ...line, seconds: 0 })),
    best: tensorsOf(await run.adapter("best")),
  };
}

/** Calls `before` ahead of each change. If that throws, the change is not made. */
export function guarded(store, before) {
  return {
    ...store,
    write: async (path, content) => (before(path), store.write(path, content)),
    remove: async (path) => (before(), store.remove(path)),
  };
}
