// merit best-of and merit serve, built and run as a user runs them.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import OpenAI from "openai";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { folderStore } from "../../src/platform/node/folder-store.ts";
import { writeAdapter } from "../../src/hub/adapter-writer.ts";
import { openModel } from "../../src/hub/model-files.ts";
import { folderSource } from "../../src/hub/sources.ts";
import { createExchangeEncoder } from "../../src/hub/text-encoder.ts";
import { trueReward } from "../../src/rewards/negotiation-reward.ts";
import { jsonLines, parseLines } from "../data/helpers.ts";
import { answer, mockServer, sendJson } from "../sample/mock-server.ts";

const inRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "merit-best-of-"));
const here = (path) => join(folder, path);
const linesOf = (path) => parseLines(readFileSync(here(path), "utf8"));
const PROMPTS = ["Your lamp is 70. I only have 40.", "The chair costs 40. Would you take 20?"];

function start(line, env = {}) {
  const child = spawn(process.execPath, [inRoot("dist/cli/merit.js"), ...line.split(" ")], {
    cwd: folder,
    env: { ...process.env, MERIT_CACHE: here("cache"), ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].on("data", (chunk) => (output[name] += chunk));
  return { child, done: once(child, "close").then(([code]) => ({ code, ...output })) };
}

/** An untrained head will do: it only has to tell responses apart. */
async function writeReward() {
  const model = await openModel(folderSource("starter", folderStore(inRoot("public/starter")).open));
  const waves = (length) => Float32Array.from({ length }, (_, at) => Math.sin(at) / 10);
  const { hidden } = model.config;
  const adapter = {
    ...{ base: { name: "starter" }, rank: 1, alpha: 1, rsLora: false, dropout: 0 },
    lora: new Map([["layers.0.self_attn.q_proj", { a: waves(hidden), b: waves(hidden) }]]),
    head: { weight: waves(hidden) },
    encoding: createExchangeEncoder(model).encoding,
  };
  for (const [name, bytes] of writeAdapter(adapter, model))
    await folderStore(here("reward")).write(name, bytes);
}

beforeAll(async () => {
  execFileSync(process.execPath, [inRoot("scripts/setup.js"), "cli"]);
  writeFileSync(here("prompts.jsonl"), jsonLines([...PROMPTS, PROMPTS[0]].map((prompt) => ({ prompt }))));
  await writeReward();
});
afterAll(() => rmSync(folder, { recursive: true }));

test("the engine ranks and exports, and the server gives the same answer and scores", async () => {
  const shared = "--model starter --reward reward --n 3 --seed 5";
  const exports = "--judge sample --sft out/sft.jsonl --pairs out/pairs.jsonl";
  const { code, stdout, stderr } = await start(`best-of ${shared} --data prompts.jsonl ${exports}`).done;
  expect(code, stderr).toBe(0);
  expect(stderr).toMatch(/Sharing the weights of starter[^]*over 2 prompts[^]*by the judge/);
  const results = parseLines(stdout);
  expect(results.map(({ prompt }) => prompt[0].content)).toEqual(PROMPTS);
  for (const { prompt, best, candidates } of results) {
    const scores = candidates.map(({ score }) => score);
    expect([best, new Set(scores).size, scores]).toEqual([
      candidates[0].text,
      3,
      scores.toSorted((a, b) => b - a),
    ]);
    for (const { text, judge_score } of candidates) expect(judge_score).toBe(trueReward(prompt, text));
  }
  expect(linesOf("out/sft.jsonl")).toEqual(results.map(({ prompt, best }) => ({ prompt, response: best })));
  expect(linesOf("out/pairs.jsonl").map(({ rejected }) => rejected)).toEqual(
    results.map(({ candidates }) => candidates[2].text),
  );

  const server = start(`serve ${shared} --port 0`);
  const failed = server.done.then((result) => [result.stderr]);
  const announced = String(await Promise.race([once(server.child.stdout, "data"), failed]));
  expect(announced).toMatch(/at http:\/\/127\.0\.0\.1:\d+\/v1\n/);
  const client = new OpenAI({ baseURL: announced.match(/http\S+/)[0], apiKey: "unused" });
  const [{ prompt, best, candidates }] = results;
  expect(await client.chat.completions.stream({ model: "any", messages: prompt }).finalContent()).toBe(best);
  const { scores } = await client.post(new URL("/score", client.baseURL).href, {
    body: { prompt, response: best },
  });
  expect(scores[0].score).toBeCloseTo(candidates[0].score, 4);
  server.child.kill("SIGTERM");
  expect((await server.done).code).toBe(0);
});

test("a server that fails half way costs no finished prompt", async () => {
  const { url, requests } = await mockServer((response, body, count) =>
    count === 1 ? answer(response, body) : sendJson(response, 400, { error: "No more." }),
  );
  const flags = `--server ${url} --server-api completions --model starter --system Sell. --sft half.jsonl`;
  const running = start(`best-of --reward sample --data prompts.jsonl ${flags}`, { MERIT_API_KEY: "key" });
  const { code, stdout, stderr } = await running.done;
  expect([code, linesOf("half.jsonl").length]).toEqual([1, 1]);
  expect(parseLines(stdout)).toMatchObject([
    { best: expect.any(String) },
    { best: null, reason: expect.any(String) },
  ]);
  expect(stderr).toContain("answered 400: No more.");
  const prompt = `<|system|>Sell.<|end|><|user|>${PROMPTS[0]}<|end|><|assistant|>`;
  expect(requests[0]).toMatchObject({ key: "Bearer key", body: { prompt } });
});

test.each([
  ["--model starter --prompt Hi", "Give a reward model with --reward"],
  ["--reward reward --prompt Hi --top-p 0", "--top-p: "],
  ["--reward reward --prompt Hi --sft prompts.jsonl", "prompts.jsonl exists"],
])("best-of %s is refused", async (flags, message) => {
  expect(await start(`best-of ${flags}`).done).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});
