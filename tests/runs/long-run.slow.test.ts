import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, it, vi } from "vitest";
import { openTestGpu } from "../support/backends.ts";
import { newHost, newRun, reopen } from "./support.ts";

it("takes 2,000 steps with no growth in GPU buffers or heap", async () => {
  setFlagsFromString("--expose-gc");
  const collectGarbage = runInNewContext("gc");
  const host = newHost(1, openTestGpu);
  const settings = {
    layers: 1,
    maxSteps: 2000,
    batchSize: 1,
    saveSteps: 100,
    evalSteps: 100,
    learningRate: 1e-4,
  };
  const trainer = await reopen((await newRun("regression", settings)).store, host);
  const samples = [];
  let creations;
  for await (const { step, loss } of trainer.run()) {
    if (step === 101)
      creations = ["createBuffer", "createBindGroup", "createComputePipelineAsync"].map((name) =>
        vi.spyOn(host.backend.device, name),
      );
    if (loss === undefined || step % 500 !== 0) continue;
    collectGarbage();
    samples.push({ heap: process.memoryUsage().heapUsed, backend: host.backend.allocatedBytes });
  }
  trainer.release();
  host.backend.destroy();
  for (const spy of creations) expect(spy).not.toHaveBeenCalled();
  expect(new Set(samples.map(({ backend }) => backend)).size).toBe(1);
  const growth = (samples[3].heap - samples[0].heap) / 1500;
  console.info(`The heap grew by ${Math.round(growth)} bytes a step.`);
  // A step's line of metrics is kept, and nothing else.
  expect(growth).toBeLessThan(500);
}, 600_000);
