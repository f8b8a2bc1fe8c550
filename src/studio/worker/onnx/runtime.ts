// An ONNX model in a worker of its own. After one failed load or run, transformers.js fails every later one with the
// same error, so a failure ends the worker and the next call starts another.
import { transfer, wrap, type Remote } from "comlink";
import { type JobOptions, MeritError } from "../../../index.ts";
import { hasHardwareGpu, messageOf, type ModelSource, takeTurns } from "../../../toolkit.ts";
import { DTYPE_SUFFIXES, type Graph, type OnnxConfig, type OnnxDtype, openGraph } from "./files.ts";
import type { OnnxDevice, OnnxThread } from "./thread.ts";

export type { OnnxDevice };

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

type Work<T> = (thread: Remote<OnnxThread>) => Promise<T>;

export interface OnnxModel {
  run<T>(work: Work<T>): Promise<T>;
  dispose(): Promise<void>;
}

interface Recipe {
  /** Only for a chat model. */
  config?: OnnxConfig;
  /** In order of preference. */
  dtypes: OnnxDtype[];
  /** Some faults show only when a graph runs. */
  tryOut: Work<unknown>;
}

function inWorker({ dtype, file, externalData }: Graph, device: OnnxDevice, config?: OnnxConfig): OnnxModel {
  const inTurn = takeTurns();
  let live: { worker: Worker; thread: Remote<OnnxThread> } | undefined;

  async function load(thread: Remote<OnnxThread>): Promise<void> {
    const parts = [...externalData].map(async ([path, part]) => ({
      path,
      data: await part.read(0, part.size),
    }));
    const [graph, ...weights] = await Promise.all([file.read(0, file.size), ...parts]);
    const loading = { config, graph, externalData: weights, dtype, suffix: DTYPE_SUFFIXES[dtype], device };
    await thread.load(transfer(loading, [graph.buffer, ...weights.map(({ data }) => data.buffer)]));
  }

  function stop(): void {
    live?.worker.terminate();
    live = undefined;
  }

  function call<T>(work: Work<T>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      live!.worker.onerror = (event) => {
        event.preventDefault();
        reject(new Error(event.message || "The ONNX runtime could not be fetched."));
      };
      work(live!.thread).then(resolve, reject);
    }).catch((error: unknown) => {
      stop();
      throw error;
    });
  }

  return {
    run: (work) =>
      inTurn(async () => {
        if (!live) {
          const worker = new Worker(new URL("./thread.ts", import.meta.url), { type: "module" });
          live = { worker, thread: wrap(worker) };
          await call(load);
        }
        return call(work);
      }),
    dispose: () => inTurn(stop),
  };
}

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
  { config, dtypes, tryOut }: Recipe,
  job: JobOptions = {},
): Promise<Placement & OnnxModel> {
  const { source } = options;
  const graph = await openGraph(source, options.dtype ? [options.dtype] : dtypes, job);
  const errors: string[] = [];
  for (const device of options.device ? [options.device] : await usableDevices()) {
    job.onProgress?.({ label: `Starting ${source.name}`, done: 0, total: 1 });
    const model = inWorker(graph, device, config);
    try {
      await model.run(tryOut);
      job.signal?.throwIfAborted();
      return { ...model, device, dtype: graph.dtype };
    } catch (error) {
      await model.dispose();
      job.signal?.throwIfAborted();
      if (error instanceof MeritError) throw error;
      errors.push(`On ${device}: ${messageOf(error)}`);
    }
  }
  const failure = `The ONNX model ${source.name} (${graph.dtype}) would not start.`;
  throw new MeritError([failure, ...errors].join("\n"));
}
