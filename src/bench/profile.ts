// Where the GPU's time goes, by kernel.
import type { Gpu } from "../gpu/gpu.ts";
import { DISPATCHES_PER_SUBMISSION, type Launch } from "../gpu/queue.ts";
import { median, secondsOf } from "./workload.ts";

export interface KernelTime {
  kernel: string;
  /** Before slicing. */
  dispatches: number;
  seconds: number;
  /** Of all the kernels' time. */
  share: number;
}

/** By the GPU's own clock, or else by waiting for each dispatch, which is rough where a wait is slow. */
export type ProfileMethod = "timestamps" | "waiting";

interface Timer {
  /** Runs the launches, and gives the seconds of each. */
  time(launches: Launch[]): Promise<number[]>;
  dispose?(): void;
}

export function profileMethod(gpu: Gpu): ProfileMethod {
  return gpu.device.features.has("timestamp-query") ? "timestamps" : "waiting";
}

function encodePass(encoder: GPUCommandEncoder, launch: Launch, options?: GPUComputePassDescriptor): void {
  const pass = encoder.beginComputePass(options);
  launch.encode(pass);
  pass.end();
}

function timestampTimer(gpu: Gpu): Timer {
  const { device } = gpu;
  const { QUERY_RESOLVE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const querySet = device.createQuerySet({ type: "timestamp", count: 2 * DISPATCHES_PER_SUBMISSION });
  const size = 8 * querySet.count;
  const resolved = device.createBuffer({ size, usage: QUERY_RESOLVE | COPY_SRC });
  const readable = device.createBuffer({ size, usage: COPY_DST | MAP_READ });
  return {
    async time(launches) {
      const encoder = device.createCommandEncoder();
      launches.forEach((launch, at) =>
        encodePass(encoder, launch, {
          timestampWrites: { querySet, beginningOfPassWriteIndex: 2 * at, endOfPassWriteIndex: 2 * at + 1 },
        }),
      );
      encoder.resolveQuerySet(querySet, 0, 2 * launches.length, resolved, 0);
      encoder.copyBufferToBuffer(resolved, 0, readable, 0, size);
      device.queue.submit([encoder.finish()]);
      await gpu.wait(readable.mapAsync(GPUMapMode.READ));
      const stamps = new BigUint64Array(readable.getMappedRange());
      // A GPU may reset its clock between two stamps.
      const seconds = launches.map((_, at) => Math.max(0, Number(stamps[2 * at + 1] - stamps[2 * at]) / 1e9));
      readable.unmap();
      return seconds;
    },
    dispose: () => [querySet, resolved, readable].forEach((resource) => resource.destroy()),
  };
}

async function waitingTimer(gpu: Gpu): Promise<Timer> {
  const secondsOfLaunch = (launch: Launch): Promise<number> =>
    secondsOf(() => {
      const encoder = gpu.device.createCommandEncoder();
      encodePass(encoder, launch);
      gpu.device.queue.submit([encoder.finish()]);
      return gpu.queue.finish();
    });
  const time = async (launches: Launch[]): Promise<number[]> => {
    const seconds = [];
    for (const launch of launches) seconds.push(await secondsOfLaunch(launch));
    return seconds;
  };
  const latency = median(await time(Array(5).fill({ encode: () => undefined })));
  return { time: async (launches) => (await time(launches)).map((each) => Math.max(0, each - latency)) };
}

/** Runs `action` with every dispatch in a pass of its own. Lists the kernels from the dearest down. */
export async function profileKernels(
  gpu: Gpu,
  action: () => Promise<unknown>,
  method = profileMethod(gpu),
): Promise<KernelTime[]> {
  const timer = method === "timestamps" ? timestampTimer(gpu) : await waitingTimer(gpu);
  const kernels = new Map<string, Omit<KernelTime, "share">>();
  gpu.queue.submitter = async (launches) => {
    (await timer.time(launches)).forEach((seconds, at) => {
      const { dispatch, firstGroup } = launches[at];
      const [kernel] = dispatch.shader.key.split("(");
      const totals = kernels.get(kernel) ?? { kernel, dispatches: 0, seconds: 0 };
      totals.dispatches += Number(firstGroup === 0);
      totals.seconds += seconds;
      kernels.set(kernel, totals);
    });
  };
  try {
    await action();
  } finally {
    gpu.queue.submitter = undefined;
    timer.dispose?.();
  }
  const times = [...kernels.values()].sort((a, b) => b.seconds - a.seconds);
  const total = times.reduce((sum, { seconds }) => sum + seconds, 0);
  return times.map((time) => ({ ...time, share: total > 0 ? time.seconds / total : 0 }));
}
