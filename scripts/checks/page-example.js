// Opens a built app in Chromium and prints what it logs first, for package.py: page-example.js SITE MODEL_ID MODEL_FOLDER
import { chromium } from "@playwright/test";
import { once } from "node:events";
import { createServer } from "node:http";
import { basename } from "node:path";
import sirv from "sirv";
import { runnerImport } from "vite";

const [site, model, folder] = process.argv.slice(2);
const { findChrome } = (await runnerImport("./src/backends/webgpu/find-chrome.ts", { configFile: false }))
  .module;
const { startHub } = (await runnerImport("./tests/e2e/hub-stand-in.ts", { configFile: false })).module;
const hub = await startHub({ [model]: { folder, commit: basename(folder) } });
const server = createServer(sirv(site));
await once(server.listen(0, "127.0.0.1"), "listening");
// A private window would keep the model's cache in memory.
const context = await chromium.launchPersistentContext("", { executablePath: findChrome() });
try {
  const page = await context.newPage();
  await page.addInitScript((url) => {
    const real = fetch;
    globalThis.fetch = (address, init) => real(String(address).replace("https://huggingface.co", url), init);
  }, hub.url);
  const logged = new Promise((resolve, reject) => {
    page.on("console", (message) => message.type() === "log" && resolve(message.text()));
    page.on("pageerror", reject);
  });
  await page.goto(`http://127.0.0.1:${server.address().port}/`, { waitUntil: "commit" });
  console.log(await logged);
} finally {
  await context.close();
  server.close();
  hub.close();
}
