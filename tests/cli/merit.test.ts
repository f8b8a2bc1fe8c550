// The built command, run as a user runs it.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { COMMIT, mockHub } from "../hub/mock-hub.ts";

const inRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const STARTER = inRoot("public/starter");
const folder = mkdtempSync(join(tmpdir(), "merit-cli-"));
const here = (path) => join(folder, path);
const jsonLines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const metricsOf = (run) => jsonLines(readFileSync(here(`${run}/metrics.jsonl`), "utf8"));
const PAIRS = readFileSync(inRoot("public/samples/pairs.jsonl"), "utf8").split("\n").slice(0, 6);

function start(line, env = {}) {
  const child = spawn(process.execPath, [inRoot("dist/cli/merit.js"), ...line.split(" ")], {
    cwd: folder,
    env: { ...process.env, MERIT_CACHE: here("cache"), ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].on("data", (chunk) => (output[name] += chunk));
  return { child, output, done: once(child, "close").then(([code]) => ({ code, ...output })) };
}

async function merit(line, env?) {
  const result = await start(line, env).done;
  expect(result.code, result.stderr).toBe(0);
  return result;
}

beforeAll(() => {
  execFileSync(process.execPath, [inRoot("scripts/setup.js"), "site", "cli"]);
  writeFileSync(here("pairs.jsonl"), PAIRS.join("\n"));
  writeFileSync(here("open.jinja"), "{% for m in messages %}");
  for (const name of ["cut", "gpt2"]) cpSync(STARTER, here(name), { recursive: true });
  truncateSync(here("cut/model.safetensors"), 100_000);
  writeFileSync(here("gpt2/config.json"), '{"model_type": "gpt2"}');
});
afterAll(() => rmSync(folder, { recursive: true }));

describe("the device", () => {
  const train = "train --data pairs.jsonl --model starter --batch-size 2 --max-steps 4 --val-fraction 0";
  const lossesOf = (run) => metricsOf(run).map(({ loss }) => loss);

  test("is the CPU without Chrome, Vulkan or a word from a driver", async () => {
    const bare = { PATH: "", CHROME_PATH: "", VK_DRIVER_FILES: "/none", VK_ICD_FILENAMES: "/none" };
    for (const MERIT_DEVICE of ["cpu", ""]) {
      const { stderr } = await merit(`${train} --threads 3 --out on-${MERIT_DEVICE}`, {
        ...bare,
        MERIT_DEVICE,
      });
      if (MERIT_DEVICE || process.platform === "linux") expect(stderr).toMatch(/^Device: CPU, 3 threads\./m);
      expect(stderr).not.toMatch(/vulkan|driver|dawn|mesa|libEGL/i);
    }
  });

  test("may change while a run is paused, and the flag wins over MERIT_DEVICE", async () => {
    await merit(`${train} --out moved --device cpu --stop-after 1`, { MERIT_DEVICE: "webgpu" });
    const onGpu = await merit("train --resume --out moved --stop-after 3", { MERIT_DEVICE: "webgpu" });
    expect(onGpu.stderr).toMatch(/^GPU: \S/m);
    await merit("train --resume --out moved --device cpu");
    await merit(`${train} --out steady --device cpu`);
    expect(lossesOf("moved")).toEqual(lossesOf("steady").map((loss) => expect.closeTo(loss, 4)));
  });

  test("refuses a model that it cannot hold before any weights are fetched", async () => {
    const read = (name) => readFileSync(join(STARTER, name));
    const files = Object.fromEntries(readdirSync(STARTER).map((name) => [name, read(name)]));
    const shape = { hidden_size: 4096, intermediate_size: 11_008, num_hidden_layers: 32 };
    files["config.json"] = JSON.stringify({ ...JSON.parse(files["config.json"]), ...shape });
    const hub = await mockHub(files);
    const line = "train --data pairs.jsonl --model big/one --device cpu --out big";
    const { code, stderr } = await start(line, { HF_ENDPOINT: hub.url }).done;
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(/Too big for this device \(CPU\).*smaller model/),
    ]);
    expect(hub.requests.map(({ path }) => path)).not.toContain("model.safetensors");
  });
});

