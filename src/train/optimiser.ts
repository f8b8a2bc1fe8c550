// AdamW on the device. Several adapters, as PPO's policy and value model, are clipped and updated as one.
import type { Backend } from "../backends/backend.ts";
import { checkSentinel, nextSentinel } from "../model/network.ts";
import type { Parameters } from "../model/parameters.ts";
import type { Arena, DeviceBuffer } from "../ops/arena.ts";
import { type Adamw, type OptimiserShard, partialCount } from "../ops/training.ts";
import type { RunSettings } from "./prepare.ts";
import type { OptimisedAdapter } from "./train-state.ts";

export interface Update {
  loss: number;
  gradientNorm: number;
  skipped: boolean;
}

const MOMENTS = ["firstMoments", "secondMoments"] as const;

function reserveShards(arena: Arena, parameters: Parameters): OptimiserShard[] {
  return parameters.shards.map((buffer, shard) => ({
    buffers: {
      parameters: buffer,
      gradients: arena.reserve("gradients", buffer.bytes),
      firstMoments: arena.reserve("first moments", buffer.bytes),
      secondMoments: arena.reserve("second moments", buffer.bytes),
    },
    floats: buffer.bytes / 4,
    decayedFloats: parameters.decayedFloats(shard),
  }));
}

export class Optimiser {
  /** A skipped update does not count. */
  updates = 0;
  private readonly backend: Backend;
  private readonly shardsOf: Map<Parameters, OptimiserShard[]>;
  private readonly operands: Omit<Adamw, "lossCount" | "learningRate" | "update" | "sentinel">;
  private hasGradient = false;

  /** An update also adds up the step's `losses`, so that a step is read back only once. */
  constructor(
    backend: Backend,
    arena: Arena,
    trained: Parameters[],
    losses: DeviceBuffer,
    { weightDecay, maxGradNorm: maxNorm }: RunSettings,
  ) {
    this.backend = backend;
    this.shardsOf = new Map(trained.map((parameters) => [parameters, reserveShards(arena, parameters)]));
    const shards = [...this.shardsOf.values()].flat();
    const partials = arena.reserve("partial sums", 8 * partialCount(shards));
    const summary = arena.reserve("summary", 16);
    this.operands = { op: "adamw", shards, partials, losses, summary, weightDecay, maxNorm };
  }

  /** They are laid out like the parameters themselves. */
  buffersOf(parameters: Parameters, kind: keyof OptimiserShard["buffers"]): DeviceBuffer[] {
    return this.shardsOf.get(parameters)!.map(({ buffers }) => buffers[kind]);
  }

  /** An update clears the gradients itself, so this has work only after a step that was stopped part way. */
  zeroGrad(): void {
    if (this.hasGradient)
      for (const { buffers } of this.operands.shards)
        this.backend.write(buffers.gradients, new Uint8Array(buffers.gradients.bytes));
    this.hasGradient = true;
  }

  op(learningRate = 0, lossCount = 1, sentinel = 0): Adamw {
    return { ...this.operands, learningRate, lossCount, sentinel, update: this.updates + 1 };
  }

  async step(learningRate: number, lossCount = 0): Promise<Update> {
    const sentinel = nextSentinel();
    await this.backend.run([this.op(learningRate, lossCount, sentinel)]);
    this.hasGradient = false;
    const [loss, norm, clip, found] = await this.backend.read(this.operands.summary);
    checkSentinel(found, sentinel);
    const skipped = clip === 0;
    if (!skipped) this.updates++;
    return { loss, gradientNorm: skipped ? NaN : norm, skipped };
  }

  async read(parameters: Parameters): Promise<OptimisedAdapter> {
    return {
      weights: await parameters.read(this.backend),
      firstMoments: await parameters.read(this.backend, this.buffersOf(parameters, "firstMoments")),
      secondMoments: await parameters.read(this.backend, this.buffersOf(parameters, "secondMoments")),
    };
  }

  write(parameters: Parameters, saved: OptimisedAdapter): void {
    parameters.write(this.backend, saved.weights);
    for (const kind of MOMENTS) parameters.write(this.backend, saved[kind], this.buffersOf(parameters, kind));
  }
}
