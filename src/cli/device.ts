// The GPU and the base model, opened for one command.
import { InvalidArgumentError, Option } from "commander";
import type { JobOptions } from "../core/job.ts";
import type { Gpu } from "../gpu/gpu.ts";
import { openCheckpoint } from "../hub/checkpoint.ts";
import type { ModelFiles } from "../hub/model-files.ts";
import { tuneKernels, type Tuning } from "../kernels/tuner.ts";
import { checkModelFits, loadBaseModel, type BaseModel } from "../model/base-model.ts";
import { folderStore } from "./folder-store.ts";
import { openNodeGpu } from "./gpu.ts";
import { cacheFolder } from "./locations.ts";
import { say } from "./terminal.ts";

export interface DeviceFlags {
  gpuMemory?: number;
}

export interface Device {
  gpu: Gpu;
  tuning: Tuning;
}

function parseMemory(text: string): number {
  const [, amount, unit = "g"] = /^([\d.]+)\s*(?:([mg])(?:i?b)?)?$/i.exec(text) ?? [];
  if (!(Number(amount) > 0)) throw new InvalidArgumentError("Give a size such as 8GiB or 512MiB.");
  return Math.round(Number(amount) * 2 ** (unit.toLowerCase() === "g" ? 30 : 20));
}

export function gpuMemoryOption(): Option {
  return new Option(
    "--gpu-memory <size>",
    "The most GPU memory to plan for, such as 8GiB. WebGPU cannot tell.",
  )
    .argParser(parseMemory)
    .helpGroup("Memory:");
}

/** Refuses a model that is too big before any of its weights are downloaded. */
export async function openDevice(
  model: ModelFiles | undefined,
  flags: DeviceFlags,
  job: JobOptions,
): Promise<Device> {
  const gpu = await openNodeGpu({ memoryLimit: flags.gpuMemory });
  const { name, software } = gpu.info;
  say(
    software ? `GPU: ${name}. This is a software adapter: it runs on the CPU, and is slow.` : `GPU: ${name}`,
  );
  if (model) checkModelFits(gpu, model.config, model.quantize);
  return { gpu, tuning: await tuneKernels(gpu, folderStore(cacheFolder()), job) };
}

export async function loadBase(
  device: Device,
  { source, config, quantize }: ModelFiles,
  job: JobOptions,
): Promise<BaseModel> {
  if (quantize) say(`Holding the weights of ${source.name} in ${quantize}.`);
  return loadBaseModel({ ...device, config, quantize, checkpoint: await openCheckpoint(source, job) }, job);
}
