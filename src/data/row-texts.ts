// A row's prompt and responses, wherever the prompt is kept: in its own columns, inside the responses, or both.
import {
  type Message,
  messageText,
  type Reply,
  replyOf,
  replyText,
  turnsOf,
  withTools,
} from "../core/example.ts";
import {
  conversationOf,
  holdsConversation,
  isTranscript,
  objectsIn,
  orUndefined,
  RowError,
  startsWithTurns,
} from "./messages.ts";
import type { Mapping } from "./types.ts";
import { isBlank, isFields, isMissing, listNames, textOf } from "./values.ts";

/** As in TRL, the column of this name holds the tools on offer. */
export const TOOLS_COLUMN = "tools";

export type CellReader = (path: string) => unknown;

export interface Texts {
  prompt: Message[];
  responses: Reply[];
}

export interface TextOptions {
  /** Whether few of a column's cells look like conversations. One that does may then be a text about one. */
  isMostlyText?: (path: string) => boolean;
  /** The response will be learnt, so a turn of weight 0 cannot be it. */
  needsTarget?: boolean;
}

interface Side {
  /** The turns before the response, where the cell is a conversation. */
  lead: Message[];
  response: Reply;
}

interface SideContext extends TextOptions {
  mapping: Mapping;
  /** The turns in the prompt's own columns. */
  stated: Message[];
}

/** A transcript that ends in "Assistant:" leaves an empty turn for the response. */
function isOpenTurn(turn: Message | undefined): boolean {
  return turn?.role === "assistant" && messageText(turn) === "";
}

/** A number or an object reads as JSON writes it. A list is more likely broken messages or several texts. */
function plainText(value: unknown, path: string): string {
  if (!Array.isArray(value)) return textOf(value);
  const hint = path.includes("[") ? "" : `; map "${path}[]" for each item, or "${path}[0]" for the first`;
  throw new RowError("text", `"${path}" is a list, but not of {role, content} messages${hint}`);
}

function promptTurns(cell: CellReader, paths: readonly string[], { isMostlyText }: TextOptions): Message[] {
  const turns: Message[] = [];
  let text: Message | undefined;
  for (const path of paths) {
    const value = cell(path);
    if (isBlank(value) || value === "[]" || (Array.isArray(value) && value.length === 0)) continue;
    const isQuoted =
      typeof value === "string" &&
      isTranscript(value) &&
      !/Assistant:\s*$/.test(value) &&
      isMostlyText?.(path);
    const conversation = isQuoted ? undefined : conversationOf(value, path);
    if (conversation) {
      for (const turn of conversation) turns.push(turn);
      text = undefined;
    } else if (text) text.content += `\n\n${plainText(value, path)}`;
    else turns.push((text = { role: "user", content: plainText(value, path) }));
  }
  return turns;
}

function lastTurnAsResponse(
  turns: Message[],
  columns: readonly string[],
  { needsTarget }: TextOptions,
): Side {
  if (turns.at(-1)?.role !== "assistant")
    throw new RowError("text", `no response: ${listNames(columns)} does not end with an assistant turn`);
  const last = turns.findLastIndex(
    ({ role, weight }) => role === "assistant" && !(needsTarget && weight === 0),
  );
  if (last < 0)
    throw new RowError("text", `no response: each assistant turn of ${listNames(columns)} has weight 0`);
  return { lead: turns.slice(0, last), response: replyOf([turns[last]]) };
}

/** A response that is itself a dialogue, and not the conversation in which the row's prompt was asked. */
function isWrittenDialogue(
  cell: CellReader,
  path: string,
  { mapping, stated, isMostlyText }: SideContext,
): boolean {
  const value = cell(path);
  const asked = stated.findLast(({ role }) => role === "user")?.content.trim();
  if (typeof value !== "string" || !asked || !holdsConversation(value)) return false;
  const turnsIn = (column: string): Message[] =>
    orUndefined(() => conversationOf(cell(column), column)) ?? [];
  const turns = turnsIn(path);
  if (turns.some(({ role, content }) => role === "user" && content.trim() === asked)) return false;
  const others = responseColumns(mapping).filter((other) => other !== path);
  if (turns.length > 1 && others.some((other) => startsWithTurns(turnsIn(other), turns.slice(0, -1))))
    return false;
  return isMostlyText?.(path) || (isTranscript(value) && !stated.some(({ role }) => role === "assistant"));
}

function sideOf(cell: CellReader, path: string, context: SideContext): Side {
  const value = cell(path);
  if (isMissing(value) || (Array.isArray(value) && value.length === 0))
    throw new RowError("text", `no response in "${path}"`);
  const turns = isWrittenDialogue(cell, path, context) ? undefined : conversationOf(value, path);
  return turns ? lastTurnAsResponse(turns, [path], context) : { lead: [], response: plainText(value, path) };
}

/** A bare response beside a conversation answers the same turns. */
function withLeadShared(sides: Side[]): Side[] {
  const lead = sides.find((side) => side.lead.at(-1)?.role === "user")?.lead;
  return sides.map((side) => (lead && side.lead.length === 0 ? { ...side, lead } : side));
}

/** A lead that opens a conversation already holds the prompt; otherwise it continues it. */
function joinLead(prompt: Message[], lead: Message[]): Message[] {
  if (lead.length === 0) return prompt;
  if (startsWithTurns(lead, prompt) || lead[0].role === "system") return lead;
  const system = prompt.filter(({ role }) => role === "system");
  const repeats = prompt.at(-1)?.role !== "assistant" || startsWithTurns([...system, ...lead], prompt);
  return [...(repeats && lead[0].role === "user" ? system : prompt), ...lead];
}

