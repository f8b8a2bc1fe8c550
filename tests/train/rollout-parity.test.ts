import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openFile } from "../../src/platform/node/folder-store.ts";
import { readAdapter } from "../../src/hub/adapter-reader.ts";
import { folderSource } from "../../src/hub/sources.ts";
import { loadBaseModel } from "../../src/model/base-model.ts";
import { OBJECTIVES } from "../../src/train/objectives/index.ts";
import { measureRollouts, rolloutPass } from "../../src/train/rollout-batch.ts";
import { TrainStep } from "../../src/train/train-step.ts";
import { expectAdaptersClose, loadCase } from "../support/fixture-models.ts";
import { onEachBackend } from "../support/backends.ts";
import { expectClose } from "../support/kernels.ts";

const TOLERANCE = 2e-5;
const SETUPS = {
  "in one forest": {
    backends: ["cpu without FMA", "webgpu"],
    memory: { tokens: 128, sequences: 12, recompute: false },
  },
  "with groups cut apart, chunked logits and recomputation": {
    backends: ["cpu", "webgpu with hardware's kernels"],
    memory: { tokens: 26, sequences: 3, recompute: true },
    limits: { shardBytes: 4096 },
    groupsPerDispatch: 3,
  },
};

describe.each(Object.entries(SETUPS))("fixed rollouts, %s", (_, { memory, backends, ...options }) => {
  onEachBackend(
    (device) => {
      it.each(["grpo", "ppo"])("%s has PyTorch's advantages, losses and gradients", async (objective) => {
        const { backend } = device;
        const folder = join(import.meta.dirname, "../fixtures/rollouts", objective);
        const expected = JSON.parse(readFileSync(join(folder, "case.json"), "utf8"));
        const { config, checkpoint, run } = await loadCase("qwen2-sft", { ...expected.settings, objective });
        const adapter = (name) =>
          readAdapter(
            folderSource(name, (path) => openFile(join(folder, name, path))),
            config,
          );
        const base = await loadBaseModel({ backend, config, checkpoint });
        const value = objective === "ppo" ? await adapter("first-value") : undefined;
        const model = { ...base, outputWeight: await base.lmHead() };
        const step = await new TrainStep(model, run, memory, { adapter: run.start, value }).allocate();
        const roles = Object.entries({ policy: step.network, value: step.value }).filter(([, role]) => role);

        step.network.parameters.write(backend, await adapter("first-policy"));
        const samples = expected.samples.map(({ ids, firstTarget, ...sample }) => ({
          ...sample,
          sequence: { ids: Uint32Array.from(ids), firstTarget },
        }));
        const { batches, estimates } = await measureRollouts(
          step,
          OBJECTIVES[objective].advantagesOf,
          samples,
        );
        for (const name of value ? ["advantages", "valueTargets"] : ["advantages"])
          expectClose(
            estimates.flatMap((estimate) => estimate[name]),
            expected[name],
            TOLERANCE,
            name,
          );

        for (const [index, pass] of ["first", "second"].entries()) {
          for (const [role, { parameters }] of roles)
            parameters.write(backend, await adapter(`${pass}-${role}`));
          const means = await rolloutPass(step, batches, index);
          for (const [term, mean] of Object.entries(expected.passes[index]))
            expect(Math.abs(means[term] - mean), `${pass} ${term}`).toBeLessThan(TOLERANCE);
          for (const [role, { parameters }] of roles) {
            const gradients = await parameters.read(
              backend,
              step.optimiser.buffersOf(parameters, "gradients"),
            );
            expectAdaptersClose(gradients, await adapter(`${pass}-${role}-gradients`), TOLERANCE);
          }
        }
        step.dispose();
        base.dispose();
      });
    },
    options,
    backends,
  );
});
