// The browser half of onnx_models.py: node scripts/checks/onnx-browser.js FOLDER < cases.json
// Builds the ONNX worker as the site is built, serves FOLDER/hub as a Hub that wants a token, and prints what
// Chromium makes of each case.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { chromium } from "@playwright/test";
import sirv from "sirv";
import { build, runnerImport } from "vite";
import { wasmKernels } from "../vite/wasm-kernels.js";

const TOKEN = "a-token";
const folder = process.argv[2];
const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const importTs = async (path) => (await runnerImport(here(path))).module;

async function buildPage() {
  const script = `window.worker = new Worker(new URL("/worker.js", import.meta.url), { type: "module" });`;
  writeFileSync(join(folder, "worker.js"), `import ${JSON.stringify(here("onnx-worker.js"))};`);
  writeFileSync(join(folder, "index.html"), `<script type="module">${script}</script>`);
  await build({
    root: folder,
    configFile: false,
    base: "./",
    logLevel: "error",
    worker: { format: "es", plugins: () => [wasmKernels()] },
    build: { outDir: "site/sub-path", target: "es2023" },
  });
}

async function serve(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

const hubFiles = sirv(join(folder, "hub"), { dev: true });

function answerAsHub(request, response) {
  response.setHeader("access-control-allow-origin", "*");
  response.setHeader("access-control-allow-headers", "authorization, range");
  if (request.method === "OPTIONS") return void response.end();
  if (request.headers.authorization !== `Bearer ${TOKEN}`) return void response.writeHead(401).end();
  request.url = request.url.replace("/resolve/main/", "/");
  hubFiles(request, response);
}

const cases = await json(process.stdin);
await buildPage();
const [site, endpoint] = [await serve(sirv(join(folder, "site"), { dev: true })), await serve(answerAsHub)];
const { findChrome } = await importTs("../../src/backends/webgpu/find-chrome.ts");
const browser = await chromium.launch({ executablePath: findChrome(), args: ["--enable-unsafe-webgpu"] });
try {
  const context = await browser.newContext();
  const requests = [];
  context.on("request", (request) => requests.push(request.url()));
  const page = await context.newPage();
  await Promise.all([page.waitForEvent("worker"), page.goto(`${site}/sub-path/`)]);
  const adapter = await page.evaluate(async () => {
    const info = (await navigator.gpu?.requestAdapter())?.info;
    return info ? `${info.vendor} ${info.architecture}` : "none";
  });
  const beforeUse = [...requests];
  const results = {};
  for (const [name, each] of Object.entries(cases)) {
    results[name] = await page.evaluate(
      (message) =>
        new Promise((resolve) => {
          globalThis.worker.onmessage = ({ data }) => resolve(data);
          globalThis.worker.onerror = (event) => resolve({ error: event.message });
          globalThis.worker.postMessage(message);
        }),
      { ...each, endpoint, token: TOKEN },
    );
  }
  const elsewhere = requests.filter((url) => ![site, endpoint].includes(new URL(url).origin));
  console.log(JSON.stringify({ adapter, results, beforeUse, requests, elsewhere }));
} finally {
  await browser.close();
}
