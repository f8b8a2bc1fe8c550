// Runs outlive reloads, crashes, lost devices and full disks, and travel between the browser and the command line.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startHub } from "./hub-stand-in.ts";
import {
  expect,
  filesIn,
  parseLines,
  Studio,
  test,
  TRAINING,
  treeOf,
  unzipFolder,
  WITH_WEBGPU,
} from "./studio.ts";

// In software it is also slow enough for a run to be paused at a chosen step.
test.use(WITH_WEBGPU);

const PAIRS = readFileSync("public/samples/pairs.jsonl", "utf8").split("\n").slice(0, 24).join("\n");
const SETTINGS = { Steps: "40", "Batch size": "2", "Save every": "3" };

async function prepare(studio, settings = SETTINGS) {
  await studio.open();
  await studio.setPreferences({ Device: "WebGPU" });
  await studio.drop({ "pairs.jsonl": PAIRS });
  await expect(studio.figure("Examples")).toHaveText("24");
  await studio.chooseModel("starter");
  await studio.goTo("Train");
  await studio.setSettings(settings);
}

async function reach(studio, step) {
  await expect
    .poll(async () => parseInt(await studio.figure("Step").textContent(TRAINING)), {
      ...TRAINING,
      intervals: [30],
    })
    .toBeGreaterThanOrEqual(step);
}

async function finishedFiles(studio) {
  await expect(studio.page.getByText("Finished", { exact: true })).toBeVisible(TRAINING);
  return unzipFolder(await studio.download("Download the adapter"));
}

async function exported(studio, name, format) {
  await studio.goTo("Runs");
  await studio.button(`Export ${name}`).click();
  await studio.field(format).check();
  return studio.download("Export");
}

test("a reload, a killed tab and a lost device change no bit of a run", async ({
  studio,
  page,
  context,
  baseURL,
}) => {
  await prepare(studio);
  await studio.button("Start training").click();
  const whole = await finishedFiles(studio);

  await studio.button("Train again").click();
  await studio.button("Pause").click(TRAINING);
  await expect(studio.button("Resume")).toBeVisible(TRAINING);
  const pausedAt = await studio.figure("Step").textContent();
  page.on("dialog", (dialog) => dialog.accept());
  await studio.reload();
  await expect(page.getByText("This run is unfinished")).toBeVisible();
  await expect(studio.figure("Step")).toHaveText(pausedAt);

  await studio.button("Resume").click();
  await reach(studio, 12);
  const devtools = await context.newCDPSession(page);
  await Promise.race([devtools.send("Page.crash").catch(() => undefined), page.waitForEvent("crash")]);
  await page.close();

  const next = new Studio(await context.newPage(), baseURL);
  await next.open("#/runs");
  await expect(next.link("Runs")).toContainText("2 runs, 1 unfinished");
  await next.page.workers()[0].evaluate(() => {
    const { createCommandEncoder } = GPUDevice.prototype;
    let left = 60;
    GPUDevice.prototype.createCommandEncoder = function (request) {
      if (left-- === 0) this.destroy();
      return createCommandEncoder.call(this, request);
    };
  });
  await next.button("Resume starter-reward-2").click();
  await expect(next.page.getByText(/The GPU was lost.*Going on from step/)).toBeVisible(TRAINING);
  const resumed = await finishedFiles(next);
  expect(resumed["adapter_model.safetensors"]).toEqual(whole["adapter_model.safetensors"]);
  const losses = (files) => parseLines(files["metrics.jsonl"]).map((line) => line.loss ?? line.eval_loss);
  expect(losses(resumed)).toEqual(losses(whole));
});