/** Where two texts part, moved back to the end of a word as TRL does. */
export function sharedOpening(first: string, second: string): number {
  let end = 0;
  while (end < first.length && first[end] === second[end]) end++;
  const endsWord = (text: string): boolean => end === text.length || /[\s。？！]/.test(text[end]);
  if (endsWord(first) && endsWord(second)) return first.slice(0, end).trimEnd().length;
  while (end > 0 && !/[\s。？！]/.test(first[end - 1])) end--;
  return first.slice(0, end).trimEnd().length;
}

function withSystem(cell: CellReader, mapping: Mapping, prompt: Message[]): Message[] {
  if (prompt.every(({ role }) => role === "system") && mapping.prompt.length > 0) {
    throw new RowError("text", `no prompt in ${listNames(mapping.prompt)}`);
  }
  const turns = prompt.length > 0 ? prompt : [{ role: "user", content: "" }];
  const system = mapping.system === undefined ? undefined : cell(mapping.system);
  const opening =
    isBlank(system) || turns[0].role === "system" ? [] : [{ role: "system", content: textOf(system) }];
  return withTools([...opening, ...turns], objectsIn(cell(TOOLS_COLUMN), TOOLS_COLUMN, "a list of tools"));
}

/** A response may take several turns to use a tool. It then begins where the user last spoke. */
function withToolUse({ lead, response }: Side): Side {
  const start = lead.findLastIndex(({ role }) => role !== "assistant" && role !== "tool") + 1;
  const usesTool = lead.slice(start).some(({ role, tool_calls: calls }) => role === "tool" || calls);
  return usesTool
    ? { lead: lead.slice(0, start), response: [...lead.slice(start), ...turnsOf(response)] }
    : { lead, response };
}

function shareLead([{ lead }, ...others]: Side[]): boolean {
  return others.every((side) => side.lead.length === lead.length && startsWithTurns(side.lead, lead));
}

function responseColumns({ kind, response, chosen, rejected }: Mapping): string[] {
  return (kind === "pair" ? [chosen, rejected] : [response]).filter((path) => path !== undefined);
}

function textList(value: unknown): unknown[] | undefined {
  if (Array.isArray(value))
    return value.every((item) => !isFields(item) && !Array.isArray(item)) ? value : undefined;
  if (typeof value !== "string" || !/^\[("|null)/.test(value)) return undefined;
  try {
    return textList(JSON.parse(value));
  } catch {
    return undefined;
  }
}

/** Chatbot Arena lists the user's turns, and each side's replies to them, apart. Gives each side as a conversation. */
function withTurnsJoined(cell: CellReader, mapping: Mapping): CellReader {
  const asked = mapping.kind === "pair" && mapping.prompt.length === 1 && textList(cell(mapping.prompt[0]));
  if (!asked || asked.length === 0) return cell;
  const joined = new Map<string, unknown>([[mapping.prompt[0], undefined]]);
  for (const path of responseColumns(mapping)) {
    const replies = textList(cell(path));
    if (replies?.length !== asked.length) return cell;
    const turns = asked.flatMap((content, index) => [
      { role: "user", content },
      { role: "assistant", content: replies[index] },
    ]);
    joined.set(path, turns);
  }
  return (path) => (joined.has(path) ? joined.get(path) : cell(path));
}

export function textsOf(stored: CellReader, mapping: Mapping, options: TextOptions = {}): Texts {
  const cell = withTurnsJoined(stored, mapping);
  const stated = promptTurns(cell, mapping.prompt, options);
  const columns = responseColumns(mapping);
  if (mapping.kind === "prompt") {
    const asked = stated.slice(0, stated.findLastIndex(({ role }) => role !== "assistant") + 1);
    return { prompt: withSystem(cell, mapping, asked), responses: [] };
  }
  if (columns.length === 0) {
    const { lead, response } = lastTurnAsResponse(stated, mapping.prompt, options);
    return { prompt: withSystem(cell, mapping, lead), responses: [response] };
  }
  const lastTurns = withLeadShared(
    columns.map((path) => sideOf(cell, path, { ...options, mapping, stated })),
  );
  const sides = shareLead(lastTurns) ? lastTurns : lastTurns.map(withToolUse);
  if (!shareLead(sides)) throw new RowError("text", `${listNames(columns)} differ before their last turn`);
  const open = isOpenTurn(stated.at(-1));
  let responses = sides.map(({ response }) =>
    open && typeof response === "string" ? response.replace(/^ /, "") : response,
  );
  // A whole conversation that serves as the prompt may end with the response.
  const last = stated.at(-1);
  const isAnswered = last?.role === "assistant" && stated.length > 1 && responses.includes(last.content);
  let prompt = joinLead(open || isAnswered ? stated.slice(0, -1) : stated, sides[0].lead);
  if (prompt.length === 0 && mapping.prompt.length === 0 && responses.length === 2) {
    const [first, second] = responses;
    const end = typeof first === "string" && typeof second === "string" ? sharedOpening(first, second) : 0;
    prompt = [{ role: "user", content: replyText(first).slice(0, end) }];
    responses = responses.map((each) => (typeof each === "string" ? each.slice(end).trimStart() : each));
  }
  return { prompt: withSystem(cell, mapping, prompt), responses };
}
