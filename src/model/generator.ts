// Samples many continuations at once. Tokens are drawn on the device and read back several steps at a time;
// between readbacks, finished branches are dropped from the batch.
import { windowOf } from "../architectures/types.ts";
import { MeritError } from "../core/errors.ts";
import type { JobOptions } from "../core/job.ts";
import { pieces } from "../core/pieces.ts";
import { Arena } from "../ops/arena.ts";
import type { Weight } from "../ops/matrix.ts";
import type { Distribution } from "../ops/ops.ts";
import type { BaseModel } from "./base-model.ts";
import {
  decodeStep,
  type Decoding,
  decodingBuffers,
  type DecodingCapacity,
  type Draw,
  LONGEST_BURST,
  prefill,
} from "./decoding.ts";
import { buildForest, type Forest } from "./forest.ts";
import { branchesAtOnce, capacityFor, type GenerationSize, traceGeneration } from "./generation-plan.ts";
import { GrowingWorkspace } from "./growing-workspace.ts";
import { checkSentinel, nextSentinel, writeForest } from "./network.ts";
import { NO_ADAPTER, Parameters } from "./parameters.ts";

/** A readback costs the processor nothing, and a step on a finished branch a lot. */
const SOFTWARE_BURST = 2;

export interface Branch {
  prompt: Uint32Array;
  /** The same seed and prompt give the same tokens, whatever else is in the batch. */
  seed: number;
  /** Takes each token in turn, and says whether to go on. */
  accept(token: number): boolean;
}

export interface GenerationLimits extends Distribution {
  maxNewTokens: number;
}

/** A branch with its place in the cache. */
interface Row extends Branch {
  pathStart: number;
  firstSlot: number;
  lastToken: number;
}

/** For each distinct prompt, the slots of its tokens. */
function pathsOf({ arrays, paths, readouts }: Forest): number[][] {
  return Array.from({ length: readouts }, (_, readout) => paths[arrays.readoutOfSequence.indexOf(readout)]);
}

export class Generator {
  private readonly base: BaseModel;
  private readonly model: Omit<Decoding, "workspace" | "capacity">;
  /** Holds the parameters, unless they are someone else's. */
  private readonly arena?: Arena;
  private readonly memory: GrowingWorkspace<DecodingCapacity>;
  /** What `reserve` made room for. */
  reserved?: GenerationSize;

  private constructor(base: BaseModel, outputWeight: Weight, parameters: Parameters, arena?: Arena) {
    this.base = base;
    this.arena = arena;
    this.model = { ...base, outputWeight, parameters };
    this.memory = new GrowingWorkspace(base, (planned) => traceGeneration({ ...this.model, ...planned }));
  }

  static async create(base: BaseModel, adapter = NO_ADAPTER, job: JobOptions = {}): Promise<Generator> {
    const outputWeight = await base.lmHead(job);
    const arena = new Arena();
    const parameters = new Parameters(arena, base.config, adapter, base.limits.shardBytes);
    await base.backend.allocate(arena, { purpose: "this adapter" });
    parameters.write(base.backend);
    return new Generator(base, outputWeight, parameters, arena);
  }

  /** Samples from live parameters, such as a policy's in training. It neither writes nor frees them. */
  static sharing(base: BaseModel, outputWeight: Weight, parameters: Parameters): Generator {
    return new Generator(base, outputWeight, parameters);
  }

  /** Allocates and compiles now, so that no call of `generate` within `size` has to. */
  async reserve(size: GenerationSize, job: JobOptions = {}): Promise<void> {
    await this.decodingFor(size, job);
    this.reserved = size;
  }

  async generate(branches: readonly Branch[], limits: GenerationLimits, job: JobOptions = {}): Promise<void> {
    const longest = Math.max(limits.maxNewTokens, this.reserved?.maxNewTokens ?? 0);
    for (const { first, count } of pieces(branches.length, branchesAtOnce(this.base, longest))) {
      await this.generateTogether(branches.slice(first, first + count), limits, job);
    }
  }

