import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it, onTestFinished, vi } from "vitest";
import { folderStore } from "../../src/platform/node/folder-store.ts";
import { openNodeGpu } from "../../src/backends/webgpu/node.ts";
import { matmulPasses } from "../../src/backends/webgpu/self-test.ts";
import { testedForModels, tuneKernels } from "../../src/backends/webgpu/tuner.ts";
import { SOFTWARE_TUNING, useGpu } from "../support/backends.ts";

const device = useGpu();
const folder = mkdtempSync(join(tmpdir(), "merit-tuner-"));
afterAll(() => rmSync(folder, { recursive: true }));

it("passes over variants that a faulty driver gets wrong or cannot compile, and remembers the result", async () => {
  const { backend } = device;
  const compile = backend.pipelines.compile.bind(backend.pipelines);
  vi.spyOn(backend.pipelines, "compile").mockImplementation((shader) => {
    const source = shader.source();
    const isSound = !shader.key.startsWith("matmul") || /^matmul\((8,8,8|8,1,4|4,1,4),/.test(shader.key);
    const faulty = shader.key.endsWith("true)")
      ? "not WGSL"
      : source.replace("output[at] = value;", "output[at] = value * 1.001;");
    return compile({ key: shader.key, source: () => (isSound ? source : faulty) });
  });
  const store = folderStore(folder);

  const tuning = await tuneKernels(backend, store);

  expect(tuning).toMatchObject({ matmulForward: "registers-8x4", matmulBackward: "registers-8x4" });
  expect(await matmulPasses(backend, "registers-16x8", false)).toBe(false);
  const { dispatches } = backend.queue.counts;
  expect(await tuneKernels(backend, store)).toEqual(tuning);
  expect(backend.queue.counts.dispatches).toBe(dispatches);
  expect(backend.allocatedBytes).toBe(0);
});

it("on hardware, tests a model's own shaders and replaces those that fail", async () => {
  const backend = await openNodeGpu();
  onTestFinished(() => backend.destroy());
  backend.info.software = false;
  const compile = backend.pipelines.compile.bind(backend.pipelines);
  vi.spyOn(backend.pipelines, "compile").mockImplementation(({ key, source }) =>
    compile({ key, source: () => (key.startsWith("attention(true") ? "not WGSL" : source()) }),
  );
  const tuning = { ...SOFTWARE_TUNING, attention: "staged", lanes: 16 };
  expect(await testedForModels(backend, tuning, [{ headDim: 8, dtype: "f16" }])).toEqual({
    ...tuning,
    attention: "direct",
  });
  backend.pipelines.compile.mockRestore();
  expect(
    await testedForModels(backend, tuning, [
      { headDim: 8, dtype: "nf4" },
      { headDim: 8, dtype: "int8" },
    ]),
  ).toEqual(tuning);
});
