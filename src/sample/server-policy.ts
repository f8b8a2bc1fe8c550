// Responses from an OpenAI-compatible server: vLLM, llama.cpp, Ollama. docs/best-of-n.md lists how they differ.
import { z } from "zod";
import { MeritError } from "../core/errors.ts";
import { type Message, splitTools } from "../core/example.ts";
import type { JobOptions } from "../core/job.ts";
import { hash } from "../core/random.ts";
import type { Completion, GenerationJob, ResponseWriter, Sampling } from "./policy.ts";
import { type Connection, SERVER_DEFAULTS, ServerClient, ServerError } from "./server-client.ts";

export interface ServerOptions extends Connection {
  /** If blank, the first that the server lists. */
  model?: string;
  /** Chat, the default, leaves the template to the server. Completions needs `renderPrompt`. */
  api?: "chat" | "completions";
  /** Most candidates in one request. */
  batchSize?: number;
  /** See `serverPromptRenderer`. */
  renderPrompt?: (prompt: Message[], reserve: number) => string;
}

const modelsSchema = z.object({ data: z.array(z.object({ id: z.string() })).nullable() });
const contentSchema = z.object({ content: z.string().nullish() }).nullish();
/** A whole reply, or one event of a stream. */
const replySchema = z.object({
  choices: z.array(
    z.object({
      index: z.int().min(0).nullish(),
      text: z.string().nullish(),
      message: contentSchema,
      delta: contentSchema,
      finish_reason: z.string().nullish(),
    }),
  ),
  system_fingerprint: z.string().nullish(),
});

const FAILED_REASONS = ["error", "abort"];
/** How llama.cpp, in its several versions, words its refusal of an n above its slot count. */
const TOO_MANY = /\bn\b|n_cmpl|slots|completion choice/i;

async function modelsOf(client: ServerClient, signal?: AbortSignal): Promise<string[]> {
  return client.retrying(async () => {
    for await (const json of client.request("models", undefined, signal)) {
      const list = modelsSchema.safeParse(json).data;
      if (list) return (list.data ?? []).map(({ id }) => id);
    }
    throw new ServerError(`${client.root}/models is not a list of models. Name the model yourself.`);
  }, signal);
}

export function listServerModels(options: Connection, job?: JobOptions): Promise<string[]> {
  return modelsOf(new ServerClient(options), job?.signal);
}

/** Servers give choice i the seed plus i, so requests need seeds far apart, and within a signed 32 bits. */
function requestSeed(seed: number, firstIndex: number): number {
  return hash(seed, firstIndex) >>> 2;
}

class ServerPolicy implements ResponseWriter {
  readonly name: string;
  private readonly options: ServerOptions;
  private readonly client: ServerClient;
  private model?: string;
  /** Shrinks to what the server will take. */
  private batchSize: number;
  /** Fields beyond OpenAI's, which a strict server may refuse. */
  private readonly refusedFields = new Set<string>();

  constructor(options: ServerOptions) {
    this.options = options;
    this.client = new ServerClient(options);
    this.model = options.model?.trim() || undefined;
    this.batchSize = options.batchSize ?? SERVER_DEFAULTS.batchSize;
    this.name = this.model ? `${this.model} at ${this.client.root}` : this.client.root;
    if (!(Number.isInteger(this.batchSize) && this.batchSize >= 1))
      throw new MeritError("The candidates in a request must be a whole number, at least 1.");
    if (options.api === "completions" && !options.renderPrompt)
      throw new MeritError(
        "The completions API needs the model's chat template. Give the model, or use chat.",
      );
  }

  async generate(prompt: Message[], sampling: Sampling, job: GenerationJob = {}): Promise<Completion[]> {
    this.model ??= (await modelsOf(this.client, job.signal))[0];
    if (!this.model) throw new MeritError(`${this.client.root} lists no model. Load one, or name it.`);
    const input =
      this.options.api === "completions"
        ? { prompt: this.options.renderPrompt!(prompt, sampling.maxNewTokens) }
        : splitTools(prompt);
    const completions: Completion[] = [];
    while (completions.length < sampling.n) {
      const first = completions.length;
      job.onProgress?.({ label: "Sampling", done: first, total: sampling.n });
      const onText: GenerationJob["onText"] =
        job.onText && ((index, text) => job.onText!(first + index, text));
      const batch = { ...sampling, n: sampling.n - first, seed: requestSeed(sampling.seed, first) };
      const attempt = (): Promise<Completion[]> => this.negotiate(input, batch, { ...job, onText });
      completions.push(...(await this.client.retrying(attempt, job.signal)));
    }
    job.onProgress?.({ label: "Sampling", done: sampling.n, total: sampling.n });
    return completions;
  }

