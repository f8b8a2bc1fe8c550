import { expect, test } from "vitest";
import { parseSampling } from "../../src/core/sampling-settings.ts";
import { bestOfEach, pairsOf } from "../../src/sample/bulk.ts";
import { createServerPolicy } from "../../src/sample/server-policy.ts";
import { answer, mockServer, sendEvents, sendJson } from "./mock-server.ts";

const reward = {
  name: "length",
  score: async (rows) => rows.map(({ response }) => ({ score: response.length })),
};

async function run(texts, behave, results = []) {
  const { url } = await mockServer(behave);
  const sampler = { reward, policy: createServerPolicy({ url, retries: 0 }) };
  const prompts = texts.map((content) => [{ role: "user", content }]);
  for await (const result of bestOfEach(sampler, prompts, parseSampling({ n: 3 }))) results.push(result);
  return results;
}

const byPrompt = (response, body) => {
  const status = Number(body.messages[0].content);
  return status ? sendJson(response, status, { error: "No." }) : answer(response, body);
};

test("a filtered candidate gets a reason and no score, and is in no pair", async () => {
  const choices = [
    ["aa", "stop"],
    ["longest of all", "content_filter"],
    ["b", "stop"],
  ].map(([content, finish_reason], index) => ({ index, finish_reason, delta: { content } }));
  const results = await run(["a"], (response) => sendEvents(response, [{ choices }]).end());
  expect(results[0].candidates.map(({ score, reason }) => score ?? reason)).toEqual([
    2,
    1,
    "The server's content filter ended it.",
  ]);
  expect(pairsOf(results)).toMatchObject([{ chosen: "aa", rejected: "b" }]);
});

test("a refused prompt is skipped in its place, with the reason", async () => {
  const results = await run(["400", "a", "413"], byPrompt);
  expect(results.map(({ candidates }) => candidates.length)).toEqual([0, 3, 0]);
  expect(results[0].reason).toContain("answered 400: No.");
});

test.each([
  [["400", "422"], /400/, 0],
  [["a", "503", "b"], /503/, 1],
])("%j fails, as no later prompt would do better", async (texts, error, finished) => {
  const results = [];
  await expect(run(texts, byPrompt, results)).rejects.toThrow(error);
  expect(results).toHaveLength(finished);
});
