import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";
import { offline } from "./scripts/vite/offline.ts";
import { wasmKernels } from "./scripts/vite/wasm-kernels.js";
import { ISOLATION_HEADERS } from "./src/core/isolation.ts";

export default defineConfig({
  // Relative, so that the site works from any sub-path.
  base: "./",
  plugins: [react(), wasmKernels(), offline()],
  worker: { format: "es", plugins: () => [wasmKernels()] },
  server: { headers: ISOLATION_HEADERS },
  // The preview stands in for a static host, which sends none.
  preview: { headers: {} },
  optimizeDeps: { exclude: ["@huggingface/transformers"] },
  build: { outDir: "dist/site", target: "es2023", license: { fileName: "licenses.md" } },
});
