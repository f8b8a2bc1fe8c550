// The base models of one command, on one GPU. Adapters with the same base share one copy of its weights.
import { isDeepStrictEqual } from "node:util";
import type { JobOptions } from "../core/job.ts";
import type { ModelFiles } from "../hub/model-files.ts";
import { checkModelFits, type BaseModel } from "../model/base-model.ts";
import { loadBase, openDevice, type Device, type DeviceFlags } from "./device.ts";
import { say } from "./terminal.ts";

/** An adapter carries its own copy of the starter, which may be of another release. */
export function isSameBase(a: ModelFiles, b: ModelFiles): boolean {
  return (
    a.source.name === b.source.name &&
    a.source.revision === b.source.revision &&
    a.quantize === b.quantize &&
    isDeepStrictEqual(a.carriedFiles, b.carriedFiles)
  );
}

/** Opens the GPU only when a model needs it. */
export class Bases {
  device?: Device;
  private readonly loaded: { model: ModelFiles; base: BaseModel }[] = [];
  private readonly flags: DeviceFlags;

  constructor(flags: DeviceFlags, device?: Device) {
    this.flags = flags;
    this.device = device;
  }

  async load(model: ModelFiles, job: JobOptions): Promise<BaseModel> {
    const known = this.loaded.find((each) => isSameBase(each.model, model));
    if (known) {
      say(`Sharing the weights of ${model.source.name}.`);
      return known.base;
    }
    this.device ??= await openDevice(model, this.flags, job);
    checkModelFits(this.device.gpu, model.config, model.quantize);
    const base = await loadBase(this.device, model, job);
    this.loaded.push({ model, base });
    return base;
  }
}
