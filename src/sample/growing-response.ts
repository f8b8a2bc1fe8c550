// A response that grows a token at a time, until a stop token, a stop text or the length limit.
import type { Tokenizer } from "../hub/tokenizer.ts";
import type { Completion, Sampling } from "./policy.ts";

export interface ResponseRules extends Pick<Sampling, "stop" | "maxNewTokens"> {
  tokenizer: Pick<Tokenizer, "decode">;
  stopTokens: ReadonlySet<number>;
  /** The prompt's last token. Some tokenizers drop the space that opens a text, so it is decoded too. */
  context: number;
}

const RECENT_TOKENS = 16;
const HALF_CHARACTER = /\ufffd+$/;

export class GrowingResponse {
  readonly completion: Completion & { tokens: number } = { text: "", truncated: true, tokens: 0 };
  private readonly rules: ResponseRules;
  /** Only the last few tokens are decoded again, after the `earlier` text; the first is context. */
  private recent = { earlier: "", tokens: [0], contextLength: 0 };

  constructor(rules: ResponseRules) {
    this.rules = { ...rules, stop: rules.stop.filter((ending) => ending !== "") };
    this.continueFrom("", rules.context);
  }

  get isOpen(): boolean {
    return this.completion.truncated && this.completion.tokens < this.rules.maxNewTokens;
  }

  /** What is safe to show: not half a character, nor what may turn out to be a stop text. */
  get settledText(): string {
    if (!this.isOpen) return this.completion.text;
    const { stop } = this.rules;
    const text = this.completion.text.replace(HALF_CHARACTER, "");
    const longest = Math.max(0, ...stop.map(({ length }) => length));
    for (let start = Math.max(0, text.length - longest); start < text.length; start++) {
      if (stop.some((ending) => ending.startsWith(text.slice(start)))) return text.slice(0, start);
    }
    return text;
  }

  add(token: number): void {
    const { completion, rules } = this;
    completion.tokens++;
    if (rules.stopTokens.has(token)) {
      completion.truncated = false;
      return;
    }
    const { earlier, tokens, contextLength } = this.recent;
    tokens.push(token);
    const text = earlier + rules.tokenizer.decode(tokens).slice(contextLength);
    if (tokens.length > RECENT_TOKENS && !rules.tokenizer.decode([token]).includes("\ufffd"))
      this.continueFrom(text, token);
    const end = Math.min(...rules.stop.map((ending) => text.indexOf(ending)).filter((at) => at >= 0));
    completion.text = text.slice(0, end);
    completion.truncated = end === Infinity;
  }

  private continueFrom(earlier: string, context: number): void {
    this.recent = {
      earlier,
      tokens: [context],
      contextLength: this.rules.tokenizer.decode([context]).length,
    };
  }
}
