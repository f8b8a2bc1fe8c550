// Chooses this device's kernel variants: each must pass the self-test, and the matmuls are then timed.
import { z } from "zod";
import { MeritError } from "../../core/errors.ts";
import { type FileStore, readText } from "../../core/file-store.ts";
import type { JobOptions } from "../../core/job.ts";
import { Arena } from "../../ops/arena.ts";
import { reserveMatrix, reserveWeight } from "../../ops/matrix.ts";
import type { ModelShape } from "../backend.ts";
import type { Dispatch } from "./dispatch.ts";
import type { Gpu } from "./gpu.ts";
import { matmul } from "./kernels/matmul.ts";
import {
  ATTENTION_VARIANTS,
  LANE_VARIANTS,
  MATMUL_VARIANTS,
  type MatmulVariant,
} from "./kernels/variants.ts";
import { ANY_VARIANTS, attentionPasses, lanesPass, matmulPasses } from "./self-test.ts";

/** Raise it when a kernel changes, so that every device is tested and timed again. */
const TUNING_VERSION = 3;
const TRIAL_MS = 30;
const LATENCIES_IN_A_TRIAL = 5;
const TRIALS = 3;

const variantNames = (Object.keys(MATMUL_VARIANTS) as MatmulVariant[]).filter(
  (name) => !name.startsWith("few-rows"),
);

export const tuningSchema = z.object({
  matmulForward: z.enum(variantNames),
  matmulBackward: z.enum(variantNames),
  attention: z.enum(ATTENTION_VARIANTS),
  lanes: z.literal(LANE_VARIANTS),
  flopsPerSecond: z.number().positive(),
});

export type Tuning = z.infer<typeof tuningSchema>;

async function millisecondsOf(gpu: Gpu, work: Dispatch[]): Promise<number> {
  const started = performance.now();
  await gpu.queue.run(work);
  await gpu.finish();
  return performance.now() - started;
}

/** The best of a few runs, each repeated until it is long enough to time. */
async function measureSeconds(gpu: Gpu, work: Dispatch[]): Promise<number> {
  // Firefox reports finished work every 100 ms; the first wait lines up with that, and the second shows it.
  await gpu.finish();
  const shortestMs = Math.max(TRIAL_MS, LATENCIES_IN_A_TRIAL * (await millisecondsOf(gpu, [])));
  let best = Infinity;
  for (let repeats = 1, trials = 0; trials < TRIALS;) {
    const { budget } = gpu.queue.size;
    const elapsed = await millisecondsOf(gpu, Array.from({ length: repeats }, () => work).flat());
    best = Math.min(best, elapsed / repeats);
    if (elapsed < shortestMs) repeats *= 2;
    // While submissions are still growing, their number sets the time, and not the kernel.
    else if (gpu.queue.size.budget < 2 * budget) trials++;
  }
  return best / 1000;
}

function noneWorks(gpu: Gpu, operation: string): MeritError {
  return new MeritError(
    `${gpu.info.name} gave wrong results in every ${operation} kernel. Updating its driver may help.`,
  );
}

async function fastestMatmul(
  gpu: Gpu,
  backward: boolean,
  onVariant: (share: number) => void,
): Promise<{ variant: MatmulVariant; flopsPerSecond: number }> {
  // On SwiftShader a staged variant compiles for a second and then runs at a quarter of the speed.
  const variants = variantNames.filter(
    (name) => !gpu.info.software || MATMUL_VARIANTS[name].stagedQuads === 0,
  );
  const [rows, width] = gpu.info.software ? [128, 512] : [512, 1024];
  const arena = new Arena();
  const input = reserveMatrix(arena, "tuning input", rows, width);
  const output = reserveMatrix(arena, "tuning output", rows, width);
  const weight = reserveWeight(
    arena,
    "tuning weight",
    { dtype: "bf16", rows: width, cols: width },
    gpu.limits.bufferBytes,
  );
  await gpu.allocate(arena, { purpose: "tuning" });
  try {
    const speeds = [];
    for (const [index, variant] of variants.entries()) {
      onVariant(index / variants.length);
      if (!(await matmulPasses(gpu, variant, backward))) continue;
      const trial = { ...ANY_VARIANTS, matmulForward: variant, matmulBackward: variant };
      const seconds = await measureSeconds(gpu, [
        ...matmul({ op: "matmul", backward, input, weight, output }, trial),
      ]);
      speeds.push({ variant, flopsPerSecond: (2 * rows * width * width) / seconds });
    }
    if (speeds.length === 0) throw noneWorks(gpu, "matrix multiplication");
    return speeds.reduce((best, speed) => (speed.flopsPerSecond > best.flopsPerSecond ? speed : best));
  } finally {
    arena.dispose();
  }
}