test("a run goes to the command line and comes back, and a second tab cannot touch it", async ({
  studio,
  page,
  context,
  baseURL,
}) => {
  await prepare(studio);
  await studio.button("Start training").click();
  await reach(studio, 3);
  await studio.button("Stop").click();
  await expect(page.getByText("Stopped early")).toBeVisible();

  const second = new Studio(await context.newPage(), baseURL);
  await second.open("#/runs");
  await second.button("Resume starter-reward").click();
  await expect(second.alert).toContainText("Close any other Merit tab");
  await second.page.close();

  const folder = mkdtempSync(join(tmpdir(), "merit-browser-run-"));
  const file = await exported(studio, "starter-reward", "Run file");
  writeFileSync(join(folder, "run.merit-run"), file);
  execFileSync(
    process.execPath,
    ["dist/cli/merit.js", "train", "--resume", join(folder, "run.merit-run"), "--out", join(folder, "out")],
    { stdio: "pipe" },
  );
  await studio.pick("Import a folder", join(folder, "out"));
  await expect(page.getByRole("row", { name: /starter-reward-2/ }).first()).toContainText("Finished40 steps");
  await expect(studio.card("Training").getByRole("listitem")).toHaveCount(2);

  expect(Object.keys(unzipFolder(await exported(studio, "starter-reward", "Cluster job")))).toContain(
    "train.py",
  );
  expect(Object.keys(unzipFolder(await exported(studio, "starter-reward", "Merged model")))).toContain(
    "model.safetensors",
  );
  await studio.drop({ "cut.merit-run": file.subarray(0, 5000) });
  await expect(studio.alert).toContainText("cut.merit-run is damaged or cut off");

  await studio.button("Rename starter-reward-2").click();
  await studio.field("Name").fill("<b>from the cluster</b>");
  await studio.button("Rename").click();
  await studio.button("Delete starter-reward").click();
  await studio.button("Remove it").click();
  await expect(studio.link("Runs")).toContainText("1 run");
  await studio.reload();
  await expect(studio.card("All runs").getByRole("link")).toHaveText(["<b>from the cluster<-b>"]);
});

test("a full disk is said, and costs neither the run nor an earlier one", async ({
  studio,
  page,
  context,
  baseURL,
}) => {
  await prepare(studio, { ...SETTINGS, Steps: "4" });
  await studio.button("Start training").click();
  const first = await finishedFiles(studio);
  await studio.setSettings({ Steps: "30" });
  await studio.button("Train again").click();
  await studio.button("Pause").click(TRAINING);
  await expect(studio.button("Resume")).toBeVisible(TRAINING);
  const devtools = await context.newCDPSession(page);
  const { origin } = new URL(baseURL);
  await devtools.send("Storage.overrideQuotaForOrigin", { origin, quotaSize: 1000 });
  await studio.button("Resume").click();
  await expect(page.getByText(/Could not save step \d+: the disk is full/)).toBeVisible(TRAINING);
  expect(parseLines((await finishedFiles(studio))["metrics.jsonl"]).at(-1).step).toBe(30);

  await devtools.send("Storage.overrideQuotaForOrigin", { origin });
  await studio.reload();
  await expect(studio.link("Runs")).toContainText("2 runs, 1 unfinished");
  const earlier = unzipFolder(await exported(studio, "starter-reward", "PEFT adapter"));
  expect(earlier["adapter_model.safetensors"]).toEqual(first["adapter_model.safetensors"]);
});

test("once loaded, the app and a gated model work offline, and no export holds the token", async ({
  studio,
  page,
  context,
}) => {
  const hub = await startHub({
    "shop/haggler": { folder: "public/starter", commit: "a".repeat(40), token: "hf_secret" },
  });
  studio.allowed.push(hub.url);
  await studio.open("#/model");
  await studio.setPreferences({ "Hub address": hub.url, "Hub access token": "hf_secret" });
  await studio.field("Hub id").fill("shop/haggler");
  await studio.button("Open").click();
  await studio.button("Download the weights now").click();
  await expect(studio.card("Chosen model")).toContainText("Cached in this browser");
  await page.evaluate(() => navigator.serviceWorker.ready);
  hub.close();
  await context.setOffline(true);

  await studio.reload();
  await studio.goTo("Policy");
  await studio.setSettings({ Steps: "2", "Validation share": "0" });
  await studio.button("Start SFT").click();
  await finishedFiles(studio);
  for (const format of ["Run file", "PEFT adapter", "Merged model", "Cluster job"]) {
    const files = unzipFolder(await exported(studio, "haggler-sft", format));
    expect(Object.keys(files).filter((name) => Buffer.from(files[name]).includes("hf_secret"))).toEqual([]);
  }
});