  dispose(): void {
    this.arena?.dispose();
    this.memory.dispose();
  }

  private async generateTogether(
    branches: Branch[],
    limits: GenerationLimits,
    job: JobOptions,
  ): Promise<void> {
    const { backend } = this.base;
    const { maxNewTokens } = limits;
    const forest = buildForest(
      branches.map(({ prompt }) => ({ ids: prompt })),
      true,
      "last",
      windowOf(this.base.config),
    );
    const paths = pathsOf(forest);
    let rows = branches.map((branch, index): Row => ({
      ...branch,
      pathStart: paths
        .slice(0, forest.arrays.readoutOfSequence[index])
        .reduce((sum, path) => sum + path.length, 0),
      firstSlot: forest.tokens + index * maxNewTokens,
      lastToken: 0,
    }));
    const longestPrompt = Math.max(...paths.map((path) => path.length));
    const size = { promptTokens: forest.tokens, longestPrompt, branches: branches.length, maxNewTokens };
    const decoding = await this.decodingFor(size, job);
    const { workspace } = decoding;
    const buffers = decodingBuffers(decoding);
    writeForest(backend, workspace, forest);
    backend.write(buffers.paths, Uint32Array.from(paths.flat()));
    backend.write(
      buffers.slots,
      forest.arrays.ids.map((_, slot) => slot),
    );

    const burst = backend.info.software ? SOFTWARE_BURST : LONGEST_BURST;
    for (let step = 0; step < maxNewTokens && rows.length > 0;) {
      job.signal?.throwIfAborted();
      job.onProgress?.({ label: "Generating", done: step, total: maxNewTokens });
      const steps = step === 0 ? 1 : Math.min(burst, maxNewTokens - step);
      const sentinel = nextSentinel();
      const draws = Array.from({ length: steps }, (_, at): Draw => ({
        ...limits,
        rows: rows.length,
        step: step + at,
        firstOutput: at * rows.length,
        sentinel,
      }));
      const promptPairs = rows.reduce((sum, { prompt }) => sum + prompt.length, 0);
      backend.write(
        buffers.branches,
        Uint32Array.from(rows.flatMap((row) => [row.pathStart, row.prompt.length, row.firstSlot, row.seed])),
      );
      if (step > 0) this.writeRows(decoding, rows, step);
      const work = draws.flatMap((draw) => [
        ...(step === 0 ? prefill(decoding, forest, draw) : decodeStep(decoding, promptPairs, draw)),
      ]);
      await backend.run(work, job.signal);

      const drawn = await backend.read(buffers.drawn, 1 + steps * rows.length);
      checkSentinel(drawn[0], sentinel);
      rows = rows.filter((row, index) =>
        draws.every(({ firstOutput }) => {
          row.lastToken = drawn[1 + firstOutput + index];
          if (row.lastToken < 0)
            throw new MeritError(
              "The model's output is not finite. Its weights or its adapter may be damaged.",
            );
          return row.accept(row.lastToken);
        }),
      );
      step += steps;
    }
  }

  /** The input of `step`, for the rows that are still going. */
  private writeRows(decoding: Decoding, rows: Row[], step: number): void {
    const column = (valueOf: (row: Row) => number): Uint32Array => Uint32Array.from(rows, valueOf);
    const arrays = {
      ids: column((row) => row.lastToken),
      positions: column((row) => row.prompt.length + step - 1),
    };
    writeForest(this.base.backend, decoding.workspace, { arrays });
    this.base.backend.write(
      decodingBuffers(decoding).slots,
      column((row) => row.firstSlot),
    );
  }

  private async decodingFor(size: GenerationSize, job: JobOptions): Promise<Decoding> {
    const request = {
      purpose: `generating ${size.maxNewTokens} tokens after ${size.promptTokens}`,
      advice: "Ask for fewer new tokens, or shorten the prompt.",
    };
    return { ...this.model, ...(await this.memory.fit(capacityFor(this.base, size), request, job)) };
  }
}
