// The one device, and the few base models on it. They are opened when first needed and again after a failure.
// Everything here, and every use of what it returns, must happen inside a turn of `session.onDevice`.
import type { ModelConfig } from "../../architectures/types.ts";
import type { Backend } from "../../backends/backend.ts";
import { MeritError, messageOf } from "../../core/errors.ts";
import type { JobOptions } from "../../core/job.ts";
import { openCheckpoint } from "../../hub/checkpoint.ts";
import type { Adapter, Quantization } from "../../hub/types.ts";
import { type BaseModel, checkModelFits, loadBaseModel } from "../../model/base-model.ts";
import { weightBytes } from "../../model/memory-plan.ts";
import { Scorer } from "../../model/scorer.ts";
import type { OpenModel, RewardModel, Session } from "./session.ts";

/** A policy, a reward model and a second scorer. */
const MOST_BASES = 3;
const MOST_SCORERS_OF_BASE = 2;
/** Of a known limit. The rest is for activations and the KV cache. */
const WEIGHTS_SHARE = 0.7;

export interface Loaded {
  model: OpenModel;
  base: BaseModel;
  scorers: Map<Adapter | undefined, Scorer>;
}

/** Needs no turn. */
export function publishDevice(session: Session): void {
  if (!session.backend) return;
  const { info, allocatedBytes, memoryLimit } = session.backend;
  const device = { status: "ready", ...info, allocatedBytes, memoryLimit } as const;
  if (JSON.stringify(device) !== JSON.stringify(session.state.device)) session.publish({ device });
}

export function closeDevice(session: Session): void {
  session.backend?.destroy();
  session.backend = undefined;
  session.loaded = [];
}

export async function currentDevice(session: Session): Promise<Backend> {
  if (session.backend?.failure) closeDevice(session);
  const options = { ...session.state.preferences, store: session.workspace.store };
  try {
    session.backend ??= await session.host.openBackend(options);
  } catch (error) {
    session.publish({ device: { status: "missing", reason: messageOf(error) } });
    throw error;
  }
  publishDevice(session);
  return session.backend;
}

function disposeScorers({ scorers }: Loaded): void {
  for (const scorer of scorers.values()) scorer.dispose();
  scorers.clear();
}

export function releaseScorers(session: Session): void {
  session.loaded.forEach(disposeScorers);
}

function release(session: Session, entry: Loaded): void {
  disposeScorers(entry);
  entry.base.dispose();
  session.loaded = session.loaded.filter((each) => each !== entry);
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
export function releaseAllBut(session: Session, ...models: OpenModel[]): void {
  releaseScorers(session);
  for (const each of session.loaded)
    if (!models.some((model) => hasSameWeights(each.model, model))) release(session, each);
}

export function isLoaded(session: Session, model: OpenModel): boolean {
  return session.loaded.some((each) => hasSameWeights(each.model, model));
}

async function load(session: Session, model: OpenModel, job: JobOptions): Promise<BaseModel> {
  const backend = session.backend!;
  const { config, source, quantize } = model.files;
  checkModelFits(backend, config, quantize);
  const checkpoint = await openCheckpoint(source, job);
  const room = WEIGHTS_SHARE * (backend.memoryLimit ?? Infinity) - weightBytes(config, quantize);
  while (session.loaded.length >= MOST_BASES || (session.loaded.length > 0 && backend.allocatedBytes > room))
    release(session, session.loaded[0]);
  const parts = { backend, config, checkpoint, quantize };
  try {
    return await loadBaseModel(parts, job);
  } catch (error) {
    if (session.loaded.length === 0 || job.signal?.aborted || backend.failure) throw error;
    // WebGPU does not say how much memory there is, so it may fit alone.
    releaseAllBut(session, model);
    return loadBaseModel(parts, job);
  }
}

async function entryOf(session: Session, model: OpenModel, job: JobOptions): Promise<Loaded> {
  await currentDevice(session);
  const found = session.loaded.find((each) => hasSameWeights(each.model, model));
  const entry = found ?? { model, base: await load(session, model, job), scorers: new Map() };
  session.loaded = [...session.loaded.filter((each) => each !== entry), entry];
  return entry;
}

/** Good until the turn ends: loading another may free it. */
export async function baseOf(session: Session, model: OpenModel, job: JobOptions): Promise<BaseModel> {
  return (await entryOf(session, model, job)).base;
}

export async function scorerOf(
  session: Session,
  { model, adapter }: RewardModel,
  job: JobOptions,
): Promise<Scorer> {
  const entry = await entryOf(session, model, job);
  const { base, scorers } = entry;
  if (!scorers.has(adapter)) {
    if (scorers.size >= MOST_SCORERS_OF_BASE) disposeScorers(entry);
    scorers.set(adapter, await Scorer.create(base, adapter, job));
  }
  return scorers.get(adapter)!;
}

/** Why the device cannot hold such a model. Needs no turn. */
export function whyTooBig({ backend }: Session, config: ModelConfig, as?: Quantization): string | undefined {
  try {
    if (backend) checkModelFits(backend, config, as);
    return undefined;
  } catch (error) {
    if (error instanceof MeritError) return error.message;
    throw error;
  }
}
