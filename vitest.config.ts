import { defineConfig } from "vitest/config";
import { wasmKernels } from "./scripts/vite/wasm-kernels.js";

const SLOW = "tests/**/*.slow.test.ts";

export default defineConfig(({ mode }) => ({
  plugins: [wasmKernels()],
  test: {
    ...(mode === "slow" ? { include: [SLOW] } : { include: ["tests/**/*.test.ts"], exclude: [SLOW] }),
    // Vitest would leave a core idle, which on two cores is half of them.
    maxWorkers: "100%",
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
}));
