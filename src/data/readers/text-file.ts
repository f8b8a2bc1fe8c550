// Picks the reader of a text file.
import { DataError } from "../../core/errors.ts";
import { ByteSource, checkGzipSize, startsWith } from "./bytes.ts";
import { readDelimited } from "./delimited.ts";
import { jsonContainer, readJson, readJsonLines } from "./json.ts";
import { unreadableRow, type FileRow, type ReadFile, type Reading } from "./reading.ts";
import { TextSource, Undecodable } from "./text.ts";

const READERS = { json: readJson, jsonl: readJsonLines, delimited: readDelimited };
const HEAD_CHARACTERS = 2 ** 16;
const CONTROL = /[^\P{Cc}\s]/gu;

/** Files that turn up in place of data, by how they start. */
const IMPOSTORS: [RegExp, string][] = [
  [
    /^version https:\/\/git-lfs/,
    "a Git LFS pointer, not the data. Run `git lfs pull`, or download the file itself",
  ],
  [/^\s*<(!doctype|html|\?xml)/i, "a web page or XML. Use the link to the raw file"],
  [/^%PDF-/, "a PDF. Export the data as CSV or JSON"],
  [/^(PAR1|PK..)\0|^PAR1.\p{Cc}|^PK\p{Cc}{2}/su, "a binary file inside gzip. Unpack it first"],
  [/^.{257}ustar/s, "a tar archive. Unpack it first"],
];

async function firstChunk(source: ByteSource): Promise<Uint8Array> {
  for await (const bytes of source.chunks()) return bytes;
  return new Uint8Array();
}

async function readText(text: TextSource, reading: Reading): Promise<ReadFile> {
  let head = "";
  for await (const chunk of text.chunks()) {
    if ((head += chunk).length >= HEAD_CHARACTERS) break;
  }
  if (head.includes("\0") && head.match(CONTROL)!.length > head.length / 20) {
    throw new DataError(
      `${reading.name} does not read as text. If it is text, name its encoding, such as utf-16le (--encoding in a terminal).`,
    );
  }
  return READERS[jsonContainer(head, reading.name) ?? "delimited"](text.chunks(), reading);
}

function setAsideIfDamaged(row: FileRow, encoding: string): FileRow {
  const text = JSON.stringify(row.fields);
  return text.includes("\ufffd")
    ? { ...row, ...unreadableRow(row.line, `holds bytes that are not ${encoding}`, text) }
    : row;
}

export async function readTextFile(reading: Reading, signature: Uint8Array): Promise<ReadFile> {
  const source = new ByteSource(reading, startsWith(signature, 0x1f, 0x8b));
  if (source.gzip) await checkGzipSize(reading);
  const opening = String.fromCharCode(...(await firstChunk(source)).subarray(0, 300));
  const impostor = IMPOSTORS.find(([pattern]) => pattern.test(opening));
  if (impostor) throw new DataError(`${reading.name} is ${impostor[1]}.`);

  const text = new TextSource(source);
  const file = await readText(text, reading).catch((error: unknown) => {
    if (!(error instanceof Undecodable)) throw error;
    text.lenient = true;
    return readText(text, reading);
  });
  reading.room.bytes -= source.size;
  const { encoding = "UTF-8", lenient, sample } = text;
  const named = sample && !encoding.startsWith("UTF") ? `taken for ${encoding}, as in "${sample}"` : encoding;
  return {
    ...file,
    ...((reading.encoding || encoding !== "UTF-8") && { encoding }),
    rows: lenient
      ? await reading.pacer.map("Checking text", file.rows, (row) => setAsideIfDamaged(row, encoding))
      : file.rows,
    notes: [...(source.gzip ? ["gzip"] : []), ...(encoding === "UTF-8" ? [] : [named]), ...file.notes],
  };
}
