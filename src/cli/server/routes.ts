// What `merit serve` answers: chat completions, as OpenAI and Sotopia-RL word them, and scores.
import { randomUUID } from "node:crypto";
import { z } from "zod";
import { bestOfN, type Candidate, type Message, type Runtime, type Sampling } from "../../node.ts";
import {
  type BestOfNSampler,
  checkShape,
  parseSampling,
  type Reply as ChatReply,
  replyOf,
  RowError,
  samplingAt,
  type SamplingName,
  turnOf,
  withTools,
} from "../../toolkit.ts";
import { resultJson } from "../best-of-report.ts";
import { HttpError, type Reply, type Route } from "./http.ts";

/** What one request may ask for, unless the server's own settings are higher. */
const MOST = { n: 64, maxNewTokens: 4096, responses: 256 };

const contentSchema = z.union(
  [z.string(), z.array(z.object({ type: z.literal("text"), text: z.string() }))],
  "Must be text",
);
const turnSchema = z
  .looseObject({ role: z.string().min(1), content: contentSchema.nullish() })
  .transform((turn, context) => {
    try {
      return turnOf(turn, "messages");
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      context.addIssue({ code: "custom", path: ["content"], message: `Must be text: ${error.reason}` });
      return z.NEVER;
    }
  });
const messagesSchema = z.array(turnSchema).min(1);
const UNSUPPORTED = "Merit does not support this";

const chatSchema = z.object({
  messages: messagesSchema,
  n: z.int().min(1).nullish(),
  best_of: z.int().min(1).nullish(),
  temperature: z.number().nullish(),
  top_p: z.number().nullish(),
  top_k: z.int().nullish(),
  max_tokens: z.int().nullish(),
  max_completion_tokens: z.int().nullish(),
  max_new_tokens: z.int().nullish(),
  seed: z.number().nullish(),
  stop: z.union([z.string(), z.array(z.string())]).nullish(),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  // Ignoring these would answer another question than the one asked.
  tools: z.array(z.unknown()).max(0, UNSUPPORTED).nullish(),
  logprobs: z.literal(false, UNSUPPORTED).nullish(),
  response_format: z.object({ type: z.literal("text", UNSUPPORTED) }).nullish(),
  frequency_penalty: z.literal(0, UNSUPPORTED).nullish(),
  presence_penalty: z.literal(0, UNSUPPORTED).nullish(),
});

const scoreSchema = z.object({
  prompt: z.union([z.string(), messagesSchema], "Must be text or a list of messages").optional(),
  messages: messagesSchema.optional(),
  tools: z.array(z.looseObject({})).optional(),
  response: z.string().optional(),
  responses: z.array(z.string()).min(1).max(MOST.responses).optional(),
});

type ChatRequest = z.output<typeof chatSchema>;

const FIELDS: Partial<Record<SamplingName, string>> = {
  n: "best_of",
  topP: "top_p",
  topK: "top_k",
  maxNewTokens: "max_tokens",
};

function samplingFor(request: ChatRequest, defaults: Sampling): Sampling {
  const choices = request.n ?? 1;
  const sampling = parseSampling(
    {
      n: request.best_of ?? Math.max(defaults.n, choices),
      temperature: request.temperature ?? defaults.temperature,
      topP: request.top_p ?? defaults.topP,
      topK: request.top_k === -1 ? 0 : (request.top_k ?? defaults.topK),
      maxNewTokens:
        request.max_completion_tokens ??
        request.max_tokens ??
        request.max_new_tokens ??
        defaults.maxNewTokens,
      seed: (request.seed ?? defaults.seed) >>> 0,
      stop: [request.stop ?? defaults.stop].flat().filter(Boolean),
    },
    (name) => FIELDS[name] ?? name,
  );
  if (choices > sampling.n) throw new HttpError(400, "n: Must be at most best_of.");
  for (const name of ["n", "maxNewTokens"] as const) {
    const most = Math.max(MOST[name], defaults[name]);
    if (sampling[name] > most) throw new HttpError(400, `${FIELDS[name]}: Must be at most ${most}.`);
  }
  return sampling;
}

