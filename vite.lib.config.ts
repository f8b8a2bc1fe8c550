import { defineConfig } from "vite";
import { wasmKernels } from "./scripts/vite/wasm-kernels.js";

// The library, as plain modules that any bundler takes without a plugin. Its entry points share their chunks.
export default defineConfig({
  plugins: [wasmKernels()],
  publicDir: false,
  build: {
    lib: {
      entry: ["node", "browser", "toolkit", "toolkit-node"].map((name) => `src/${name}.ts`),
      formats: ["es"],
    },
    outDir: "dist/lib",
    target: "es2023",
    minify: false,
    license: { fileName: "licenses.md" },
    // The declarations name zod's types, so it is installed anyway.
    rolldownOptions: { external: [/^node:/, "webgpu", "zod"] },
  },
});
