// Bytes to text, and text to lines. Only CR and LF end a line; U+2028 is text.
import { analyse, type Match } from "chardet";
import { DataError } from "../../core/errors.ts";
import { LIMITS, rowTooLong } from "../limits.ts";
import type { ByteSource } from "./bytes.ts";

const SAMPLE_BYTES = 2 ** 16;

export class Undecodable extends Error {}

/** The standard's name for an encoding: "latin1" and "cp1252" are "Windows-1252". */
export function encodingName(label: string): string {
  try {
    return new TextDecoder(label).encoding.toUpperCase().replace("WINDOWS", "Windows");
  } catch {
    throw new DataError(
      `Merit cannot read the encoding "${label}". It reads those that browsers do, such as utf-8, utf-16le, windows-1252 and shift_jis.`,
    );
  }
}

/**
 * Added to chardet's confidence, which is out of 100. It lists UTF-8 only where the bytes bear it out, yet may
 * rank Latin-1 higher; and it takes a short Western file with "ñ" or "ø" for Central European, by a few points.
 */
const PRIORS: Record<string, number> = { "UTF-8": 100, "windows-1252": 20, "ISO-8859-1": 20 };

function detectEncoding(bytes: Uint8Array): string {
  const odds = ({ name, confidence }: Match): number => confidence + (PRIORS[name] ?? 0);
  return encodingName(analyse(bytes).sort((a, b) => odds(b) - odds(a))[0].name);
}

/** A file's text, with "\n" for every line end. It can be read more than once. */
export class TextSource {
  /** Unknown while the text is all ASCII. */
  encoding?: string;
  /** Where the encoding was detected: a word that shows whether that was right. */
  sample?: string;
  /** Bytes that do not decode then become U+FFFD, and throw no `Undecodable`. */
  lenient = false;
  readonly #bytes: ByteSource;

  constructor(bytes: ByteSource) {
    this.#bytes = bytes;
    this.encoding = bytes.reading.encoding && encodingName(bytes.reading.encoding);
  }

  async *chunks(): AsyncGenerator<string> {
    let afterReturn = false;
    for await (const text of this.#decoded()) {
      if (text === "") continue;
      const rest = afterReturn && text[0] === "\n" ? text.slice(1) : text;
      afterReturn = text.endsWith("\r");
      yield rest.includes("\r") ? rest.replace(/\r\n?/g, "\n") : rest;
    }
  }

  async *#decoded(): AsyncGenerator<string> {
    let decoder: TextDecoder | undefined;
    const decode = (bytes?: Uint8Array): string => {
      decoder ??= new TextDecoder(this.encoding, { fatal: !this.lenient });
      try {
        // Without `stream`, Node 20 decodes Windows-1252 as Latin-1.
        return decoder.decode(bytes, { stream: bytes !== undefined });
      } catch {
        throw new Undecodable();
      }
    };
    for await (const bytes of this.#bytes.chunks()) {
      const ascii = this.encoding ? "" : new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
      const telling = ascii.search(/[^\p{ASCII}]/u);
      if (telling >= 0) {
        const start = Math.max(0, telling - SAMPLE_BYTES / 8);
        const sample = bytes.subarray(start, start + SAMPLE_BYTES);
        this.encoding = detectEncoding(sample);
        this.sample = /\w{0,12}\P{ASCII}[\w\P{ASCII}]{0,12}/u.exec(
          new TextDecoder(this.encoding).decode(sample, { stream: true }),
        )?.[0];
      }
      yield this.encoding ? decode(bytes) : ascii;
    }
    yield decode();
  }
}

/** Whole lines, a batch a chunk. */
export async function* lineBatches(chunks: AsyncIterable<string>, name: string): AsyncGenerator<string[]> {
  let partial = "";
  let line = 1;
  for await (const text of chunks) {
    const lines = text.split("\n");
    lines[0] = partial + lines[0];
    if (lines[0].length > LIMITS.rowCharacters) throw rowTooLong(`${name}, line ${line}`);
    partial = lines.pop() ?? "";
    line += lines.length;
    yield lines;
  }
  if (partial !== "") yield [partial];
}