/** The best is known only when all are scored, so a stream starts late, and an error still gets its status. */
function chatReply(
  request: ChatRequest,
  best: Candidate[],
  facts: { model: string; usage?: object; merit: object },
): Reply {
  const { model, usage, merit } = facts;
  const head = { id: `chatcmpl-${randomUUID()}`, created: Math.floor(Date.now() / 1000), model };
  const choices = best.map(({ text, truncated }, index) => ({
    index,
    message: { role: "assistant", content: text },
    logprobs: null,
    finish_reason: truncated ? "length" : "stop",
  }));
  if (!request.stream) return { json: { ...head, object: "chat.completion", choices, usage, merit } };
  const chunk = (fields: object): object => ({ ...head, object: "chat.completion.chunk", ...fields });
  return {
    events: [
      ...choices.flatMap(({ index, message, finish_reason }) => [
        chunk({ choices: [{ index, delta: message, finish_reason: null }] }),
        chunk({ choices: [{ index, delta: {}, finish_reason }], ...(index === 0 && { merit }) }),
      ]),
      ...(usage && request.stream_options?.include_usage ? [chunk({ choices: [], usage })] : []),
    ],
  };
}

function exchangeOf(body: unknown): { prompt: Message[]; responses: ChatReply[] } {
  const { prompt, messages, tools, response, responses } = checkShape(scoreSchema, body, "The request");
  if ((prompt !== undefined && messages) || (response !== undefined && responses))
    throw new HttpError(400, "Give prompt or messages, and response or responses, but not both.");
  const turns = typeof prompt === "string" ? [{ role: "user", content: prompt }] : (prompt ?? messages);
  const given = responses ?? (response === undefined ? undefined : [response]);
  if (turns && given) return { prompt: withTools(turns, tools), responses: given };
  if (turns && turns.length > 1 && turns.at(-1)!.role === "assistant")
    return { prompt: withTools(turns.slice(0, -1), tools), responses: [replyOf(turns.slice(-1))] };
  throw new HttpError(
    400,
    "Give prompt with response or responses, or messages that end with the assistant's.",
  );
}

export function apiRoutes(
  sampler: BestOfNSampler,
  defaults: Sampling,
  runtime?: Runtime,
): Map<string, Route> {
  const model = sampler.policy.name;
  let requests = 0;

  /** A lost device is the server's fault, whatever the error that it caused says. */
  const onDevice = <T>(work: Promise<T>): Promise<T> =>
    work.catch((error: unknown) => {
      const failure = runtime?.backend?.failure;
      throw failure ? new HttpError(503, `${failure.message} Ask again, or restart the server.`) : error;
    });

  const chat: Route = {
    method: "POST",
    accept(body) {
      const request = checkShape(chatSchema, body, "The request");
      // A request without a seed gets a new one, so that asking again gives another answer.
      const sampling = samplingFor(request, samplingAt(defaults, requests++));
      return async (signal) => {
        const result = await onDevice(bestOfN(request.messages, { ...sampler, ...sampling, signal }));
        const best = result.candidates.slice(0, request.n ?? 1);
        const unscored = best.find(({ score }) => score === undefined);
        if (unscored) throw new HttpError(422, `Too few candidates could be scored. ${unscored.reason}`);
        const read = sampler.policy.countPrompt?.(request.messages, sampling.maxNewTokens);
        const written = result.candidates.reduce((sum, { tokens = 0 }) => sum + tokens, 0);
        const usage =
          read === undefined
            ? undefined
            : { prompt_tokens: read, completion_tokens: written, total_tokens: read + written };
        return chatReply(request, best, {
          model,
          usage,
          merit: { ...resultJson(result), seed: sampling.seed },
        });
      };
    },
  };

  const score: Route = {
    method: "POST",
    accept(body) {
      const { prompt, responses } = exchangeOf(body);
      const exchanges = responses.map((response) => ({ prompt, response }));
      return async (signal) => {
        const results = await onDevice(sampler.reward.score(exchanges, { signal }));
        const scores = results.map((result) =>
          Number.isFinite(result.score)
            ? { score: result.score }
            : {
                score: null,
                reason: "reason" in result ? result.reason : "The score is not a finite number.",
              },
        );
        return { json: { scores } };
      };
    },
  };

  const created = Math.floor(Date.now() / 1000);
  const list = { object: "list", data: [{ id: model, object: "model", created, owned_by: "merit" }] };
  return new Map<string, Route>([
    ["/v1/chat/completions", chat],
    ["/sotopia/chat/completions", chat],
    ["/score", score],
    ["/v1/models", { method: "GET", answer: () => ({ json: list }) }],
  ]);
}
