// An adapter being trained on the device: gradients in, updates out.
import { type Backend, TooBigError } from "../backends/backend.ts";
import type { JobOptions } from "../core/job.ts";
import type { Adapter, TokenSequence } from "../hub/types.ts";
import type { BaseModel } from "../model/base-model.ts";
import { buildForest, type Forest, isCausal } from "../model/forest.ts";
import { cachesFrozenLayers, FrozenLayers } from "../model/frozen-layers.ts";
import type { MemoryPlan } from "../model/memory-plan.ts";
import { cutIntoMicroBatches } from "../model/micro-batches.ts";
import { checkSentinel, nextSentinel, writeForest, writeTables } from "../model/network.ts";
import type { Network } from "../model/scorer.ts";
import { initialValueModel } from "./initial-adapter.ts";
import { OBJECTIVES } from "./objectives/index.ts";
import type { Row } from "./objectives/objective.ts";
import type { PreparedRun } from "./prepare.ts";
import { buffersOf, type MicroBatch, planSteps, StepPlan, type Trainable } from "./step-plan.ts";
import type { OptimisedAdapter, TrainerState } from "./trainer-state.ts";

export interface Update {
  loss: number;
  gradientNorm: number;
  skipped: boolean;
}

export type LearnerState = Pick<TrainerState, "updates" | "trained" | "value" | "memory">;

export interface FilledBatch extends MicroBatch {
  forest: Forest;
  sequences: TokenSequence[];
  /** Which of the step's rows it holds. */
  indices: number[];
  targets: number[];
}

export function microBatchesOf({ memory, network, settings }: StepPlan, rows: readonly Row[]): FilledBatch[] {
  const causal = isCausal(network.config);
  const divisor = OBJECTIVES[settings.objective].divisorOf?.(rows) ?? rows.length;
  let rowsDone = 0;
  return cutIntoMicroBatches(
    rows.map((row) => row.sequences),
    memory,
    causal,
  ).map((indices) => {
    const firstRow = rowsDone;
    rowsDone += indices.length;
    const sequences = indices.flatMap((index) => rows[index].sequences);
    return {
      forest: buildForest(sequences, causal),
      sequences,
      indices,
      firstRow,
      rows: indices.length,
      divisor,
      targets: indices.map((index) => rows[index].target),
    };
  });
}

export interface MemoryChoice {
  /** Tried first, as the same plan gives the same bits. */
  memory?: MemoryPlan;
  /** The most that the plan may take. */
  bytes?: number;
}

export class Learner {
  readonly plan: StepPlan;
  private readonly backend: Backend;
  private updates = 0;
  private lossCount = 0;
  private hasGradient = false;
  private frozen?: FrozenLayers;

  private constructor(backend: Backend, plan: StepPlan) {
    this.backend = backend;
    this.plan = plan;
  }

  /** Only the device knows what fits, so a plan that it refuses is followed by one of half the size. */
  static async create(
    base: BaseModel,
    adapter: Adapter,
    run: PreparedRun,
    job?: JobOptions,
    { memory, bytes = base.backend.freeBytes }: MemoryChoice = {},
  ): Promise<Learner> {
    let plan = memory && new StepPlan(base, adapter, run.settings, memory, initialValueModel(run));
    if (!plan || plan.arena.bytes > bytes) plan = planSteps(base, adapter, run, bytes);
    for (;;) {
      try {
        return await Learner.start(base.backend, plan, job);
      } catch (error) {
        if (!(error instanceof TooBigError)) throw error;
        const smaller: StepPlan = planSteps(base, adapter, run, plan.arena.bytes / 2);
        if (smaller.arena.bytes >= plan.arena.bytes) throw error;
        plan = smaller;
      }
    }
  }

  /** Allocates and compiles all that the plan will need. */
  static async start(backend: Backend, plan: StepPlan, job: JobOptions = {}): Promise<Learner> {
    await backend.allocate(plan.arena, {
      purpose: `training on ${plan.memory.tokens} tokens at once`,
      advice: "Lower the length limit, the token budget or the rank, or choose a smaller model.",
    });
    try {
      writeTables(backend, plan.network.workspace, plan.network.config);
      plan.network.parameters.write(backend);
      plan.reference?.write(backend);
      plan.value?.parameters.write(backend);
      await backend.prepare(plan.traced, job);
    } catch (error) {
      plan.arena.dispose();
      throw error;
    }
    return new Learner(backend, plan);
  }

