// npm run bench: one Vite server loads command.ts in Node and serves main.ts to Chrome.
import { createServer, runnerImport } from "vite";

const root = import.meta.dirname;
const { module } = await runnerImport(`${root}/../scripts/vite/transformers-web.ts`, { configFile: false });
const server = await createServer({
  root,
  configFile: false,
  logLevel: "error",
  plugins: [module.transformersWeb()],
  optimizeDeps: { exclude: ["@huggingface/transformers"] },
  server: { host: "127.0.0.1", hmr: false, watch: null },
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
