// Conversations in the forms that data sets keep them in.
import { type Message, messageText, REASONING_FIELDS } from "../core/example.ts";
import { parseLooseJson } from "./loose-json.ts";
import { plainName } from "./names.ts";
import type { Fields } from "./types.ts";
import { isBlank, isFields, isMissing, textOf } from "./values.ts";

/** Why a row gives no example. Thrown for each bad row, so it carries no stack. */
export class RowError {
  readonly cause: "text" | "label";
  readonly reason: string;

  constructor(cause: "text" | "label", reason: string) {
    this.cause = cause;
    this.reason = reason;
  }
}

/** For looking at a row that may be faulty. */
export function orUndefined<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof RowError) return undefined;
    throw error;
  }
}

const ROLES = new Map<string, string>([
  ["system", "system"],
  ["developer", "system"],
  ...["user", "human", "prompter"].map((name) => [name, "user"] as const),
  ...["assistant", "gpt", "chatgpt", "bot", "ai", "model", "bard", "bing"].map(
    (name) => [name, "assistant"] as const,
  ),
  ...["observation", "function", "function_response"].map((name) => [plainName(name), "tool"] as const),
]);

/** The name that chat templates know a speaker by. */
export function roleOf(speaker: string): string {
  return ROLES.get(plainName(speaker)) ?? speaker.trim().toLowerCase();
}

/** With 0 or false, these say that a turn is not to be learnt. */
export const NO_TARGET_FIELDS = ["weight", "train", "training", "loss"];
const SERIALISED_TURNS = /^\s*\[\s*\{\s*["'](role|content|from|value)["']\s*:/;
const TRANSCRIPT_TURN = /(?:^\s*|\n\n)(Human|Assistant): ?/;

function isTurn(value: unknown): boolean {
  return (
    isFields(value) &&
    (("role" in value && ["content", "text", "tool_calls", "function_call"].some((key) => key in value)) ||
      ("from" in value && "value" in value))
  );
}

function isExchange(value: unknown): value is [string, string] {
  return Array.isArray(value) && value.length === 2 && value.every((text) => typeof text === "string");
}

export function isTranscript(text: string): boolean {
  return /^\s*Human:/.test(text) && text.includes("\n\nAssistant:");
}

/** Quick enough to ask of every cell. */
export function holdsConversation(cell: unknown): boolean {
  if (typeof cell === "string") return SERIALISED_TURNS.test(cell) || isTranscript(cell);
  return Array.isArray(cell) ? isTurn(cell[0]) || isTurn(cell[1]) || isExchange(cell[0]) : isTurn(cell);
}

/** The value of an image's part is a string too, so only that of a text part is read. */
function textOfPart({ type, text, value, content }: Fields): unknown {
  const said = text ?? (/text$/.test(String(type)) ? (value ?? content) : undefined);
  return isFields(said) ? said.value : said;
}

function contentOf(content: unknown, column: string): string {
  if (isMissing(content)) throw new RowError("text", `a turn in "${column}" has no text`);
  const isPart = isFields(content) && content.type === "text" && typeof textOfPart(content) === "string";
  if (!Array.isArray(content) && !isPart) return textOf(content);
  const texts = [content].flat().map((part: unknown) => (isFields(part) ? textOfPart(part) : part));
  if (texts.every((text) => typeof text === "string")) return texts.join("");
  throw new RowError("text", `a turn in "${column}" holds something other than text`);
}

/** A list of objects, or a lone one, also saved as text. Anything else gives none. */
export function objectsIn(cell: unknown, column: string, what: string): Fields[] {
  const isSerialised = typeof cell === "string" && /^\s*(\[\s*)?\{/.test(cell);
  return [isSerialised ? deserialise(cell, column, what) : cell].flat().filter(isFields);
}

/** ShareGPT, and OpenAI's older format, give a call without its wrapper. */
function bareCalls(value: unknown, column: string): Fields[] {
  return objectsIn(value, column, "a tool call").map((call) => ({ type: "function", function: call }));
}

export function turnOf(turn: unknown, column: string): Message {
  const speaker = isFields(turn) ? (turn.role ?? turn.from) : undefined;
  if (!isFields(turn) || typeof speaker !== "string")
    throw new RowError("text", `a turn in "${column}" has no role`);
  const role = roleOf(speaker);
  const said = turn.content ?? turn.value ?? turn.text;
  const spoken = role === "function_call" ? bareCalls(said, column) : [];
  if (spoken.length > 0) return { role: "assistant", content: "", tool_calls: spoken };

  const calls = [
    ...objectsIn(turn.tool_calls, column, "a tool call"),
    ...bareCalls(turn.function_call, column),
  ];
  const fields = [...REASONING_FIELDS, ...(role === "tool" ? ["tool_call_id", "name"] : [])];
  const extras = fields.filter((field) => !isBlank(turn[field])).map((field) => [field, textOf(turn[field])]);
  return {
    role,
    content: contentOf(calls.length > 0 ? (said ?? "") : said, column),
    ...Object.fromEntries(extras),
    ...(calls.length > 0 && { tool_calls: calls }),
    ...(role === "assistant" &&
      NO_TARGET_FIELDS.some((field) => /^(0(\.0)?|false)$/i.test(String(turn[field]))) && { weight: 0 }),
  };
}

function transcriptTurns(text: string, column: string): Message[] {
  const pieces = text.split(TRANSCRIPT_TURN);
  const turns: Message[] = [];
  for (let index = 1; index < pieces.length; index += 2) {
    turns.push(turnOf({ role: pieces[index], content: pieces[index + 1] }, column));
  }
  return turns;
}

function deserialise(text: string, column: string, what = "a list of messages"): unknown {
  try {
    return parseLooseJson(text);
  } catch {
    throw new RowError("text", `"${column}" starts like ${what} but is not valid JSON`);
  }
}

/** Reads `{role, content}` and ShareGPT lists (also saved as text), [question, answer] lists and hh-rlhf transcripts. */
export function conversationOf(cell: unknown, column: string): Message[] | undefined {
  if (!holdsConversation(cell)) return undefined;
  if (typeof cell === "string" && isTranscript(cell)) return transcriptTurns(cell, column);
  const turns: unknown[] = [typeof cell === "string" ? deserialise(cell, column) : cell].flat();
  return turns.flatMap((turn) =>
    isExchange(turn)
      ? [
          { role: "user", content: turn[0] },
          { role: "assistant", content: turn[1] },
        ]
      : turnOf(turn, column),
  );
}

export function startsWithTurns(turns: readonly Message[], opening: readonly Message[]): boolean {
  return opening.every(
    (turn, index) => turns[index]?.role === turn.role && messageText(turns[index]) === messageText(turn),
  );
}