  /** From now on the layers below the adapter run once for each of these rows, if their output can be kept. */
  cacheFrozenLayers(rows: readonly Row[]): void {
    const { config, parameters } = this.plan.network;
    const sequences = rows.map((row) => row.sequences);
    if (cachesFrozenLayers(config, parameters.lowestLayer, sequences))
      this.frozen = new FrozenLayers(this.network, sequences);
  }

  /** Finds the gradient of the rows' mean loss, and gives the number of tokens that this took. */
  async accumulate(rows: readonly Row[], step: number, signal?: AbortSignal): Promise<number> {
    const tokens = await this.accumulateBatches(microBatchesOf(this.plan, rows), step, signal);
    this.lossCount = rows.length;
    return tokens;
  }

  async accumulateBatches(
    batches: readonly FilledBatch[],
    step: number,
    signal?: AbortSignal,
  ): Promise<number> {
    const { backend, plan, frozen } = this;
    // A step that was stopped part way has left its share behind.
    if (this.hasGradient)
      for (const buffer of plan.gradients) backend.write(buffer, new Uint8Array(buffer.bytes));
    this.hasGradient = true;
    let tokens = 0;
    for (const { targets, sequences, ...batch } of batches) {
      signal?.throwIfAborted();
      if (frozen) await frozen.write(batch.forest, sequences, signal);
      else writeForest(backend, plan.network.workspace, batch.forest);
      backend.write(plan.targets, Float32Array.from(targets));
      await backend.run(plan.accumulate({ ...batch, skipsFrozen: frozen !== undefined }, step), signal);
      tokens += batch.forest.tokens;
    }
    return tokens;
  }

  async update(learningRate: number): Promise<Update> {
    const { backend, plan } = this;
    const sentinel = nextSentinel();
    await backend.run(
      plan.update({ lossCount: this.lossCount, learningRate, update: this.updates + 1, sentinel }),
    );
    this.hasGradient = false;
    const [loss, norm, clip, found] = await backend.read(plan.summary);
    checkSentinel(found, sentinel);
    const skipped = clip === 0;
    if (!skipped) this.updates++;
    return { loss, gradientNorm: skipped ? NaN : norm, skipped };
  }

  /** The adapter as it stands, to run forward between steps. */
  get network(): Network {
    return { ...this.plan.network, backend: this.backend, capacity: this.plan.memory, frozen: this.frozen };
  }

  read(): Promise<Adapter> {
    return this.plan.network.parameters.read(this.backend);
  }

  write(adapter: Adapter): void {
    this.plan.network.parameters.write(this.backend, adapter);
  }

  async state(): Promise<LearnerState> {
    const { backend, plan, updates } = this;
    const read = async ({ parameters, shards }: Trainable): Promise<OptimisedAdapter> => ({
      weights: await parameters.read(backend),
      firstMoments: await parameters.read(backend, buffersOf(shards, "firstMoments")),
      secondMoments: await parameters.read(backend, buffersOf(shards, "secondMoments")),
    });
    const { tokens, sequences, recompute } = plan.memory;
    return {
      updates,
      memory: { tokens, sequences, recompute },
      trained: await read(plan.trained),
      ...(plan.value && { value: await read(plan.value) }),
    };
  }

  restore({ updates, trained, value }: LearnerState): void {
    const { backend, plan } = this;
    const write = ({ parameters, shards }: Trainable, saved: OptimisedAdapter): void => {
      parameters.write(backend, saved.weights);
      for (const kind of ["firstMoments", "secondMoments"] as const)
        parameters.write(backend, saved[kind], buffersOf(shards, kind));
    };
    this.updates = updates;
    write(plan.trained, trained);
    if (plan.value && value) write(plan.value, value);
  }

  dispose(): void {
    this.plan.arena.dispose();
  }
}
