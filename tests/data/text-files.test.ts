import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import {
  detect,
  examplesOf,
  expectedLines,
  errorsOf,
  file,
  fixture,
  jsonLines,
  load,
  tableOf,
  user,
} from "./helpers.ts";

const ROWS = [
  { prompt: "Café, “please”?", response: "Two\nlines", score: 12.5 },
  { prompt: "How much; in €?", response: 'Say "ten"', score: -3 },
  { prompt: "Deal?", response: "No", score: 0 },
];
const CLEAN = ROWS.map(({ prompt, response, score }) => ({ prompt: [user(prompt)], response, value: score }));
const BODY = '"Café, “please”?","Two\nlines",12.5\nHow much; in €?,"Say ""ten""",-3\nDeal?,No,0\n';
const CSV = `prompt,response,score\n${BODY}`;
const JSONL = jsonLines(ROWS);
const PRETTY = JSON.stringify(ROWS, null, 2);
const column = (name) => ROWS.map((row) => row[name]);
const windows1252 = (text) =>
  Uint8Array.from(
    text,
    (letter: string) => ({ "“": 0x93, "”": 0x94, "€": 0x80 })[letter] ?? letter.charCodeAt(0),
  );

describe.each(Object.entries({ CSV, JSONL, PRETTY }))("%s reads the same", (_, text) => {
  test.each(
    Object.entries({
      "as it is": text,
      "with a BOM": `\ufeff${text}`,
      "with CRLF": text.replaceAll("\n", "\r\n"),
      "with CR": text.replaceAll("\n", "\r"),
      "without a last line end": text.trimEnd(),
      "between blank lines": `\n \n${text}\n\n  \n`,
      "in a Markdown fence": `\`\`\`text\n${text}\n\`\`\`\n`,
      "in UTF-16LE": Buffer.from(`\ufeff${text}`, "utf16le"),
      "in UTF-16BE": Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
      "in UTF-16 without a BOM, if that is said": {
        ...file(Buffer.from(text, "utf16le")),
        encoding: "utf-16le",
      },
      "in Windows-1252": windows1252(text),
      "in gzip": gzipSync(text),
      "in gzip of Windows-1252": gzipSync(windows1252(text)),
    }),
  )("%s", async (_, content) => {
    expect(await examplesOf(content)).toEqual(CLEAN);
  });
});

test.each(
  Object.entries({
    "semicolons and decimal commas":
      'prompt;response;score\nCafé, “please”?;"Two\nlines";12,5\n"How much; in €?";"Say ""ten""";-3\nDeal?;No;0',
    "header case and spaces": ` Prompt ,RESPONSE ,Score\n${BODY}`,
    "a title": `Ratings, round two\n\n${CSV}`,
    "a padded title and export details": `Ratings,,\nExported:,today,\n,,\n${CSV}`,
    "group names above the header": `Text,Text,Label\n${CSV}`,
    "Excel's sep line": `sep=,\n${CSV}`,
    "rows of separators": `${CSV},,\n,,\n`,
    "a space after each comma":
      'prompt, response, score\n"Café, “please”?", "Two\nlines", 12.5\nHow much; in €?, "Say ""ten""", -3\nDeal?,No,0',
    "pandas' index column":
      ',prompt,response,score\n0,"Café, “please”?","Two\nlines",12.5\n1,How much; in €?,"Say ""ten""",-3\n2,Deal?,No,0',
    "numbers as strings": jsonLines(ROWS.map((row) => ({ ...row, score: ` ${row.score} ` }))),
    "a wrapping object": JSON.stringify({ version: 2, tags: ["a"], data: ROWS }),
    "a wrapping object, indented": JSON.stringify({ info: { name: "x" }, result: { rows: ROWS } }, null, 1),
    "a wrapper with other lists": JSON.stringify({ authors: [{ name: "a script" }], rows: ROWS }),
    "an object keyed by id": JSON.stringify({ x1: ROWS[0], x2: ROWS[1], x3: ROWS[2] }),
    "lists by column": JSON.stringify({
      prompt: column("prompt"),
      response: column("response"),
      score: column("score"),
    }),
    "pandas' columns": JSON.stringify({
      prompt: { ...column("prompt") },
      response: { ...column("response") },
      score: { ...column("score") },
    }),
    "pandas' split": JSON.stringify({
      columns: Object.keys(ROWS[0]),
      index: [0, 1, 2],
      data: ROWS.map(Object.values),
    }),
    "indented objects one after another": ROWS.map((row) => JSON.stringify(row, null, 2)).join("\n"),
    "two arrays one after another": `${JSON.stringify(ROWS.slice(0, 1))}\n${JSON.stringify(ROWS.slice(1))}`,
    "trailing commas and comments": `// it's "data"\n${PRETTY.replace(/0\n {2}\}/, "0, // last ]\n  },")}`,
    "lines that end in commas": JSONL.replaceAll("}\n", "},\n"),
    "NaN in another column": JSONL.replaceAll("{", '{"weight_id": NaN, '),
  }),
)("%s gives the clean file's examples", async (_, content) => {
  const dataset = await load(content);
  expect(dataset.setAside).toEqual([]);
  expect(dataset.examples).toMatchObject(CLEAN);
});

