// The one GPU, and the few base models on it. They are opened when first needed and again after a failure.
import { MeritError, messageOf } from "../core/errors.ts";
import type { JobOptions } from "../core/job.ts";
import { type Gpu, openGpu } from "../gpu/gpu.ts";
import { openCheckpoint } from "../hub/checkpoint.ts";
import type { Adapter, ModelConfig, Quantization } from "../hub/types.ts";
import { tuneKernels, type Tuning } from "../kernels/tuner.ts";
import { type BaseModel, checkModelFits, loadBaseModel } from "../model/base-model.ts";
import { weightBytes } from "../model/memory-plan.ts";
import { Scorer } from "../model/scorer.ts";
import { takeTurns } from "./jobs.ts";
import { type OpenModel, type RewardModel, session } from "./session.ts";
import { studio } from "./state.ts";

const MEMORY_POLL_MS = 500;
const ASSUMED_HOST_GIB = 8;
/** A policy, a reward model and a second scorer. */
const MOST_BASES = 3;
const MOST_SCORERS_OF_BASE = 2;
/** Of a known limit. The rest is for activations and the KV cache. */
const WEIGHTS_SHARE = 0.7;

interface Loaded {
  model: OpenModel;
  base: BaseModel;
  scorers: Map<Adapter | undefined, Scorer>;
}

let device: { gpu: Gpu; tuning?: Tuning } | undefined;
/** The least recently used first. */
let loaded: Loaded[] = [];

/** Everything below, and every use of what it returns, must happen inside a turn. */
export const onGpu = takeTurns();

function publishGpu(): void {
  const shown = studio.getState().gpu;
  if (!device) return;
  const { info, allocatedBytes, memoryLimit } = device.gpu;
  if (
    shown.status === "ready" &&
    shown.allocatedBytes === allocatedBytes &&
    shown.memoryLimit === memoryLimit
  )
    return;
  studio.setState({ gpu: { status: "ready", ...info, allocatedBytes, memoryLimit } });
}

export function watchGpuMemory(): void {
  setInterval(publishGpu, MEMORY_POLL_MS);
}

export function closeGpu(): void {
  device?.gpu.destroy();
  device = undefined;
  loaded = [];
}

export async function currentGpu(): Promise<Gpu> {
  if (device?.gpu.failure) closeGpu();
  try {
    const { deviceMemory = ASSUMED_HOST_GIB } = navigator as { deviceMemory?: number };
    const { memoryLimit } = studio.getState().preferences;
    device ??= { gpu: await openGpu(navigator.gpu, { memoryLimit, hostMemory: deviceMemory * 2 ** 30 }) };
  } catch (error) {
    studio.setState({ gpu: { status: "missing", reason: messageOf(error) } });
    throw error;
  }
  publishGpu();
  return device.gpu;
}

export async function tunedGpu(job: JobOptions): Promise<{ gpu: Gpu; tuning: Tuning }> {
  const gpu = await currentGpu();
  return { gpu, tuning: (device!.tuning ??= await tuneKernels(gpu, session.workspace.store, job)) };
}

function disposeScorers({ scorers }: Loaded): void {
  for (const scorer of scorers.values()) scorer.dispose();
  scorers.clear();
}

export function releaseScorers(): void {
  loaded.forEach(disposeScorers);
}

function release(entry: Loaded): void {
  disposeScorers(entry);
  entry.base.dispose();
  loaded = loaded.filter((each) => each !== entry);
}

export function hasSameWeights(a: OpenModel, b: OpenModel): boolean {
  if (a.files.quantize !== b.files.quantize) return false;
  if (a.files.source === b.files.source) return true;
  // Two folders may share a name.
  const isPinned = a.choice.origin !== "folder" || a.choice.files !== undefined;
  const identity = ({ choice: { origin, name, revision, files } }: OpenModel): string =>
    JSON.stringify([origin, name, revision, files?.folder]);
  return isPinned && identity(a) === identity(b);
}

/** Frees the GPU of everything but these models' bases. */
export function releaseAllBut(...models: OpenModel[]): void {
  releaseScorers();
  loaded.filter((each) => !models.some((model) => hasSameWeights(each.model, model))).forEach(release);
}

export function isLoaded(model: OpenModel): boolean {
  return loaded.some((each) => hasSameWeights(each.model, model));
}

async function load(model: OpenModel, gpu: Gpu, job: JobOptions): Promise<BaseModel> {
  const { config, source, quantize } = model.files;
  checkModelFits(gpu, config, quantize);
  const checkpoint = await openCheckpoint(source, job);
  const room = WEIGHTS_SHARE * (gpu.memoryLimit ?? Infinity) - weightBytes(config, quantize);
  while (loaded.length >= MOST_BASES || (loaded.length > 0 && gpu.allocatedBytes > room)) release(loaded[0]);
  const parts = { ...(await tunedGpu(job)), config, checkpoint, quantize };
  try {
    return await loadBaseModel(parts, job);
  } catch (error) {
    if (loaded.length === 0 || job.signal?.aborted || gpu.failure) throw error;
    // WebGPU does not say how much memory there is, so it may fit alone.
    releaseAllBut(model);
    return loadBaseModel(parts, job);
  }
}

async function entryOf(model: OpenModel, job: JobOptions): Promise<Loaded> {
  const gpu = await currentGpu();
  const found = loaded.find((each) => hasSameWeights(each.model, model));
  const entry = found ?? { model, base: await load(model, gpu, job), scorers: new Map() };
  loaded = [...loaded.filter((each) => each !== entry), entry];
  return entry;
}

/** Good until the turn ends: loading another may free it. */
export async function baseOf(model: OpenModel, job: JobOptions): Promise<BaseModel> {
  return (await entryOf(model, job)).base;
}

export async function scorerOf({ model, adapter }: RewardModel, job: JobOptions): Promise<Scorer> {
  const entry = await entryOf(model, job);
  const { base, scorers } = entry;
  if (!scorers.has(adapter)) {
    if (scorers.size >= MOST_SCORERS_OF_BASE) disposeScorers(entry);
    scorers.set(adapter, await Scorer.create(base, adapter, job));
  }
  return scorers.get(adapter)!;
}

/** Why the GPU cannot hold such a model. Needs no turn. */
export function whyTooBig(config: ModelConfig, quantize?: Quantization): string | undefined {
  try {
    if (device) checkModelFits(device.gpu, config, quantize);
    return undefined;
  } catch (error) {
    if (error instanceof MeritError) return error.message;
    throw error;
  }
}
