// The one device, and the few base models on it. They are opened when first needed and again after a failure.
import type { Backend } from "../../backends/backend.ts";
import { openBrowserBackend } from "../../backends/browser.ts";
import { MeritError, messageOf } from "../../core/errors.ts";
import { type JobOptions, takeTurns } from "../../core/job.ts";
import { openCheckpoint } from "../../hub/checkpoint.ts";
import type { Adapter, ModelConfig, Quantization } from "../../hub/types.ts";
import { type BaseModel, checkModelFits, loadBaseModel } from "../../model/base-model.ts";
import { weightBytes } from "../../model/memory-plan.ts";
import { Scorer } from "../../model/scorer.ts";
import { type OpenModel, type RewardModel, session } from "./session.ts";
import { studio } from "./state.ts";

const MEMORY_POLL_MS = 500;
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

let device: Backend | undefined;
/** The least recently used first. */
let loaded: Loaded[] = [];

/** Everything below, and every use of what it returns, must happen inside a turn. */
export const onGpu = takeTurns();

function publishGpu(): void {
  const shown = studio.getState().gpu;
  if (!device) return;
  const { info, allocatedBytes, memoryLimit } = device;
  const gpu = { status: "ready", ...info, allocatedBytes, memoryLimit } as const;
  if (JSON.stringify(gpu) !== JSON.stringify(shown)) studio.setState({ gpu });
}

export function watchGpuMemory(): void {
  setInterval(publishGpu, MEMORY_POLL_MS);
}

export function closeGpu(): void {
  device?.destroy();
  device = undefined;
  loaded = [];
}

export async function currentGpu(): Promise<Backend> {
  if (device?.failure) closeGpu();
  try {
    // Any other page lacks WebGPU, threads, locks and checksums.
    if (!isSecureContext)
      throw new MeritError("This page came over plain HTTP. Open it over HTTPS or from localhost.");
    device ??= await openBrowserBackend({ ...studio.getState().preferences, store: session.workspace.store });
  } catch (error) {
    studio.setState({ gpu: { status: "missing", reason: messageOf(error) } });
    throw error;
  }
  publishGpu();
  return device;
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

/** Frees the device of everything but these models' bases. */
export function releaseAllBut(...models: OpenModel[]): void {
  releaseScorers();
  loaded.filter((each) => !models.some((model) => hasSameWeights(each.model, model))).forEach(release);
}

export function isLoaded(model: OpenModel): boolean {
  return loaded.some((each) => hasSameWeights(each.model, model));
}

async function load(model: OpenModel, backend: Backend, job: JobOptions): Promise<BaseModel> {
  const { config, source, quantize } = model.files;
  checkModelFits(backend, config, quantize);
  const checkpoint = await openCheckpoint(source, job);
  const room = WEIGHTS_SHARE * (backend.memoryLimit ?? Infinity) - weightBytes(config, quantize);
  while (loaded.length >= MOST_BASES || (loaded.length > 0 && backend.allocatedBytes > room))
    release(loaded[0]);
  const parts = { backend, config, checkpoint, quantize };
  try {
    return await loadBaseModel(parts, job);
  } catch (error) {
    if (loaded.length === 0 || job.signal?.aborted || backend.failure) throw error;
    // WebGPU does not say how much memory there is, so it may fit alone.
    releaseAllBut(model);
    return loadBaseModel(parts, job);
  }
}

async function entryOf(model: OpenModel, job: JobOptions): Promise<Loaded> {
  const backend = await currentGpu();
  const found = loaded.find((each) => hasSameWeights(each.model, model));
  const entry = found ?? { model, base: await load(model, backend, job), scorers: new Map() };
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

/** Why the device cannot hold such a model. Needs no turn. */
export function whyTooBig(config: ModelConfig, quantize?: Quantization): string | undefined {
  try {
    if (device) checkModelFits(device, config, quantize);
    return undefined;
  } catch (error) {
    if (error instanceof MeritError) return error.message;
    throw error;
  }
}