test.each(["scored.csv", "scored-utf16.tsv", "scored-repr.csv", "scored-appended.jsonl.gz", "scored.xlsx"])(
  "%s, written by Python",
  async (name) => {
    expect(await examplesOf(fixture(name))).toEqual(expectedLines("scored.expected.jsonl"));
  },
);

describe("quotes", () => {
  test("bare ones in a TSV are text, and swallow no row", async () => {
    const cells = [
      ['"Hello', "a"],
      ['bye"', 'a 5" nail'],
      ['"Whole"', '"Hi," she said'],
    ];
    const examples = await examplesOf(["prompt\tresponse", ...cells.map((row) => row.join("\t"))].join("\n"));
    expect(examples).toEqual(cells.map(([prompt, response]) => ({ prompt: [user(prompt)], response })));
  });

  test("an unclosed one in a CSV costs its own line only", async () => {
    const dataset = await load('prompt,response\na,"open\nb,fine\nc,"also, fine"\nd,"cut');
    expect(dataset.examples.map(({ response }) => response)).toEqual(["fine", "also, fine"]);
    expect(errorsOf(dataset)).toEqual([2, 5].map((line) => [line, expect.stringContaining("not closed")]));
  });

  test("in a file of one column, commas are text", async () => {
    const examples = await examplesOf('prompt\nWell, hi\nOne, two, three\n"Quoted, too"');
    expect(examples.map(({ prompt }) => prompt[0].content)).toEqual([
      "Well, hi",
      "One, two, three",
      "Quoted, too",
    ]);
  });
});

describe("bad rows", () => {
  test("in a CSV have the line where they start", async () => {
    const dataset = await load(`${CSV}\na,b,1,5\nprompt,response,score\nc\nd,e,\nTotal,,9.5\n`);
    expect(dataset.examples).toHaveLength(3);
    expect(errorsOf(dataset)).toEqual([
      [7, expect.stringContaining("4 cells under a header of 3")],
      [8, "repeats the header"],
      [9, 'no response in "response"'],
      [10, 'no label in "score"'],
      [11, "a row of totals"],
    ]);
  });

  test("in JSON Lines spoil no other, even the first", async () => {
    const dataset = await load(`{"prompt": "cut\n${JSONL}\n7\n{"prompt": "a", "resp`);
    expect(dataset.examples).toHaveLength(3);
    expect(errorsOf(dataset)).toEqual([
      [1, expect.stringContaining("not valid JSON")],
      [6, "expected an object, found 7"],
      [7, expect.stringContaining("not valid JSON")],
    ]);
  });

  test("in a JSON array spoil no other", async () => {
    const dataset = await load(PRETTY.replace('\\"ten', '"ten').replace("\n]", ",\n  null\n]"));
    expect(dataset.examples.map(({ value }) => value)).toEqual([12.5, 0]);
    expect(errorsOf(dataset)).toEqual([
      [7, expect.stringContaining("not valid JSON")],
      [17, "expected an object, found null"],
    ]);
  });

  test("one bad byte costs a UTF-8 file one row", async () => {
    const damaged = (text) => Buffer.concat([Buffer.from(text), Buffer.from("caf\xe9,b,1\n", "latin1")]);
    const dataset = await load(damaged(CSV + BODY + BODY));
    expect(dataset.examples).toMatchObject([...CLEAN, ...CLEAN, ...CLEAN]);
    expect(errorsOf(dataset)).toEqual([[14, "holds bytes that are not UTF-8"]]);
    expect((await load({ ...file(damaged(CSV)), encoding: "utf-8" })).examples).toMatchObject(CLEAN);
  });
});