async function firstPassing<V>(
  gpu: Gpu,
  operation: string,
  variants: readonly V[],
  passes: (gpu: Gpu, variant: V) => Promise<boolean>,
): Promise<V> {
  for (const variant of new Set(variants)) if (await passes(gpu, variant)) return variant;
  throw noneWorks(gpu, operation);
}

/** `variants` are listed with hardware's favourite first. */
function byPreference<V>(gpu: Gpu, variants: readonly V[]): readonly V[] {
  return gpu.info.software ? variants.toReversed() : variants;
}

async function tune(gpu: Gpu, job: JobOptions): Promise<Tuning> {
  const report = (done: number): void => {
    job.signal?.throwIfAborted();
    job.onProgress?.({
      label: `Testing and tuning kernels for ${gpu.info.name}`,
      done: Math.round(40 * done),
      total: 100,
    });
  };
  const forward = await fastestMatmul(gpu, false, report);
  const backward = await fastestMatmul(gpu, true, (share) => report(1 + share));
  report(2);
  return {
    matmulForward: forward.variant,
    matmulBackward: backward.variant,
    attention: await firstPassing(gpu, "attention", byPreference(gpu, ATTENTION_VARIANTS), attentionPasses),
    lanes: await firstPassing(gpu, "row-sum", byPreference(gpu, LANE_VARIANTS), lanesPass),
    flopsPerSecond: 2 / (1 / forward.flopsPerSecond + 1 / backward.flopsPerSecond),
  };
}

async function recall(store: FileStore | undefined, path: string): Promise<Tuning | undefined> {
  try {
    const file = await store?.open(path);
    return file && tuningSchema.parse(JSON.parse(await readText(file)));
  } catch {
    return undefined;
  }
}

/** The result is only a cache: if the store is damaged or full, the device is tuned again. */
export async function tuneKernels(
  gpu: Gpu,
  store: FileStore | undefined,
  job: JobOptions = {},
): Promise<Tuning> {
  const path = `tuning/v${TUNING_VERSION}-${gpu.info.name.replace(/\W+/g, "-")}.json`;
  const remembered = await recall(store, path);
  if (remembered) return remembered;
  const tuning = await tune(gpu, job);
  await store?.write(path, new TextEncoder().encode(JSON.stringify(tuning))).catch(() => undefined);
  return tuning;
}

/**
 * A model's head size and weight width make shaders of their own, and the driver may have changed since
 * the device was tuned. So on hardware each model load tests its variants, and replaces any that fails.
 */
export async function testedForModels(gpu: Gpu, tuning: Tuning, models: ModelShape[]): Promise<Tuning> {
  if (gpu.info.software) return tuning;
  const passesAll = async (passes: (model: ModelShape) => Promise<boolean>): Promise<boolean> => {
    for (const model of models) if (!(await passes(model))) return false;
    return true;
  };
  const matmulFrom = (first: MatmulVariant, backward: boolean): Promise<MatmulVariant> =>
    firstPassing(gpu, "matrix multiplication", [first, ...variantNames], (_, variant) =>
      passesAll(({ dtype }) => matmulPasses(gpu, variant, backward, dtype)),
    );
  return {
    ...tuning,
    matmulForward: await matmulFrom(tuning.matmulForward, false),
    matmulBackward: await matmulFrom(tuning.matmulBackward, true),
    attention: await firstPassing(gpu, "attention", [tuning.attention, ...ATTENTION_VARIANTS], (_, variant) =>
      passesAll(({ headDim }) => attentionPasses(gpu, variant, headDim)),
    ),
    lanes: await firstPassing(gpu, "row-sum", [tuning.lanes, ...LANE_VARIANTS], lanesPass),
  };
}