test("a workspace of format version 1 opens whole", async ({ studio }) => {
  const files = treeOf("tests/fixtures/studio/version-1");
  // The adapter's copy of the starter is left out of the fixture.
  const starter = filesIn("public/starter");
  ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"].forEach(
    (name, at) => (files[`workspace/files/e33f9da7-75eb-41db-9d7f-d94f6cecd00a/${4 + at}`] = starter[name]),
  );
  await studio.store(files);

  await studio.open("#/train");
  await expect(studio.link("Data")).toContainText("16 examples");
  await expect(studio.figure("Step")).toHaveText("4 / 4");
  await expect(studio.card("Your picks")).toContainText("1 pair");
  await expect(studio.field("Epochs")).toHaveValue("2");
  expect(await studio.score("The lamp costs 40.", "Thank you.")).not.toBe(0);
  await studio.goTo("Runs");
  await expect(studio.card("All runs").getByRole("link")).toHaveText(["odd", "starter-reward"]);
  await expect(studio.card("Training").getByRole("img")).toBeVisible();
});

test("after a reload, a resumed run's adapter is that of its last checkpoint", async ({ studio, page }) => {
  await prepare(studio, { ...SETTINGS, Steps: "400" });
  await studio.button("Start training").click();
  await reach(studio, 2);
  await studio.button("Stop").click();
  await expect(page.getByText("Stopped early")).toBeVisible();
  const stoppedAt = parseInt(await studio.figure("Step").textContent());
  await studio.button("Resume").click();
  await reach(studio, stoppedAt + 3);
  await studio.button("Pause").click();
  await expect(studio.button("Resume")).toBeVisible(TRAINING);
  const [step, score] = [await studio.figure("Step").textContent(), await studio.score("Take 20?", "No.")];
  page.on("dialog", (dialog) => dialog.accept());
  await studio.reload();
  expect(await studio.score("Take 20?", "No.")).toBe(score);
  expect(
    parseLines(unzipFolder(await studio.download("Download the adapter"))["metrics.jsonl"]).at(-1).step,
  ).toBe(parseInt(step));
});

test("an imported run waits for its own base, and a reward model can start from a policy", async ({
  studio,
  page,
}) => {
  const folder = mkdtempSync(join(tmpdir(), "merit-imported-"));
  cpSync("public/starter", join(folder, "my-model"), { recursive: true });
  const flags =
    "--data public/samples/demonstrations.jsonl --max-steps 1 --val-fraction 0 --batch-size 1 --lora-r 3";
  const paths = ["--model", join(folder, "my-model"), "--out", join(folder, "tuned")];
  execFileSync(process.execPath, ["dist/cli/merit.js", "train", ...flags.split(" "), ...paths], {
    stdio: "pipe",
  });
  await prepare(studio, { Steps: "1" });
  await studio.goTo("Runs");
  await studio.pick("Import a folder", join(folder, "tuned"));
  await expect(studio.alert).toContainText("It needs the folder my-model");

  await studio.goTo("Model");
  await studio.pick("Local folder", join(folder, "my-model"));
  await expect(studio.link("Model")).toContainText("my-model");
  await studio.goTo("Policy");
  await studio.button("Resume").click();
  await finishedFiles(studio);
  await studio.goTo("Train");
  await studio.field("Start the next run from").selectOption("tuned");
  await studio.button("Start training").click();
  await finishedFiles(studio);
  await expect(page.getByText(/^rank 3,/)).toBeVisible();
});

test("a run that has lost its checkpoints keeps its adapter until it has caught up", async ({
  studio,
  page,
}) => {
  await prepare(studio, { ...SETTINGS, Steps: "4000" });
  await studio.button("Start training").click();
  await reach(studio, 60);
  await studio.button("Stop").click();
  await expect(page.getByText("Stopped early")).toBeVisible();
  const weights = async () =>
    unzipFolder(await studio.download("Download the adapter"))["adapter_model.safetensors"];
  const before = await weights();
  await page.evaluate(async () => {
    const open = (folder, path) =>
      path.reduce(async (parent, name) => (await parent).getDirectoryHandle(name), folder);
    const runs = await open(navigator.storage.getDirectory(), ["workspace", "runs"]);
    for await (const run of runs.values())
      for await (const checkpoint of (await open(run, ["merit-run", "checkpoints"])).values())
        await (await (await checkpoint.getFileHandle("state.safetensors")).createWritable()).close();
  });
  await studio.reload();
  await studio.button("Resume").click();
  await expect(page.getByText("Starting again from the first step")).toBeVisible(TRAINING);
  await expect(studio.figure("Step")).toHaveText(/^[12]?[1-9] \//, TRAINING);
  await studio.button("Stop").click();
  await expect(page.getByText(/its adapter and curves of step \d+ are kept/)).toBeVisible();
  await studio.reload();
  expect(await weights()).toEqual(before);
});
