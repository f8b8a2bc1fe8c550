import { expect, it } from "vitest";
import { loadBaseModel } from "../../src/model/base-model.ts";
import { scoreSequences } from "../../src/model/scorer.ts";
import { createTrainStep } from "../../src/train/set-up.ts";
import {
  adapterOf,
  collect,
  expectAdaptersClose,
  gradientOn,
  loadCase,
  startTrainer,
} from "./fixture-models.ts";
import { expectClose } from "./kernels.ts";

export const TINY = { limits: { shardBytes: 4096 }, groupsPerDispatch: 3 };
/** For the narrower models of FAMILY_CASES. */
export const TINIER = { ...TINY, limits: { shardBytes: 2048 } };

/** Scores, gradients and whole steps, against what PyTorch and PEFT made of the same `cases`. */
export function paritySuite(device, cases, { isTiny, modes }) {
  it.each(cases.flatMap((name) => modes.map((mode) => [name, mode])))(
    "%s, recomputing %s",
    async (name, recompute) => {
      const { backend } = device;
      const { config, checkpoint, run, expected } = await loadCase(name, { recompute });
      const base = await loadBaseModel({ backend, config, checkpoint });

      const step = await createTrainStep(base, run);
      const scores = await scoreSequences(
        step.network,
        run.train.flatMap((row) => row.sequences),
      );
      expectClose(scores, expected.scores, 1e-5, "scores");
      expect(step.memory.recompute).toBe(recompute === "always");
      if (isTiny) {
        expect(base.weights.layers[0].qkv.weight.shards.length).toBeGreaterThan(1);
        expect(base.weights.embeddings.words.shards.length).toBeGreaterThan(1);
        expect(step.network.parameters.shards.length).toBeGreaterThan(1);
      }
      const leadOf = (row) => 0.1 * (expected.scores[2 * row] - expected.scores[2 * row + 1]);
      const withReference = run.train.map((row, index) => ({ ...row, target: leadOf(index) }));
      expectAdaptersClose(
        await gradientOn(step, run.settings.objective === "dpo" ? withReference : run.train),
        expected.gradients,
        2e-5,
      );
      step.dispose();

      const trainer = await startTrainer(base, run);
      const lines = await collect(trainer.run());
      expectClose(
        lines.map((line) => line.loss),
        expected.losses,
        1e-5,
        "losses",
      );
      expectClose(
        lines.map((line) => line.grad_norm),
        expected.gradNorms,
        2e-5,
        "norms",
      );
      expectClose(
        lines.map((line) => line.learning_rate),
        expected.learningRates,
        1e-12,
        "rates",
      );
      expectAdaptersClose(await adapterOf(trainer), expected.trained, 5e-4);
      trainer.release();
      base.dispose();
      expect(backend.allocatedBytes).toBe(0);
    },
  );
}