  /** llama.cpp cuts to the top 40 and applies a min-p of 0.05 unless it is told not to. */
  private extraFields({ topK }: Sampling): Record<string, number> {
    const fields = Object.entries({ top_k: topK || -1, min_p: 0 });
    return Object.fromEntries(fields.filter(([name, value]) => value > 0 || !this.refusedFields.has(name)));
  }

  /** From one to `sampling.n` completions. Asks for less of a server that refuses the request as it is. */
  private async negotiate(input: object, sampling: Sampling, job: GenerationJob): Promise<Completion[]> {
    // vLLM refuses a greedy request for several.
    const n = sampling.temperature === 0 ? 1 : Math.min(sampling.n, this.batchSize);
    try {
      return await this.ask(input, { ...sampling, n }, job);
    } catch (error) {
      if (!(error instanceof ServerError && [400, 422, 500].includes(error.facts.status ?? 0))) throw error;
      const { said = "" } = error.facts;
      const needless = Object.entries(this.extraFields(sampling)).find(
        ([name, value]) => value <= 0 && said.includes(name),
      );
      if (needless) this.refusedFields.add(needless[0]);
      else if (n > 1 && TOO_MANY.test(said)) this.batchSize = Math.floor(n / 2);
      else throw error;
      return this.negotiate(input, sampling, job);
    }
  }

  private async ask(
    input: object,
    sampling: Sampling,
    { signal, onText }: GenerationJob,
  ): Promise<Completion[]> {
    const { root } = this.client;
    const isChat = this.options.api !== "completions";
    // Every value is sent: vLLM's max_tokens defaults to 16. A stream keeps a slow server within the time-out.
    const body = {
      model: this.model,
      ...input,
      n: sampling.n,
      temperature: sampling.temperature,
      top_p: sampling.topP,
      max_tokens: sampling.maxNewTokens,
      seed: sampling.seed,
      stop: sampling.stop,
      stream: true,
      ...this.extraFields(sampling),
    };
    const choices = new Map<number, { text: string; ending?: string }>();
    for await (const json of this.client.request(isChat ? "chat/completions" : "completions", body, signal)) {
      const reply = replySchema.safeParse(json).data;
      if (!reply) throw new ServerError(`${root} sent a reply without choices. Is it OpenAI-compatible?`);
      if (!isChat && reply.system_fingerprint === "fp_ollama")
        throw new ServerError("Ollama applies the chat template a second time to a completion. Use chat.");
      for (const [position, { index, text, message, delta, finish_reason }] of reply.choices.entries()) {
        const slot = index ?? position;
        const choice = choices.get(slot) ?? { text: "" };
        choices.set(slot, choice);
        choice.text += text ?? message?.content ?? delta?.content ?? "";
        choice.ending ??= finish_reason || (message ? "stop" : undefined);
        if (slot < sampling.n) onText?.(slot, choice.text);
      }
    }
    const endings = [...choices.values()].map(({ ending }) => ending);
    const failure = endings.find((ending) => FAILED_REASONS.includes(ending ?? ""));
    if (failure)
      throw new ServerError(`${root} gave up on a response (${failure}).`, {
        mayPass: true,
        isOfPrompt: true,
      });
    if (endings.length === 0) throw new ServerError(`${root} sent no response.`, { mayPass: true });
    if (endings.includes(undefined))
      throw new ServerError(`The reply of ${root} ended in the middle of a response.`, { mayPass: true });
    // Choices open in any order. In their own order, a seed repeats.
    return [...choices]
      .sort(([a], [b]) => a - b)
      .slice(0, sampling.n)
      .map(([, { text, ending }]) => ({
        text,
        truncated: ending === "length",
        ...(ending === "content_filter" && { reason: "The server's content filter ended it." }),
      }));
  }
}

/** Sends nothing until it is asked to generate. */
export function createServerPolicy(options: ServerOptions): ResponseWriter {
  return new ServerPolicy(options);
}
