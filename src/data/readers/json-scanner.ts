// Cuts JSON text into the items of its outermost lists as it streams by. Each item is parsed alone, so
// that it has a line, a bad one spoils no other, and the file is never one string.
import { DataError, messageOf } from "../../core/errors.ts";
import { LIMITS, rowTooLong, tooDeep, tooLarge } from "../limits.ts";
import { parseLooseJson } from "../loose-json.ts";
import { checkRoom, type Reading } from "./reading.ts";

export interface Item {
  line: number;
  value?: unknown;
  error?: { reason: string; text: string };
}

/** A top-level value in which each outermost list is replaced by `[its index in lists]`. */
export interface TopLevelItem extends Item {
  lists: Item[][];
  /** Kept for the first few, which may wrap rows. The lists' items are left out, but not their line ends. */
  text?: string;
}

export function parseItem(text: string, line: number): Item {
  try {
    return { line, value: parseLooseJson(text) };
  } catch (error) {
    return {
      line,
      error: { reason: `not valid JSON: ${messageOf(error).replace(/[\p{Cc}\s]+/gu, " ")}`, text },
    };
  }
}

const STRING_STOP = /["\\\n]/g;
const STRUCTURE = /["\n{}[\],/]/g;

export class JsonScanner {
  readonly #reading: Reading;
  readonly #topLevelItems: TopLevelItem[] = [];
  #scanned = { text: "", line: 1, lists: [] as Item[][] };
  /** The open outermost list, and the depth just inside it. */
  #list?: { items: Item[]; depth: number; line: number };
  /** Text read since the last cut, and the line of its first visible character. */
  #pending = "";
  #pendingLine = 1;
  #line = 1;
  #depth = 0;
  #state: "structure" | "string" | "escape" | "slash" | "comment" = "structure";

  constructor(reading: Reading) {
    this.#reading = reading;
  }

  push(text: string): void {
    let cut = 0;
    const take = (end: number): string => {
      const taken = this.#pending + text.slice(cut, end);
      this.#pending = "";
      cut = end;
      return taken;
    };
    for (let at = this.#nextMark(text, 0); at >= 0; at = this.#nextMark(text, at + 1)) {
      const mark = text[at];
      if (mark === "\n") this.#line++;
      else if (mark === "{" || mark === "[") {
        if (++this.#depth > LIMITS.depth * 2) throw tooDeep(this.#place(this.#line));
        if (this.#list) continue;
        if (this.#depth === 1) this.#openItem(take(at));
        if (mark === "[") this.#openList(take(at + 1));
      } else if (this.#list?.depth === this.#depth) {
        this.#addItem(take(at));
        cut = at + 1;
        if (mark !== ",") this.#close();
      } else if (mark !== "," && this.#depth > 0) {
        if (!this.#list) this.#scanned.text += take(at + 1);
        this.#close();
        if (this.#list?.depth === this.#depth) this.#addItem(take(at + 1));
      }
    }
    this.#pending += text.slice(cut);
    if (this.#list && this.#pending.length > LIMITS.rowCharacters)
      throw rowTooLong(this.#place(this.#pendingLine));
    if (this.#scanned.text.length + this.#pending.length > LIMITS.documentBytes) {
      throw tooLarge(this.#reading.name, LIMITS.documentBytes);
    }
  }

  finish(): TopLevelItem[] {
    if (this.#depth > 0) {
      const line = this.#list ? this.#startLine(this.#pending) : this.#scanned.line;
      throw new DataError(
        `${this.#place(line)}: the JSON that starts here never ends. The file is cut off, or a quote or bracket is missing.`,
      );
    }
    this.#openItem(this.#pending);
    return this.#topLevelItems;
  }

  /** The next bracket, comma or line end outside strings and comments. A line end closes either, to contain a stray quote. */
  #nextMark(text: string, from: number): number {
    for (let at = from; at < text.length; at++) {
      if (this.#state === "escape" && text[at] !== "\n") this.#state = "string";
      else if (this.#state === "slash" && text[at] === "/") this.#state = "comment";
      else if (this.#state === "comment") {
        const end = text.indexOf("\n", at);
        if (end >= 0) this.#state = "structure";
        return end;
      } else {
        const inString = this.#state === "string";
        const pattern = inString ? STRING_STOP : STRUCTURE;
        pattern.lastIndex = at;
        if (!inString) this.#state = "structure";
        if (!pattern.test(text)) break;
        at = pattern.lastIndex - 1;
        if (text[at] === '"') this.#state = inString ? "structure" : "string";
        else if (text[at] === "\\") this.#state = "escape";
        else if (text[at] === "/") this.#state = "slash";
        else {
          this.#state = "structure";
          return at;
        }
      }
    }
    return -1;
  }

  #openItem(before: string): void {
    const stray = before.replace(/\/\/.*|```\w*|,/g, "").trim();
    if (stray !== "") {
      const error = { reason: "text outside any JSON object", text: stray };
      this.#topLevelItems.push({ line: this.#startLine(before), error, lists: [] });
    }
    this.#scanned = { text: "", line: this.#line, lists: [] };
  }

  #openList(opening: string): void {
    this.#scanned.text += `${opening}${this.#scanned.lists.length}]`;
    this.#list = { items: [], depth: this.#depth, line: this.#line };
    this.#scanned.lists.push(this.#list.items);
    this.#pendingLine = this.#line;
  }

  #addItem(text: string): void {
    const start = skipBlank(text);
    if (start < text.length) this.#list?.items.push(parseItem(text.slice(start), this.#startLine(text)));
    checkRoom(this.#reading, { rows: this.#list?.items.length });
    this.#pendingLine = this.#line;
  }

  #close(): void {
    if (this.#list?.depth === this.#depth) {
      this.#scanned.text += "\n".repeat(this.#line - this.#list.line);
      this.#list = undefined;
    }
    if (--this.#depth > 0) return;
    const { text, line, lists } = this.#scanned;
    this.#topLevelItems.push({
      ...parseItem(text, line),
      lists,
      ...(this.#topLevelItems.length < 4 && { text }),
    });
    checkRoom(this.#reading, { rows: this.#topLevelItems.length });
    this.#pendingLine = this.#line;
  }

  #startLine(text: string): number {
    return this.#pendingLine + text.slice(0, skipBlank(text)).split("\n").length - 1;
  }

  #place(line: number): string {
    return `${this.#reading.name}, line ${line}`;
  }
}

/** Where the text starts, after spaces and comments. */
function skipBlank(text: string): number {
  return /^(?:\s+|\/\/.*)*/.exec(text)?.[0].length ?? 0;
}
