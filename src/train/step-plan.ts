// The memory and the work of one optimiser step, laid out without touching the device.
import { hash } from "../core/random.ts";
import type { Adapter } from "../hub/types.ts";
import type { ModelShapes } from "../model/base-model.ts";
import type { ForestSize } from "../model/forest.ts";
import { entropiesOf, targetStartsOf } from "../model/lm-head.ts";
import { choosePlan, fullForest, type MemoryPlan } from "../model/memory-plan.ts";
import { backward, forward, scoreCount, scoresOf } from "../model/network.ts";
import { Parameters } from "../model/parameters.ts";
import type { Pass, Training } from "../model/pass.ts";
import { Workspace } from "../model/workspace.ts";
import { Arena, type DeviceBuffer } from "../ops/arena.ts";
import type { Op, Work } from "../ops/ops.ts";
import {
  type Adamw,
  type OptimiserShard,
  partialCount,
  SAMPLED_FIELDS,
  SUM_FIELDS,
} from "../ops/training.ts";
import { initialValueModel } from "./initial-adapter.ts";
import { memoryNeeds } from "./memory-needs.ts";
import { isRolloutObjective, OBJECTIVES } from "./objectives/index.ts";
import type { PreparedRun, RunSettings } from "./prepare.ts";

export interface MicroBatch {
  forest: ForestSize;
  rows: number;
  firstRow: number;
  divisor: number;
  /** GRPO and PPO: no update was made since the rows were sampled. */
  isOnPolicy?: boolean;
  skipsFrozen?: boolean;
}

/** An adapter with its gradients and moments. */
export interface Trainable {
  parameters: Parameters;
  shards: OptimiserShard[];
}

function trainable(arena: Arena, { config, limits }: ModelShapes, adapter: Adapter): Trainable {
  const parameters = new Parameters(arena, config, adapter, limits.shardBytes);
  const shards = parameters.shards.map((buffer, shard) => ({
    buffers: {
      parameters: buffer,
      gradients: arena.reserve("gradients", buffer.bytes),
      firstMoments: arena.reserve("first moments", buffer.bytes),
      secondMoments: arena.reserve("second moments", buffer.bytes),
    },
    floats: buffer.bytes / 4,
    decayedFloats: shard === parameters.headShard ? parameters.headStart + config.hidden : buffer.bytes / 4,
  }));
  return { parameters, shards };
}

export function buffersOf(shards: OptimiserShard[], kind: keyof OptimiserShard["buffers"]): DeviceBuffer[] {
  return shards.map(({ buffers }) => buffers[kind]);
}

type TrainingPass = Pass & { training: Training };

function* descend(
  pass: TrainingPass,
  loss: (buffers: Record<"scores" | "dScores", DeviceBuffer>) => Op,
): Work {
  const dScores = pass.workspace.buffer("dScores", scoreCount(pass));
  yield* forward(pass);
  yield loss({ scores: scoresOf(pass), dScores });
  yield* backward(pass, dScores);
}

export class StepPlan {
  readonly arena = new Arena();
  readonly memory: MemoryPlan;
  readonly network: Omit<Pass, "forest">;
  /** The adapter as the run began, for objectives that compare with it. */
  readonly reference?: Parameters;
  readonly trained: Trainable;
  /** PPO's value model. It takes turns with the policy in one workspace. */
  readonly value?: Trainable;
  /** Of both, which are clipped and updated as one. */
  readonly shards: OptimiserShard[];
  /** A number for each row of a micro-batch, or a `SampledToken` for each of its targets. */
  readonly targets: DeviceBuffer;
  /** A loss for each row of the step, or `TokenMeans` for each readout. */
  readonly losses: DeviceBuffer;
  readonly summary: DeviceBuffer;
  /** Every kind of op that the run will make. */
  readonly traced: Work;
  readonly settings: RunSettings;
  private readonly partials: DeviceBuffer;

