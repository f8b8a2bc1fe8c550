import { defineConfig } from "vite";
import { wasmKernels } from "./scripts/vite/wasm-kernels.js";

// One file with everything in it but Dawn, so that an installed Merit has one dependency.
export default defineConfig({
  plugins: [wasmKernels()],
  publicDir: false,
  ssr: { noExternal: true, external: ["webgpu"] },
  build: {
    ssr: "src/cli/main.ts",
    outDir: "dist/cli",
    emptyOutDir: false,
    target: "node20",
    license: { fileName: "licenses.md" },
    rolldownOptions: {
      output: { entryFileNames: "merit.js", banner: "#!/usr/bin/env node", codeSplitting: false },
    },
  },
});
