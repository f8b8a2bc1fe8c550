// Jinja chat templates, rendered as transformers' apply_chat_template renders them.
import { Template } from "@huggingface/jinja";
import { MeritError, messageOf } from "../core/errors.ts";
import type { Message } from "../core/example.ts";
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

/** The library's own clock cannot be overridden by a variable, only by an assignment in the template. */
const CLOCK = "merit_clock";
const USE_CLOCK = `{% set strftime_now = ${CLOCK} %}\n`;

const PROBE = "MeritProbeResponse";

/** Python's white space has the four separators and U+0085, but not the byte-order mark. */
function isPythonSpace(character: string): boolean {
  return /\p{White_Space}/u.test(character) || (character >= "\x1c" && character <= "\x1f");
}

function pythonStrip(text: string): string {
  let [start, end] = [0, text.length];
  while (start < end && isPythonSpace(text[start])) start++;
  while (end > start && isPythonSpace(text[end - 1])) end--;
  return text.slice(start, end);
}

function compile(source: string): Template {
  try {
    // Python's Jinja reads every kind of line end as "\n".
    return new Template(USE_CLOCK + source.replace(/\r\n?/g, "\n"));
  } catch (error) {
    // The parser reports running out of tokens by tripping over undefined.
    const cause = error instanceof TypeError ? "a block or an expression is never closed" : messageOf(error);
    throw new MeritError(`The chat template is not valid Jinja: ${cause}.`);
  }
}

/** A conversation that the template refuses, or in which it leaves out the response. */
export class TemplateError extends MeritError {}

/** Renders a prompt and its response as an assistant turn. */
export type RenderChat = (prompt: Message[], response: string) => string;

type TemplateInputs = Pick<Encoding, "templateVars" | "date" | "trim">;

function bindTemplate(
  source: string,
  { templateVars, date }: TemplateInputs,
  specialTokens: Record<string, string>,
): (messages: Message[], addGenerationPrompt: boolean) => string {
  const reserved = RESERVED_VARIABLES.find((name) => Object.hasOwn(templateVars, name));
  if (reserved) throw new MeritError(`The template variable "${reserved}" is reserved. Use another name.`);
  const template = compile(source);
  const dates = new Map<string, string>();
  const clock = (format: string): string =>
    dates.get(format) ?? dates.set(format, strftime(new Date(date), format)).get(format)!;
  const variables = { tools: null, documents: null, ...specialTokens, ...templateVars, [CLOCK]: clock };

  return (messages, addGenerationPrompt) => {
    try {
      return template.render({ ...variables, messages, add_generation_prompt: addGenerationPrompt });
    } catch (error) {
      throw new TemplateError(`The chat template failed: ${messageOf(error).replace(/\.$/, "")}.`);
    }
  };
}

/** Renders a prompt up to where the assistant's response would begin. */
export function compileGenerationPrompt(
  source: string,
  inputs: TemplateInputs,
  specialTokens: Record<string, string>,
): (prompt: Message[]) => string {
  const template = bindTemplate(source, inputs, specialTokens);
  return (prompt) => template(prompt, true);
}

/** Throws at once if the template does not parse, or cannot render the plainest conversation. */
export function compileChatTemplate(
  source: string,
  inputs: TemplateInputs,
  specialTokens: Record<string, string>,
): RenderChat {
  const template = bindTemplate(source, inputs, specialTokens);
  const render: RenderChat = (prompt, response) => {
    const text = template([...prompt, { role: "assistant", content: response }], false);
    return inputs.trim ? pythonStrip(text) : text;
  };

  const renderChecked: RenderChat = (prompt, response) => {
    const text = render(prompt, response);
    // A template may rework a response, as Qwen3's does with its thinking, so absence alone proves nothing.
    if (text.includes(response.trim()) || render(prompt, PROBE) !== render(prompt, `${PROBE}Again`))
      return text;
    throw new TemplateError(
      "The chat template leaves out the response, so every response would get the same score. It must print " +
        'the content of the last message, whose role is "assistant".',
    );
  };

  const question = { role: "user", content: "Hello" };
  try {
    renderChecked([question], PROBE);
  } catch (error) {
    // Some templates insist on a system message.
    try {
      renderChecked([{ role: "system", content: "Be brief." }, question], PROBE);
    } catch {
      throw error;
    }
  }
  return renderChecked;
}
