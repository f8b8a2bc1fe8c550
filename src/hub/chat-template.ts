// Jinja chat templates, rendered as transformers' apply_chat_template renders them.
import { MeritError, messageOf } from "../core/errors.ts";
import { type Message, type Reply, splitTools, turnsOf } from "../core/example.ts";
import { lineOfRenderError, lineOfSyntaxError } from "./jinja/error-line.ts";
import { compileJinja } from "./jinja/interpreter.ts";
import { strip } from "./jinja/strings.ts";
import { omissionFinder, type Omission } from "./omissions.ts";
import { strftime } from "./strftime.ts";
import type { Encoding } from "./types.ts";

/** Names that Jinja, Merit or apply_chat_template's own arguments already use. */
const RESERVED_VARIABLES = [
  ...["messages", "add_generation_prompt", "strftime_now", "raise_exception", "range", "namespace"],
  ...["true", "false", "none", "True", "False", "None"],
  ...[
    "conversation",
    "chat_template",
    "tokenize",
    "continue_final_message",
    "padding",
    "truncation",
    "max_length",
  ],
];

const atLine = (line?: number): string => (line ? ` (line ${line})` : "");

function compile(source: string, isLegacy: boolean): ReturnType<typeof compileJinja> {
  try {
    return compileJinja(source, isLegacy);
  } catch (error) {
    // The parser reports running out of tokens by tripping over undefined.
    const cause = error instanceof TypeError ? "a block or an expression is never closed" : messageOf(error);
    throw new MeritError(
      `The chat template is not valid Jinja: ${cause}${atLine(lineOfSyntaxError(source))}.`,
    );
  }
}

/** A conversation that the template refuses, or in which it leaves out a turn. */
export class TemplateError extends MeritError {
  override name = "TemplateError";
}

type TemplateInputs = Pick<Encoding, "templateVars" | "date" | "trim" | "legacyRendering">;

/** Without a response, a chat ends where the assistant's would begin. */
export interface RenderChat {
  (prompt: Message[], response?: Reply): string;
  /** Throws if the template leaves out a turn. Gives the lesser parts that it leaves out. */
  check(prompt: Message[], response?: Reply): Omission["field"][];
}

function refusalOf(role: string, field: Omission["field"], isResponse: boolean): TemplateError {
  if (field === "content" && isResponse && role === "assistant") {
    return new TemplateError(
      "The chat template leaves out the response, so every response would get the same score. It must print " +
        'the content of the last message, whose role is "assistant".',
    );
  }
  const part = field === "content" ? `a turn whose role is ${JSON.stringify(role)}` : "a tool call";
  return new TemplateError(`The chat template leaves out ${part}. Use a template that prints it.`);
}

/** Throws at once if the template does not parse, or cannot render the plainest conversation. */
export function compileChatTemplate(
  source: string,
  { templateVars, date, trim, legacyRendering }: TemplateInputs,
  specialTokens: Record<string, string>,
): RenderChat {
  const reserved = RESERVED_VARIABLES.find((name) => Object.hasOwn(templateVars, name));
  if (reserved) throw new MeritError(`The template variable "${reserved}" is reserved. Use another name.`);
  const template = compile(source, legacyRendering);
  const dates = new Map<string, string>();
  const clock = (format: string): string =>
    dates.get(format) ?? dates.set(format, strftime(new Date(date), format)).get(format)!;
  const variables = { tools: null, documents: null, ...specialTokens, ...templateVars, strftime_now: clock };

  // Many rows may fail alike.
  const errorLines = new Map<string, number | undefined>();

  function renderTurns(turns: Message[], isOpen: boolean): string {
    const given = { ...variables, ...splitTools(turns), add_generation_prompt: isOpen };
    try {
      return template(given);
    } catch (error) {
      const cause = messageOf(error).replace(/\.$/, "");
      if (!errorLines.has(cause)) errorLines.set(cause, lineOfRenderError(source, given));
      throw new TemplateError(`The chat template failed: ${cause}${atLine(errorLines.get(cause))}.`);
    }
  }

  function render(prompt: Message[], response?: Reply): string {
    if (response === undefined) return renderTurns(prompt, true);
    const text = renderTurns([...prompt, ...turnsOf(response)], false);
    return trim ? strip(text) : text;
  }

  const [omittedFromOpen, omittedFromWhole] = [true, false].map((isOpen) =>
    omissionFinder((turns) => renderTurns(turns, isOpen)),
  );

  function check(prompt: Message[], response?: Reply): Omission["field"][] {
    const turns = [...prompt, ...turnsOf(response ?? [])];
    const omissions = (response === undefined ? omittedFromOpen : omittedFromWhole)(turns);
    for (const { at, field } of omissions.toReversed()) {
      const isResponse = at >= prompt.length;
      // Some templates print a call in place of its text. Version 1 took any prompt, and must go on doing so.
      const isTurn = field === "content" && !turns[at].tool_calls && (isResponse || !legacyRendering);
      if (isTurn || field === "tool_calls") throw refusalOf(turns[at].role, field, isResponse);
    }
    return omissions.map(({ field }) => field);
  }

  const tryOut = (...roles: string[]): void => {
    const prompt = roles.map((role) => ({ role, content: "Hello" }));
    if (render(prompt, "Yes") === render(prompt, "No")) throw refusalOf("assistant", "content", true);
  };
  try {
    tryOut("user");
  } catch (error) {
    // Some templates insist on a system message.
    try {
      tryOut("system", "user");
    } catch {
      throw error;
    }
  }
  return Object.assign(render, { check });
}
