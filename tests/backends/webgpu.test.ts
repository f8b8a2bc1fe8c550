import { describe, expect, it } from "vitest";
import { openGpu } from "../../src/backends/webgpu/gpu.ts";
import { dispatchesOf } from "../../src/backends/webgpu/kernels/index.ts";
import { openNodeGpu } from "../../src/backends/webgpu/node.ts";
import { SubmissionSize } from "../../src/backends/webgpu/submission-size.ts";
import { Arena } from "../../src/ops/arena.ts";
import { useGpu } from "../support/backends.ts";
import { expectClose, randomValues, Rig } from "../support/kernels.ts";

function arenaOf(bytes) {
  const arena = new Arena();
  arena.reserve("test", bytes);
  return arena;
}

describe("opening a device", () => {
  it("says whether WebGPU or only its adapter is missing", async () => {
    await expect(openGpu(undefined)).rejects.toThrow("WebGPU is not available");
    await expect(openGpu({ requestAdapter: async () => null })).rejects.toThrow("no adapter");
  });
});

describe("memory", () => {
  const device = useGpu({ memoryLimit: 2 ** 22, limits: { bufferBytes: 2 ** 23 } });

  it("refuses what is over the limit or over a binding, by name", async () => {
    const request = { purpose: "this test", advice: "Ask for less." };
    await expect(device.backend.allocate(arenaOf(5 * 2 ** 20), request)).rejects.toThrow(
      /this test needs 5.0 MiB of GPU memory, and 4.0 MiB is available. Ask for less/,
    );
    expect(() => device.backend.checkFits(arenaOf(2 ** 24), request, Infinity)).toThrow(
      "binds at most 8.0 MiB",
    );
    expect(device.backend.allocatedBytes).toBe(0);
  });

  it("frees everything and goes on when the device reports that it ran out", async () => {
    const { backend } = device;
    const pop = backend.device.popErrorScope.bind(backend.device);
    backend.device.popErrorScope = () => pop().then(() => ({ message: "out of memory" }));
    await expect(backend.allocate(arenaOf(1024), { purpose: "this test" })).rejects.toThrow(
      "the GPU ran out",
    );
    backend.device.popErrorScope = pop;
    expect([backend.allocatedBytes, backend.failure]).toEqual([0, undefined]);
  });

  it("slices a costly dispatch over submissions, and reads back more than the staging buffer holds", async () => {
    const { backend } = device;
    const rig = new Rig();
    const values = randomValues(300_000, 1);
    const [input, output] = [values, undefined].map((content) => rig.matrix(3000, 100, content));
    const op = { op: "activate", kind: "tanh", input, output };
    const [{ cost }] = dispatchesOf([op], backend.tuning);
    backend.queue.size.budget = cost / 3.5;
    await rig.run(backend, [op]);
    expect(backend.queue.counts.submissions).toBeGreaterThan(1);
    expectClose(rig.result(output), values.map(Math.tanh));
  });
});

describe("a failing device", () => {
  it("ends a wait when it is lost", async () => {
    const backend = await openNodeGpu();
    const waiting = backend.wait(new Promise(() => {}));
    backend.device.destroy();
    await expect(waiting).rejects.toThrow("The GPU was lost");
  });

  it("gives no readback after an error that nothing caught", async () => {
    const backend = await openNodeGpu();
    const arena = arenaOf(16);
    await backend.allocate(arena, { purpose: "this test" });
    backend.write(arena.buffers[0], new Float32Array(8));
    await expect(backend.read(arena.buffers[0])).rejects.toThrow("The GPU reported an error");
    backend.destroy();
  });
});

describe("submission size", () => {
  it("does not run away when a slow poll makes small submissions look instant", () => {
    const size = new SubmissionSize();
    for (let step = 0; step < 50; step++) size.record(7e10, step % 2 ? 0 : 100);
    expect(size.budget).toBeLessThanOrEqual(2 * 7e10);
  });

  it.each([1e5, 3e6, 2e10])(
    "settles near 100 ms, and never nears 2 s, at %d FLOPs a millisecond",
    (speed) => {
      const size = new SubmissionSize();
      const times = Array.from({ length: 30 }, () => {
        const elapsed = 0.5 + size.budget / speed;
        size.record(size.budget, elapsed);
        return elapsed;
      });
      expect(Math.max(...times)).toBeLessThan(1100);
      expect(times.at(-1)).toBeGreaterThan(90);
      expect(times.at(-1)).toBeLessThan(151);
    },
  );
});
