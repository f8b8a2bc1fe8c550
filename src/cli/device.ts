// The device and the base model, opened for one command.
import { InvalidArgumentError, Option } from "commander";
import type { Backend } from "../backends/backend.ts";
import { openNodeBackend } from "../backends/node.ts";
import { describeDevice, type DeviceChoice, DEVICES, MOST_THREADS } from "../core/device.ts";
import type { JobOptions } from "../core/job.ts";
import { openCheckpoint } from "../hub/checkpoint.ts";
import type { ModelFiles } from "../hub/model-files.ts";
import { checkModelFits, loadBaseModel, type BaseModel } from "../model/base-model.ts";
import { folderStore } from "./folder-store.ts";
import { cacheFolder } from "./locations.ts";
import { say } from "./terminal.ts";

export interface DeviceFlags extends DeviceChoice {
  gpuMemory?: number;
}

function parseMemory(text: string): number {
  const [, amount, unit = "g"] = /^([\d.]+)\s*(?:([mg])(?:i?b)?)?$/i.exec(text) ?? [];
  if (!(Number(amount) > 0)) throw new InvalidArgumentError("Give a size such as 8GiB or 512MiB.");
  return Math.round(Number(amount) * 2 ** (unit.toLowerCase() === "g" ? 30 : 20));
}

export function parseThreads(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MOST_THREADS) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from 1 to ${MOST_THREADS}.`);
}

export function deviceOptions(): Option[] {
  const device = new Option(
    "--device <name>",
    "Where to compute. Default: auto, which is a hardware GPU, else the CPU.",
  );
  return [
    // An empty variable is one that is not set.
    (process.env.MERIT_DEVICE === "" ? device : device.env("MERIT_DEVICE")).choices(DEVICES),
    new Option("--threads <count>", "Threads on the CPU. Default: one for each core, up to 16.").argParser(
      parseThreads,
    ),
    new Option(
      "--gpu-memory <size>",
      "The most memory to plan for, such as 8GiB. WebGPU cannot tell how much a GPU has.",
    ).argParser(parseMemory),
  ].map((option) => option.helpGroup("Device:"));
}

function announce({ info }: Backend, flags: DeviceFlags): void {
  if (info.kind === "cpu")
    return say(`Device: ${describeDevice(info)}.${flags.device === "cpu" ? "" : " No GPU was found."}`);
  say(
    `GPU: ${info.name}${info.software ? ". This is a software adapter, and --device cpu is much faster." : ""}`,
  );
  if (flags.threads !== undefined) say("--threads has no effect on a GPU.");
}

/** Refuses a model that is too big before any of its weights are downloaded. */
export async function openDevice(
  model: ModelFiles | undefined,
  flags: DeviceFlags,
  job: JobOptions,
): Promise<Backend> {
  const { device, threads, gpuMemory: memoryLimit } = flags;
  const backend = await openNodeBackend({ device, threads, memoryLimit, store: folderStore(cacheFolder()) });
  announce(backend, flags);
  if (model) checkModelFits(backend, model.config, model.quantize);
  await backend.tune(job);
  return backend;
}

export async function loadBase(
  backend: Backend,
  { source, config, quantize }: ModelFiles,
  job: JobOptions,
): Promise<BaseModel> {
  if (quantize) say(`Holding the weights of ${source.name} in ${quantize}.`);
  return loadBaseModel({ backend, config, quantize, checkpoint: await openCheckpoint(source, job) }, job);
}