describe("train, then score", () => {
  const train = "train --data pairs.jsonl --batch-size 6 --lora-dropout 0 --warmup-steps 0";

  test("says which row and item a line scores, where a row holds a list", async () => {
    const row = {
      instruction: "Hi",
      completions: ["Yes.", "No."].map((response, score) => ({ response, score })),
    };
    writeFileSync(here("lists.json"), JSON.stringify([row, row]));
    await merit("train --model starter --data lists.json --out lists --max-steps 1");
    const lines = jsonLines((await merit("score --adapter lists --data lists.json")).stdout);
    expect(lines.map(({ row, item }) => `${row}.${item}`)).toEqual(["0.0", "0.1", "1.0", "1.1"]);
  });

  test("writes metrics and an adapter that names its base and keeps its encoding", async () => {
    const { stdout, stderr } = await merit(
      `${train} --model starter --val-data pairs.jsonl --out run --max-steps 3 --template none --max-length 64`,
    );
    expect(stdout).toBe("");
    expect(stderr).toMatch(/^(GPU|Device): \S/m);
    const metrics = metricsOf("run");
    const steps = metrics.filter((line) => "loss" in line);
    expect(steps.map(({ step }) => step)).toEqual([1, 2, 3]);
    expect(steps[2].loss).toBeLessThan(steps[0].loss);

    // The last validation saw the same rows, so the Bradley-Terry loss of the printed scores must equal its loss.
    const long = { prompt: "Hi", chosen: "chair ".repeat(100), rejected: "No." };
    writeFileSync(
      here("messy.jsonl"),
      [PAIRS[0], "{broken", JSON.stringify(long), ...PAIRS.slice(1)].join("\n"),
    );
    const [first, broken, tooLong, ...rest] = jsonLines(
      (await merit("score --adapter run --data messy.jsonl")).stdout,
    );
    const losses = [first, ...rest].map(({ chosen, rejected }) => Math.log1p(Math.exp(rejected - chosen)));
    expect(losses.reduce((sum, loss) => sum + loss) / PAIRS.length).toBeCloseTo(metrics.at(-1).eval_loss, 4);
    expect(broken).toEqual({ chosen: null, rejected: null, reason: expect.stringMatching(/JSON/) });
    expect(tooLong).toEqual({ chosen: null, rejected: null, reason: expect.stringMatching(/too long.*64/) });

    const again = await start(`${train} --model starter --out run`).done;
    expect(again).toMatchObject({ code: 1, stderr: expect.stringMatching(/already holds.*--overwrite/) });
    expect(metricsOf("run")).toEqual(metrics);
  });

  test("Ctrl-C ends a wait for data from a pipe", async () => {
    execFileSync("mkfifo", [here("pipe")]);
    const { child, done } = start("train --model starter --data pipe --out piped");
    const writer = await open(here("pipe"), "w");
    onTestFinished(() => writer.close());
    child.kill("SIGINT");
    await done;
    expect(child.signalCode).toBe("SIGINT");
    expect(existsSync(here("piped"))).toBe(false);
  });

  test("Ctrl-C keeps what was trained from a Hub model, which then scores offline", async () => {
    const hub = await mockHub(
      Object.fromEntries(readdirSync(STARTER).map((name) => [name, readFileSync(join(STARTER, name))])),
    );
    const env = { HF_ENDPOINT: hub.url, HF_TOKEN: "hf_secret" };
    const { child, done } = start(
      `${train} --model owner/model --val-fraction 0 --out stopped --max-steps 9999`,
      env,
    );
    await vi.waitFor(() => expect(metricsOf("stopped")).not.toEqual([]), { timeout: 100_000 });
    child.kill("SIGINT");
    const { code, stderr } = await done;
    expect(code).toBe(130);
    expect(stderr).toContain(`after step ${metricsOf("stopped").length} of 9999`);
    expect(hub.requests[0].authorization).toBe("Bearer hf_secret");
    const config = JSON.parse(readFileSync(here("stopped/adapter_config.json"), "utf8"));
    expect(config).toMatchObject({ base_model_name_or_path: "owner/model", revision: COMMIT });

    hub.requests = [];
    const { prompt, chosen, rejected } = JSON.parse(PAIRS[0]);
    writeFileSync(
      here("unlabelled.json"),
      JSON.stringify([chosen, rejected].map((response) => ({ prompt, response }))),
    );
    const scores = jsonLines((await merit("score --adapter stopped --data unlabelled.json", env)).stdout);
    expect(scores).toEqual([{ score: expect.any(Number) }, { score: expect.any(Number) }]);
    expect(scores[0].score).not.toBe(scores[1].score);
    expect(hub.requests).toEqual([]);
  });
});

test.each([
  ["trian", /unknown command.*train/s],
  ["train --out x --data pairs.jsonl", /--model/],
  ["train --out x --data pairs.jsonl --model ./absent", /no folder \.\/absent/],
  ["train --out x --data absent.jsonl --model starter", /no file absent\.jsonl/],
  ["train --out x --data pairs.jsonl --model gpt2", /"gpt2" is not supported/],
  ["train --out x --data pairs.jsonl --model cut", /model\.safetensors.*cut off/],
  ["train --out x --data pairs.jsonl --model starter --template open.jinja", /not valid Jinja/],
  ["train --out x --data pairs.jsonl --model starter --template-vars [1]", /JSON object/],
  [
    "train --out x --data pairs.jsonl --model starter --target-modules c_attn",
    /"c_attn" matches no projection/,
  ],
  ["train --out x --data pairs.jsonl --model starter --gpu-memory 0.5MiB", /512 KiB/],
  ["train --out pairs.jsonl --data pairs.jsonl --model starter", /is a file/],
  ["score --data pairs.jsonl --model starter", /no trained score head/],
  ["score --data pairs.jsonl --adapter cut", /not an adapter/],
])("merit %s names the cause, and writes nothing", async (line, message) => {
  const { code, stdout, stderr } = await start(line).done;
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/^\s+at |fault in Merit/m);
  expect(existsSync(here("x"))).toBe(false);
});

test("serves the site and nothing else, on loopback, until Ctrl-C", async () => {
  const { child, output, done } = start("--port 0");
  const url = await vi.waitFor(() => new URL(output.stdout.match(/http\S+/)[0]), { timeout: 30_000 });
  expect(url.hostname).toBe("127.0.0.1");
  const page = await (await fetch(url)).text();
  const script = await fetch(new URL(page.match(/src="(.+?\.js)"/)[1], url));
  expect(script.headers.get("content-type")).toMatch(/javascript/);
  for (const path of ["absent.json", "..%2f..%2fpackage.json", "%"]) {
    expect((await fetch(url + path)).status).toBe(404);
  }
  expect((await start(`--port ${url.port}`).done).stderr).toMatch(/is in use/);
  child.kill("SIGINT");
  expect((await done).code).toBe(0);
});
