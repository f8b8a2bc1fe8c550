// transformers.js, set up to fetch nothing itself: Merit hands it every model file, and the app serves its WASM.
import { env, type PretrainedModelOptions, type PreTrainedModel } from "@huggingface/transformers";
import { hasHardwareGpu } from "../../backends/browser.ts";
import { MeritError, messageOf } from "../../core/errors.ts";
import { fileOfBlob, type ReadableFile } from "../../core/file-store.ts";
import type { JobOptions } from "../../core/job.ts";
import type { ModelSource } from "../../hub/types.ts";
import { DTYPE_SUFFIXES, openGraph, type OnnxConfig, type OnnxDtype } from "./files.ts";

export type OnnxDevice = "webgpu" | "wasm";

export interface OnnxOptions {
  source: ModelSource;
  /** Default: the first that the model has. */
  dtype?: OnnxDtype;
  /** Default: WebGPU on a real GPU, and WASM if there is none or the model fails on it. */
  device?: OnnxDevice;
}

/** Where a model runs, and in which precision. */
export interface Placement {
  device: OnnxDevice;
  dtype: OnnxDtype;
}

interface Recipe {
  config: OnnxConfig;
  /** In order of preference. */
  dtypes: OnnxDtype[];
  loader: { from_pretrained(name: string, options: PretrainedModelOptions): Promise<PreTrainedModel> };
  /** Some faults show only when a graph runs. */
  tryOut: (model: PreTrainedModel) => Promise<unknown>;
}

/** The files of the models that are loading, by the paths that the library will ask for. */
const offered = new Map<string, ReadableFile>();
let loads = 0;

env.allowRemoteModels = false;
env.allowLocalModels = true;
env.localModelPath = "/";
env.useBrowserCache = false;
env.useWasmCache = false;
env.fetch = async (path) => {
  const file = offered.get(String(path));
  return file ? new Response(await file.read(0, file.size)) : new Response(null, { status: 404 });
};
// The library points this at a CDN. Unset, onnxruntime-web loads the copy that Vite emits beside it.
env.backends.onnx.wasm!.wasmPaths = undefined;
// In an isolated page it would start threads, and each would run the studio's worker again.
env.backends.onnx.wasm!.numThreads = 1;

/** A software adapter runs on the CPU too, and WASM does that faster. */
async function usableDevices(): Promise<OnnxDevice[]> {
  return (await hasHardwareGpu()) ? ["webgpu", "wasm"] : ["wasm"];
}

/** onnxruntime-web throws plain errors, and sometimes bare numbers. */
export async function explained<T>(name: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    throw error instanceof MeritError ? error : new MeritError(`${name} failed to run: ${messageOf(error)}`);
  }
}

export async function loadOnnx(
  options: OnnxOptions,
  { config, dtypes, loader, tryOut }: Recipe,
  job: JobOptions = {},
): Promise<Placement & { model: PreTrainedModel }> {
  const { source } = options;
  const { dtype, file, externalData } = await openGraph(
    source,
    options.dtype ? [options.dtype] : dtypes,
    job,
  );
  const weights = [...externalData].map(async ([path, part]) => ({
    path,
    data: await part.read(0, part.size),
  }));
  const settings = {
    dtype,
    use_external_data_format: false,
    session_options: { externalData: await Promise.all(weights) },
  };
  const name = `merit/model-${loads++}`;
  const paths = [`/${name}/config.json`, `/${name}/onnx/model${DTYPE_SUFFIXES[dtype]}.onnx`];
  offered.set(paths[0], fileOfBlob(new Blob([JSON.stringify(config)]))).set(paths[1], file);
  const faults: string[] = [];
  try {
    for (const device of options.device ? [options.device] : await usableDevices()) {
      job.onProgress?.({ label: `Starting ${source.name}`, done: 0, total: 1 });
      let model: PreTrainedModel | undefined;
      try {
        model = await loader.from_pretrained(name, { ...settings, device });
        await tryOut(model);
        job.signal?.throwIfAborted();
        return { model, device, dtype };
      } catch (error) {
        await model?.dispose();
        job.signal?.throwIfAborted();
        if (error instanceof MeritError) throw error;
        faults.push(`On ${device}: ${messageOf(error)}`);
      }
    }
  } finally {
    for (const path of paths) offered.delete(path);
  }
  throw new MeritError([`The ONNX model ${source.name} (${dtype}) would not start.`, ...faults].join("\n"));
}
