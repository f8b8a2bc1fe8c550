import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Pacer } from "../../src/core/pacer.ts";
import { readDelimited } from "../../src/data/readers/delimited.ts";
import { readJson, readJsonLines } from "../../src/data/readers/json.ts";
import { fixturePath, jsonLines, SEEDED, tableOf } from "./helpers.ts";

const awkward = fc.constantFrom(...'"",;\t\n\\/{}[]:\' a1é价\u2028', "🙂", "//", "NaN");
const text = fc.string({ unit: awkward, maxLength: 12 });
const textRow = fc.record({ prompt: text.map((rest) => `p${rest}`), response: text, note: text });
const jsonRow = fc.record({ prompt: text, response: text, extra: fc.jsonValue({ maxDepth: 3 }) });
const some = (row) => fc.array(row, { minLength: 1, maxLength: 6 });
const fieldsOf = ({ rows }) => rows.map(({ fields, error }) => error ?? fields);
const plain = (rows) => JSON.parse(JSON.stringify(rows));

const SAVED = [
  (content) => content,
  (content) => `\ufeff${content.replaceAll("\n", "\r\n")}`,
  (content) => Buffer.from(`\ufeff${content}`, "utf16le"),
  (content) => gzipSync(content),
];

/** RFC 4180, with any separator. */
function delimited(rows, separator, quoteAll) {
  const cell = (value) =>
    quoteAll || /["\n]/.test(value) || value.includes(separator) ? `"${value.replaceAll('"', '""')}"` : value;
  return [Object.keys(rows[0]), ...rows.map(Object.values)]
    .map((cells) => `${cells.map(cell).join(separator)}\n`)
    .join("");
}

test("any table survives CSV and TSV", async () => {
  const property = fc.asyncProperty(
    some(textRow),
    fc.constantFrom(",", ";", "\t"),
    fc.boolean(),
    fc.constantFrom(...SAVED),
    async (rows, separator, quoteAll, save) => {
      const content = delimited(rows, separator, quoteAll);
      // A cell that holds what looks like a whole TSV row cannot be told from two rows with bare quotes.
      const lines = content.split("\n").filter((line) => line.trim() !== "");
      fc.pre(lines.length === rows.length + 1 || lines.some((line) => line.split("\t").length !== 3));
      expect(fieldsOf(await tableOf(save(content)))).toEqual(plain(rows));
    },
  );
  await fc.assert(property, SEEDED);
});

test("any rows survive JSON in each layout", async () => {
  const layouts = [
    jsonLines,
    (rows) => JSON.stringify(rows),
    (rows) => JSON.stringify(rows, null, 2),
    (rows) => JSON.stringify({ name: "[x", rows }, null, 1),
  ];
  const property = fc.asyncProperty(
    some(jsonRow),
    fc.constantFrom(...layouts),
    fc.constantFrom(...SAVED),
    async (rows, layout, save) => {
      expect(fieldsOf(await tableOf(save(layout(rows))))).toEqual(plain(rows));
    },
  );
  await fc.assert(property, SEEDED);
});

test("where the stream is cut changes neither rows nor lines", async () => {
  const read = (reader, content, size) => {
    async function* chunks() {
      for (let start = 0; start < content.length; start += size) yield content.slice(start, start + size);
    }
    return reader(chunks(), { name: "data", pacer: new Pacer(), room: { bytes: Infinity, rows: Infinity } });
  };
  const property = fc.asyncProperty(some(textRow), fc.integer({ min: 1, max: 9 }), async (rows, size) => {
    const array = await read(readJson, `// "a [\n${JSON.stringify({ rows }, null, 1)}`, size);
    expect(array.rows).toEqual(plain(rows).map((fields, index) => ({ line: 4 + 5 * index, fields })));
    for (const [reader, content] of [
      [readJsonLines, jsonLines(rows)],
      [readDelimited, delimited(rows, ",", false)],
    ]) {
      expect(await read(reader, content, size)).toEqual(await read(reader, content, content.length));
    }
  });
  await fc.assert(property, SEEDED);
});

test("a character or a CRLF that straddles two chunks is whole", async () => {
  for (const before of [1, 2, 3, 4, 5]) {
    const start = 'prompt,response\r\nq,"';
    const padding = "x".repeat(2 ** 20 - start.length - before);
    const { rows } = await tableOf(`${start}${padding}🙂\r\n!"\r\nr,s`);
    expect(rows.map(({ line, fields }) => [line, fields.response.slice(-4)])).toEqual([
      [2, "🙂\n!"],
      [4, "s"],
    ]);
  }
});

test("a damaged file gives rows or a MeritError, never a crash", async () => {
  const names = [
    "scored.csv",
    "scored-utf16.tsv",
    "scored.expected.jsonl",
    "scored-appended.jsonl.gz",
    "scored.xlsx",
    "nested-snappy.parquet",
    "nested-zstd.parquet",
  ];
  const files = names.map((name) => readFileSync(fixturePath(name)));
  files.push(
    Buffer.from(JSON.stringify({ rows: [{ prompt: ["a", { b: [1] }] }, { prompt: 'c"' }] }, null, 1)),
  );
  const edits = fc.array(
    fc.tuple(fc.nat(), fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('"[]{},\n')))),
    { minLength: 1, maxLength: 3 },
  );
  const property = fc.asyncProperty(fc.constantFrom(...files), edits, async (original, changes) => {
    const bytes = Uint8Array.from(original);
    for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
    const outcome = await tableOf(bytes).then(
      ({ rows }) => rows.length > 0,
      (error) => error.name === "DataError" || error,
    );
    expect(outcome).toBe(true);
  });
  await fc.assert(property, SEEDED);
});
