// A linear head with one output, after the family's pooler if it has one. Its weights end the adapter's parameters.
import type { ModelConfig, ScoreHeadConfig } from "../../architectures/types.ts";
import { MeritError } from "../../core/errors.ts";
import type { Matrix } from "../../ops/matrix.ts";
import type { ScoreHeadOperands } from "../../ops/training.ts";
import { dFeaturesOf, featuresOf } from "../layers.ts";
import { linearBackward, type LinearCall, linearForward } from "../linear.ts";
import { forestBuffer, LayerMemory, type Pass } from "../pass.ts";
import type { Head } from "./head.ts";

function poolerCall(memory: LayerMemory): LinearCall & { output: Matrix } {
  const { pass, tail } = memory;
  const linear = pass.parameters.pooler ?? pass.weights.pooler;
  if (!linear)
    throw new MeritError("Neither this checkpoint nor the adapter has the pooler that the score head reads.");
  const input = featuresOf(pass);
  return { linear, input, rows: tail, output: memory.saved("pooled", input.rows, input.cols) };
}

/** What the head's weight multiplies, a row for each readout. */
export function scoredFeaturesOf(pass: Pass): Matrix {
  const features = featuresOf(pass);
  return pass.config.scoreHead.pooler
    ? pass.workspace.matrix("activated", features.rows, features.cols)
    : features;
}

function linearHead(config: ScoreHeadConfig, outputs: "sequences" | "readouts"): Head {
  const operands = (pass: Pass): ScoreHeadOperands => ({
    sequences: pass.forest[outputs],
    features: scoredFeaturesOf(pass),
    featureRows: outputs === "sequences" ? forestBuffer(pass, "readoutOfSequence") : undefined,
    parameters: pass.parameters.shards[pass.parameters.headShard],
    headStart: pass.parameters.headStart,
  });
  return {
    ...config,
    outputs,

    *forward(pass, result) {
      if (config.pooler) {
        const memory = LayerMemory.ofHead(pass);
        const call = poolerCall(memory);
        yield* linearForward(memory, call);
        yield { op: "activate", kind: "tanh", input: call.output, output: scoredFeaturesOf(pass) };
      }
      yield { op: "scoreHead", ...operands(pass), ...result };
    },

    *backward(pass, dScores) {
      const gradients = pass.training.gradients[pass.parameters.headShard];
      const op = {
        op: "scoreHeadBackward",
        ...operands(pass),
        hasBias: config.hasBias,
        dScores,
        gradients,
      } as const;
      if (!config.pooler) return yield { ...op, dFeatures: dFeaturesOf(pass) };
      const memory = LayerMemory.ofHead(pass);
      const call = poolerCall(memory);
      const [dActivated, dPooled] = ["dPooler", "dPooled"].map((name) =>
        memory.scratch(name, call.output.rows, call.output.cols),
      );
      yield { ...op, dFeatures: dActivated };
      yield {
        op: "activateBackward",
        kind: "tanh",
        input: call.output,
        dOutput: dActivated,
        dInput: dPooled,
      };
      yield* linearBackward(memory, { ...call, dOutput: dPooled, dInput: dFeaturesOf(pass) });
    },
  };
}

/** A reward model's: a score for each sequence. */
export function scoreHead(config: ModelConfig): Head {
  return linearHead(config.scoreHead, "sequences");
}

/** A value model's: the same weights, with a score for each token that comes before a target. */
export function valueHead(config: ModelConfig): Head {
  return { ...linearHead(config.scoreHead, "readouts"), pooling: "targets" };
}
