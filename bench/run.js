// npm run bench: one Vite server loads command.ts in Node and serves main.ts to Chrome.
import { createServer, runnerImport } from "vite";
import { wasmKernels } from "../scripts/vite/wasm-kernels.js";

const root = import.meta.dirname;
const importTs = async (path) => (await runnerImport(`${root}/../${path}`, { configFile: false })).module;
const { ISOLATION_HEADERS } = await importTs("src/core/isolation.ts");
const server = await createServer({
  root,
  configFile: false,
  logLevel: "error",
  plugins: [wasmKernels()],
  optimizeDeps: { exclude: ["@huggingface/transformers"] },
  server: { host: "127.0.0.1", hmr: false, watch: null, headers: ISOLATION_HEADERS },
  cacheDir: "../node_modules/.cache/bench",
});
await server.listen();
try {
  const { runBenchmark } = await server.ssrLoadModule("/command.ts");
  await runBenchmark(server.resolvedUrls.local[0]);
} catch (error) {
  console.error(process.env.MERIT_DEBUG ? error : `error: ${error.message}`);
  process.exitCode = 1;
} finally {
  await server.close();
}
