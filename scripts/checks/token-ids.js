// Prints Merit's tokens for rows, for real_models.py. Reads { model, template, rows } from standard input.
import { json } from "node:stream/consumers";
import { createServer } from "vite";

const vite = await createServer({
  configFile: false,
  logLevel: "error",
  optimizeDeps: { noDiscovery: true },
  server: { middlewareMode: true, ws: false, watch: null },
});
const { openModelAndAdapter } = await vite.ssrLoadModule("/src/cli/model-input.ts");
const { createExchangeEncoder } = await vite.ssrLoadModule("/src/hub/text-encoder.ts");
await vite.close();

const { model: name, template, rows } = await json(process.stdin);
const { model } = await openModelAndAdapter({ model: name }, {});
const encoder = createExchangeEncoder(model, { template });

const encoded = rows.map(([prompt, response]) => {
  const { ids, secondSegment = Infinity } = encoder.encode(prompt, response).sequence;
  const types = Array.from(ids, (_, index) => Number(index >= secondSegment));
  return { ids: [...ids], ...(model.config.readsPairs && { types }) };
});
console.log(JSON.stringify(encoded));