test.each(["Señor Muñoz", "São João", "smørrebrød på bordet", "déjà vu à Noël"])(
  "a short Western file keeps %s, and shows the guess",
  async (response) => {
    const { table, examples } = await load(windows1252(`prompt,response\np,${response}\n`));
    expect(examples).toMatchObject([{ response }]);
    expect(table.files[0].notes).toEqual([`taken for Windows-1252, as in "${response.split(" ")[0]}"`]);
  },
);

test("U+2028, U+0085 and U+FFFD are text", async () => {
  const response = "a\u2028b\u0085c\ufffd";
  for (const content of [
    jsonLines([
      { prompt: "p", response },
      { prompt: "p", response },
    ]),
    `prompt,response\np,${response}\np,${response}`,
  ]) {
    expect((await examplesOf(content)).map((example) => example.response)).toEqual([response, response]);
  }
});

test("a file without a header keeps its first row", async () => {
  expect(await examplesOf(BODY, "prompt=column 1,response=column 2,value=column 3")).toEqual(CLEAN);
});

test("a row that happens to hold column names is not taken for the header", async () => {
  const table = await tableOf("word,gloss,kind\ncat,pet,noun\ndog,pet,noun\nquestion,answer,noun\n");
  expect(table.rows.map(({ fields }) => fields.word)).toEqual(["cat", "dog", "question"]);
});

test("a file of one object is one row, even if it holds a list", async () => {
  const row = { instruction: "Add", instances: [{ input: "1 1", output: "2" }] };
  expect(await examplesOf(JSON.stringify(row, null, 2))).toEqual([
    { prompt: [user("Add\n\n1 1")], response: "2" },
  ]);
  expect(await examplesOf(JSON.stringify({ prompt: [user("Hi")] }))).toEqual([{ prompt: [user("Hi")] }]);
});

test("an object with two lists of rows gets a question", async () => {
  const content = JSON.stringify({ train: ROWS.slice(0, 2), test: ROWS.slice(2) });
  const { question } = await detect(content);
  expect(question.choices.map(({ label }) => label)).toEqual(["train", "test", "All of them"]);
  expect(await examplesOf(content, "parts=test")).toEqual(CLEAN.slice(2));
});

test.each([
  ["", /is empty/],
  [" \n", /has no rows/],
  ["prompt,response\n", /has no rows/],
  ["[]", /has no rows/],
  [PRETTY.slice(0, -30), /line 12: the JSON that starts here never ends/],
  [`{"a" 1, "rows": ${PRETTY}}`, /line 1: the object that starts here is not valid JSON/],
  [gzipSync(JSONL).subarray(0, 60), /gzip: it is cut off or damaged/],
  [Buffer.from(CSV, "utf16le"), /does not read as text.*--encoding/],
  [Uint8Array.of(0xff, 0xfe, 0, 0, 0x61, 0, 0, 0), /cannot read the encoding "UTF-32LE"/],
  ["version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", /Git LFS pointer/],
  ["<!DOCTYPE html><title>data.csv</title>", /web page/],
  [Uint8Array.of(0xd0, 0xcf, 0x11, 0xe0, 1), /\.xls or password-protected/],
  [gzipSync(`${"data.csv".padEnd(257, "\0")}ustar`), /tar archive/],
])("a file that cannot be read is refused with the cause (%#)", async (content, message) => {
  await expect(tableOf(file(content))).rejects.toMatchObject({
    name: "DataError",
    message: expect.stringMatching(message),
  });
});
