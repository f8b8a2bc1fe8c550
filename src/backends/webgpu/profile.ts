// Where the GPU's time goes, by kernel.
import type { KernelTime } from "../backend.ts";
import type { Gpu } from "./gpu.ts";
import { DISPATCHES_PER_SUBMISSION, type Launch } from "./queue.ts";

interface Timer {
  /** Runs the launches, and gives the seconds of each. */
  time(launches: Launch[]): Promise<number[]>;
  dispose?(): void;
}

function encodePass(
  encoder: GPUCommandEncoder,
  launch: Pick<Launch, "encode">,
  options?: GPUComputePassDescriptor,
): void {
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
  const secondsOfLaunch = async (launch: Pick<Launch, "encode">): Promise<number> => {
    const started = performance.now();
    const encoder = gpu.device.createCommandEncoder();
    encodePass(encoder, launch);
    gpu.device.queue.submit([encoder.finish()]);
    await gpu.finish();
    return (performance.now() - started) / 1000;
  };
  const time = async (launches: Launch[]): Promise<number[]> => {
    const seconds = [];
    for (const launch of launches) seconds.push(await secondsOfLaunch(launch));
    return seconds;
  };
  const [, , latency] = (await time(Array(5).fill({ encode: () => undefined }))).sort((a, b) => a - b);
  return { time: async (launches) => (await time(launches)).map((each) => Math.max(0, each - latency)) };
}

/** Runs `action` with every dispatch in a pass of its own. The slices of a dispatch count as one. */
export async function profileKernels(gpu: Gpu, action: () => Promise<unknown>): Promise<KernelTime[]> {
  const timer = gpu.profileMethod === "timestamps" ? timestampTimer(gpu) : await waitingTimer(gpu);
  const times: KernelTime[] = [];
  gpu.queue.submitter = async (launches) => {
    (await timer.time(launches)).forEach((seconds, at) => {
      const { dispatch, firstGroup } = launches[at];
      times.push({
        kernel: dispatch.shader.key.split("(")[0],
        dispatches: Number(firstGroup === 0),
        seconds,
      });
    });
  };
  try {
    await action();
  } finally {
    gpu.queue.submitter = undefined;
    timer.dispose?.();
  }
  return times;
}
