import type { Message, Reply } from "./example.ts";
import type { JobOptions } from "./job.ts";

export interface Exchange<Response extends Reply = string> {
  prompt: Message[];
  response: Response;
}

export type Scored = { score: number; tokens?: number } | { score?: undefined; reason: string };

/** Anything that scores responses: a trained adapter, an ONNX classifier, a rule. */
export interface Reward {
  name: string;
  /** One result for each exchange, in order. Ask for many at once: they share their prompts' work. */
  score(exchanges: readonly Exchange<Reply>[], job?: JobOptions): Promise<Scored[]>;
}
