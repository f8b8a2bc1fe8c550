// The routes and guards of `merit serve`, around a scripted policy. best-of.test.ts runs the built command.
import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import OpenAI from "openai";
import { expect, onTestFinished, test, vi } from "vitest";
import { createApiServer } from "../../src/cli/server/http.ts";
import { apiRoutes } from "../../src/cli/server/routes.ts";
import { parseSampling } from "../../src/core/sampling-settings.ts";
import { ServerError } from "../../src/sample/server-client.ts";

const messages = [{ role: "user", content: "Hello" }];
const CHAT = "/v1/chat/completions";
const TEXTS = ["no", "the best\n\ndata: é", "second", "unscorable"];
const write = async (_, { n }) =>
  TEXTS.slice(0, n).map((text) => ({ text, truncated: text === "second", tokens: 2 }));
const byLength = async (exchanges) =>
  exchanges.map(({ response }) =>
    response === "unscorable" ? { reason: "Too long." } : { score: response.length },
  );

async function serve(guards = {}, overrides = {}, runtime?) {
  const generate = vi.fn(write);
  const sampler = {
    policy: { name: "scripted", generate, countPrompt: () => 5 },
    reward: { score: byLength },
    ...overrides,
  };
  const routes = apiRoutes(sampler, parseSampling({ n: 4 }), runtime);
  const accept = vi.spyOn(routes.get(CHAT), "accept");
  const server = createApiServer(
    routes,
    { hosts: [], origins: [], maxBodyBytes: 1000, maxQueue: 1, ...guards },
    () => {},
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const url = `http://127.0.0.1:${server.address().port}`;
  async function call(path, body, options = {}) {
    const sent = request(url + path, { method: "POST", ...options });
    sent.end(typeof body === "string" ? body : JSON.stringify(body));
    const [reply] = await once(sent, "response");
    return { status: reply.statusCode, headers: reply.headers, body: await json(reply) };
  }
  return {
    generate,
    accept,
    call,
    client: new OpenAI({ baseURL: `${url}/v1`, apiKey: "key", maxRetries: 0 }),
  };
}

test("the openai client gets the best, and the runners-up if it asks", async () => {
  const { client, generate } = await serve({ key: "key" });
  const parts = [{ role: "developer", content: [{ type: "text", text: "Be brief." }] }];
  const reply = await client.chat.completions.create({
    model: "any",
    messages: parts,
    n: 2,
    seed: 7,
    stop: "\t",
    max_completion_tokens: 9,
    top_p: null,
  });
  expect(reply.choices).toMatchObject([
    { message: { role: "assistant", content: TEXTS[1] }, finish_reason: "stop" },
    { message: { content: "second" }, finish_reason: "length" },
  ]);
  expect(reply.usage).toEqual({ prompt_tokens: 5, completion_tokens: 8, total_tokens: 13 });
  expect(reply.merit.candidates.map(({ score }) => score)).toEqual([17, 6, 2, null]);
  expect(generate.mock.calls[0].slice(0, 2)).toMatchObject([
    [{ role: "system", content: "Be brief." }],
    { n: 4, seed: 7, stop: ["\t"], maxNewTokens: 9, topP: 0.95 },
  ]);
  expect((await client.models.list()).data[0].id).toBe("scripted");
});

test("the openai client streams, and an error in a stream has its status", async () => {
  const { client, generate } = await serve();
  const ask = () =>
    client.chat.completions.stream({ model: "any", messages, stream_options: { include_usage: true } });
  expect(await ask().finalChatCompletion()).toMatchObject({
    choices: [{ message: { content: TEXTS[1] }, finish_reason: "stop" }],
    usage: { total_tokens: 13 },
  });
  generate.mockRejectedValueOnce(new ServerError("The policy is down."));
  await expect(ask().finalChatCompletion()).rejects.toMatchObject({
    status: 502,
    message: "502 The policy is down.",
  });
  expect(generate.mock.calls[0][1].seed).not.toBe(generate.mock.calls[1][1].seed);
});

test("answers Sotopia-RL's request", async () => {
  const { call, generate } = await serve();
  const { body } = await call("/sotopia/chat/completions", {
    messages,
    temperature: 0.7,
    top_p: 0.9,
    max_new_tokens: 20,
  });
  expect(body).toMatchObject({ object: "chat.completion", choices: [{ message: { content: TEXTS[1] } }] });
  expect(generate.mock.calls[0][1]).toMatchObject({ temperature: 0.7, topP: 0.9, maxNewTokens: 20 });
});

test.each([
  [{ prompt: "Hi", response: "abc" }, [{ score: 3 }]],
  [{ prompt: messages, responses: ["", "unscorable"] }, [{ score: 0 }, { score: null, reason: "Too long." }]],
  [{ messages: [...messages, { role: "gpt", content: "ab" }] }, [{ score: 2 }]],
])("scores %j", async (body, scores) => {
  expect((await (await serve()).call("/score", body)).body).toEqual({ scores });
});

test.each([
  [400, "not JSON", CHAT, "{"],
  [400, "messages", CHAT, { messages: [] }],
  [400, "content: Must be text", CHAT, { messages: [{ role: "user", content: [{ type: "image_url" }] }] }],
  [400, "top_p", CHAT, { messages, top_p: 2 }],
  [400, "best_of: Must be at most 64", CHAT, { messages, best_of: 65 }],
  [400, "at most best_of", CHAT, { messages, best_of: 2, n: 3 }],
  [400, "tools: Merit does not", CHAT, { messages, tools: [{}] }],
  [400, "Give prompt", "/score", { prompt: "Hi" }],
  [400, "not both", "/score", { prompt: "Hi", response: "a", responses: ["b"] }],
  [422, "Too long", CHAT, { messages, n: 4 }],
  [400, "Give prompt", "/score/?a=b", { prompt: "Hi" }, { headers: { "transfer-encoding": "chunked" } }],
  [404, "no such path", "/other", {}],
  [405, "takes POST", CHAT, "", { method: "GET" }],
  [413, "larger than", CHAT, "x".repeat(1001)],
  [413, "larger than", CHAT, "x".repeat(300_000), { headers: { "transfer-encoding": "chunked" } }],
  [403, "--allow-host", CHAT, { messages }, { headers: { host: "other.test:8000" } }],
  [403, "--allow-host", CHAT, { messages }, { headers: { host: "localhost.other.test" } }],
  [403, "--allow-origin", CHAT, { messages }, { headers: { origin: "https://other.test" } }],
  [403, "--allow-origin", CHAT, { messages }, { headers: { origin: "null" } }],
])("answers %i, %s, and goes on", async (status, message, path, body, options?) => {
  const { call } = await serve();
  expect(await call(path, body, options)).toMatchObject({
    status,
    headers: { "content-type": "application/json; charset=utf-8", "cache-control": "no-store" },
    body: { error: { message: expect.stringContaining(message) } },
  });
  expect((await call(CHAT, { messages })).status).toBe(200);
});

test("lets in the hosts, origins and key that it was given", async () => {
  const { call } = await serve({ hosts: ["box.test"], origins: ["https://app.test"], key: "key" });
  const headers = {
    host: "BOX.test:80",
    origin: "https://app.test",
    "access-control-request-headers": "authorization",
  };
  expect((await call(CHAT, "", { method: "OPTIONS", headers })).headers).toMatchObject({
    "access-control-allow-origin": "https://app.test",
    "access-control-allow-headers": "authorization",
  });
  expect((await call(CHAT, { messages }, { headers })).status).toBe(401);
  expect(
    (await call(CHAT, { messages }, { headers: { ...headers, authorization: "Bearer key" } })).status,
  ).toBe(200);
});

test("runs one job at a time, refuses past its queue, and stops the job of a caller who left", async () => {
  const { call, generate, accept } = await serve();
  generate.mockImplementationOnce((_, __, { signal }) =>
    once(signal, "abort").then(() => signal.throwIfAborted()),
  );
  const leaver = new AbortController();
  const running = call(CHAT, { messages }, { signal: leaver.signal }).catch(({ name }) => name);
  await vi.waitUntil(() => generate.mock.calls.length === 1, 20_000);
  const waiting = call(CHAT, { messages });
  await vi.waitUntil(() => accept.mock.calls.length === 2, 20_000);
  expect(await call(CHAT, { messages })).toMatchObject({ status: 429, headers: { "retry-after": "1" } });
  expect(generate).toHaveBeenCalledTimes(1);
  leaver.abort();
  expect([await running, (await waiting).status]).toEqual(["AbortError", 200]);
});

test("a lost GPU is the server's fault", async () => {
  const { call, generate } = await serve({}, {}, { backend: { failure: new Error("The GPU was lost.") } });
  generate.mockRejectedValueOnce(new Error("Anything."));
  expect((await call(CHAT, { messages })).status).toBe(503);
});
