import { defineConfig } from "vitest/config";
import { wasmKernels } from "./scripts/vite/wasm-kernels.js";

const SLOW = "tests/**/*.slow.test.ts";
/** The slow run gives these the back ends that `npm test` leaves out: see tests/support/backends.ts. */
const ON_EACH_BACKEND = [
  "tests/kernels/*.test.ts",
  "tests/model/{generator,prefix-scorer}.test.ts",
  "tests/train/*-parity.test.ts",
];

export default defineConfig(({ mode }) => ({
  plugins: [wasmKernels()],
  test: {
    ...(mode === "slow"
      ? { include: [SLOW, ...ON_EACH_BACKEND] }
      : { include: ["tests/**/*.test.ts"], exclude: [SLOW] }),
    // Vitest would leave a core idle, which on two cores is half of them.
    maxWorkers: "100%",
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
}));