  constructor(
    model: ModelShapes,
    adapter: Adapter,
    settings: RunSettings,
    memory: MemoryPlan,
    value?: Adapter,
  ) {
    const { arena } = this;
    const objective = OBJECTIVES[settings.objective];
    const forest = fullForest(memory, model.outputWeight !== undefined);
    const hasRollouts = isRolloutObjective(objective);
    this.memory = memory;
    this.settings = settings;
    this.trained = trainable(arena, model, adapter);
    this.value = value && trainable(arena, model, value);
    this.shards = this.trained.shards.concat(this.value?.shards ?? []);
    this.network = {
      ...model,
      parameters: this.trained.parameters,
      workspace: new Workspace(arena),
      ...(hasRollouts && { perToken: { temperature: settings.temperature } }),
    };
    if (objective.beta !== undefined)
      this.reference = new Parameters(arena, model.config, adapter, model.limits.shardBytes);
    const [targets, losses] = hasRollouts
      ? [SAMPLED_FIELDS.length * (forest.targets ?? 0), SUM_FIELDS.length * forest.readouts]
      : [memory.sequences, settings.batchSize];
    this.targets = arena.reserve("targets", 4 * targets);
    this.losses = arena.reserve("losses", 4 * losses);
    this.partials = arena.reserve("partial sums", 8 * partialCount(this.shards));
    this.summary = arena.reserve("summary", 16);

    this.traced = this.network.workspace.trace(() => [
      ...[this.network, this.valueNetwork].flatMap((network) =>
        network ? [...forward({ ...network, forest })] : [],
      ),
      ...this.accumulate({ forest, rows: 1, firstRow: 0, divisor: 1 }, 1),
      ...this.update({ lossCount: 1, learningRate: 0, update: 1, sentinel: 0 }),
    ]);
  }

  get gradients(): DeviceBuffer[] {
    return buffersOf(this.shards, "gradients");
  }

  get valueNetwork(): Omit<Pass, "forest"> | undefined {
    return this.value && { ...this.network, parameters: this.value.parameters, outputWeight: undefined };
  }

  /** Adds one micro-batch's share to the gradient of `step`. */
  *accumulate({ forest, skipsFrozen, ...rows }: MicroBatch, step: number): Work {
    const { settings, network, valueNetwork, value, targets, losses } = this;
    const objective = OBJECTIVES[settings.objective];
    const passOf = (of: typeof network, { shards }: Trainable): TrainingPass => ({
      ...of,
      forest,
      skipsFrozen,
      training: {
        gradients: buffersOf(shards, "gradients"),
        recompute: this.memory.recompute,
        dropoutRate: settings.loraDropout,
        dropoutKey: hash(settings.seed, step),
      },
    });
    const pass = passOf(network, this.trained);
    if (!isRolloutObjective(objective)) {
      return yield* descend(pass, (scores) =>
        objective.loss(
          { ...rows, sequences: forest.sequences, buffers: { ...scores, targets, losses } },
          settings,
        ),
      );
    }
    const shared = { ...rows, readouts: forest.readouts };
    const buffers = {
      targetStarts: targetStartsOf(pass),
      entropies: entropiesOf(pass),
      sampled: targets,
      sums: losses,
    };
    const policyTerms = { clipRange: settings.clipRange, coefficient: value ? 0 : settings.beta };
    yield* descend(pass, (scores) => ({
      op: "tokenLoss",
      kind: "policy",
      ...shared,
      ...policyTerms,
      buffers: { ...buffers, ...scores },
    }));
    if (!value || !valueNetwork) return;
    const valueTerms = { clipRange: settings.valueClip, coefficient: settings.valueCoef };
    yield* descend(passOf(valueNetwork, value), (scores) => ({
      op: "tokenLoss",
      kind: "value",
      ...shared,
      ...valueTerms,
      buffers: { ...buffers, ...scores },
    }));
  }

  update(step: Pick<Adamw, "lossCount" | "learningRate" | "update" | "sentinel">): Work {
    const { shards, partials, losses, summary, settings } = this;
    return [
      {
        op: "adamw",
        ...step,
        shards,
        partials,
        losses,
        summary,
        weightDecay: settings.weightDecay,
        maxNorm: settings.maxGradNorm,
      },
    ];
  }
}

export function planSteps(
  model: ModelShapes,
  adapter: Adapter,
  run: PreparedRun,
  freeBytes: number,
): StepPlan {
  const value = initialValueModel(run);
  return choosePlan(
    memoryNeeds(run, model.limits),
    { limits: model.limits, freeBytes },
    (memory) => new StepPlan(model, adapter, run.settings, memory, value),
  );
}
