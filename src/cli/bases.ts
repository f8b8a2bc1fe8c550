// The base models of one command, on one device. Adapters with the same base share one copy of its weights.
import { isDeepStrictEqual } from "node:util";
import type { Backend } from "../backends/backend.ts";
import type { JobOptions } from "../core/job.ts";
import type { ModelFiles } from "../hub/model-files.ts";
import { checkModelFits, type BaseModel } from "../model/base-model.ts";
import { loadBase, openDevice, type DeviceFlags } from "./device.ts";
import { say } from "./terminal.ts";

/** An adapter carries its own copy of the starter, which may be of another release. */
export function isSameBase(a: ModelFiles, b: ModelFiles): boolean {
  return (
    a.source.name === b.source.name &&
    a.source.revision === b.source.revision &&
    a.quantize === b.quantize &&
    isDeepStrictEqual(a.bundledFiles, b.bundledFiles)
  );
}

/** Opens the device only when a model needs it. */
export class Bases {
  backend?: Backend;
  private readonly loaded: { model: ModelFiles; base: BaseModel }[] = [];
  private readonly flags: DeviceFlags;

  constructor(flags: DeviceFlags, backend?: Backend) {
    this.flags = flags;
    this.backend = backend;
  }

  async load(model: ModelFiles, job: JobOptions): Promise<BaseModel> {
    const known = this.loaded.find((each) => isSameBase(each.model, model));
    if (known) {
      say(`Sharing the weights of ${model.source.name}.`);
      return known.base;
    }
    this.backend ??= await openDevice(model, this.flags, job);
    checkModelFits(this.backend, model.config, model.quantize);
    const base = await loadBase(this.backend, model, job);
    this.loaded.push({ model, base });
    return base;
  }
}
