import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  answering,
  detect,
  examplesOf,
  errorsOf,
  file,
  fixture,
  load,
  printed,
  SEEDED,
  tableOf,
  user,
} from "./helpers.ts";

const promptsOf = ({ examples }) => examples.map(({ prompt }) => prompt[0].content);

describe("the first row", () => {
  test.each([
    ["Why?,Because.,Dunno.\nHow?,Slowly.,Eh.", ["In order"], ["Why?", "How?"]],
    ["cat,pet,rock\ndog,pet,tree", ["The first row is data", "In order"], ["cat", "dog"]],
    ["hi,hello,yes\nbye,ciao,no\nyo,hey,yes", ["In order"], ["hi", "bye", "yo"]],
    ["hi,hello,80%\nbye,ciao,20%", ["column 1", "column 2", "column 3"], ["hi", "bye"]],
    ["hi,answer,3\nbye,ciao,2", ["In order"], ["hi", "bye"]],
    ["Why?,,Dunno.\nHow?,Slowly.,Eh.\nWho?,Me.,Eh.", ["In order"], ["Why?", "How?", "Who?"]],
    ["Name birds\nSing", ["The first row is data"], ["Name birds", "Sing"]],
    ["What was asked?,What was said?\nhi,hello", ["The first row is a header", "In order"], ["hi"]],
    ["What was asked?,What was said?,How good was it?\nhi,hello,3", ["In order"], ["hi"]],
  ])("of %j is not lost to a guess", async (content, answers, prompts) => {
    expect(promptsOf(await answering(content, ...answers))).toEqual(prompts);
  });

  test("is what the mapping takes it for", async () => {
    const content = "Why not?,Because.\nhi,hello";
    expect(promptsOf(await load(content, "prompt=Why not?,response=Because."))).toEqual(["hi"]);
    expect(promptsOf(await load("cat,pet\nhi,hello", "prompt=column 1,response=column 2"))).toEqual([
      "cat",
      "hi",
    ]);
  });

  test("of a .txt file is a prompt, like every other line", async () => {
    const line = fc.constantFrom(
      "Sing",
      "Name a bird",
      "Well, hello",
      "Fix this: a; b",
      '"To be" means what',
      '"Open',
      "7",
    );
    const property = fc.asyncProperty(fc.array(line, { minLength: 1, maxLength: 6 }), async (rest) => {
      const lines = ["Hi, you", ...rest];
      fc.pre(rest.filter((text) => text === "7").length < 1 + rest.length / 2 - 0.5);
      expect(promptsOf(await load(file(lines.join("\r\n"), "ideas.txt")))).toEqual(lines);
    });
    await fc.assert(property, { ...SEEDED, numRuns: 60 });
  });

  test("of a .txt file may still name its columns", async () => {
    expect(promptsOf(await load(file("Prompt\nSing", "a.txt")))).toEqual(["Sing"]);
    expect(
      promptsOf(await answering(file("hi\thello\nbye\tciao", "a.txt"), "The first row is data", "In order")),
    ).toEqual(["hi", "bye"]);
  });
});

test("with a space after some separators, quoted cells stay whole", async () => {
  const cell = fc.constantFrom("a", "b, c", "d,e", 'say "f", ok', "g\n, h");
  const row = fc.tuple(cell, cell, fc.constantFrom("", " "), fc.constantFrom("", " "));
  const property = fc.asyncProperty(fc.array(row, { minLength: 1, maxLength: 4 }), async (rows) => {
    const quoted = (text) => (text === "a" ? text : `"${text.replaceAll('"', '""')}"`);
    const lines = rows.map(
      ([prompt, response, first, second]) => `${quoted(prompt)},${first}${quoted(response)},${second}1`,
    );
    expect(await examplesOf(["prompt, response, score", ...lines].join("\n"))).toEqual(
      rows.map(([prompt, response]) => ({ prompt: [user(prompt)], response, value: 1 })),
    );
  });
  await fc.assert(property, { ...SEEDED, numRuns: 60 });
});

test.each([
  "\ufeffprompt,chosen,rejected\nr,a,b",
  '\ufeff"prompt","chosen","rejected"\nr,a,b',
  "Prompt, Chosen ,REJECTED\nr,a,b",
  "prompt,rejected,chosen\nr,b,a",
  "id,prompt,chosen,rejected\n7,r,a,b",
])("the header of a second file is set aside, and orders its rows: %j", async (second) => {
  const dataset = await load(`prompt,chosen,rejected\nq,a,b\n${second}`);
  expect(printed(dataset)).toEqual(
    ["q", "r"].map((text) => ({ prompt: [user(text)], chosen: "a", rejected: "b" })),
  );
  expect(errorsOf(dataset)).toEqual([[3, "repeats the header"]]);
});

describe("a workbook", () => {
  test.each(["formats.xlsx", "formats-1904.xlsx"])(
    "%s gives texts as shown and labels as stored",
    async (name) => {
      const shown = [
        "09:05",
        "1999-12-31",
        "29 Feb 2024 6:30 PM",
        "26:00",
        "12.5%",
        "$1,234.50",
        "00042",
        "3/4",
        "TRUE",
        "3.14159",
      ];
      expect((await load(fixture(name))).examples).toMatchObject(
        shown.map((response) => ({ response, value: 0.756 })),
      );
    },
  );

  test("is asked about if a sheet of unknown names could be the data", async () => {
    const dataset = await answering(fixture("scoring-key.xlsx"), "Chats", "In order");
    expect(dataset.examples).toMatchObject(
      [1, 2].map((n) => ({ response: `Box ${n} is on its way.`, value: n })),
    );
    expect(dataset.unused).toEqual([]);
  });

  test("names the sheets that cannot be, and reads one if told to", async () => {
    const { table, question } = await detect(fixture("side-sheets.xlsx"));
    expect([question, table.rows.length, table.files[0].leftOut]).toEqual([
      undefined,
      2,
      ["Levels", "Later"],
    ]);
    expect(promptsOf(await load(fixture("side-sheets.xlsx"), "parts=Later,prompt=Ideas"))).toEqual([
      "Ask about tea",
    ]);
  });
});

test("a JSON list of unknown names is asked about if it could be the data", async () => {
  const content = JSON.stringify({
    key: [{ score: 1, means: "Rude" }],
    chats: [{ guest: "hi", host: "hello", mark: 1 }],
  });
  expect(promptsOf(await answering(content, "chats", "In order"))).toEqual(["hi"]);
});

test.each([
  { x: { prompt: "FIRST", tags: ["a", "b"] }, y: { prompt: "SECOND" } },
  { prompt: ["FIRST", "SECOND"] },
  { prompt: { 0: "FIRST", 1: "SECOND" } },
  { columns: ["prompt"], data: [["FIRST"], ["SECOND"]] },
])("a row of %j has the line that an editor shows", async (value) => {
  const lines = JSON.stringify(value, null, 1).split("\n");
  const opensAbove = Number("x" in value || "data" in value);
  const expected = ["FIRST", "SECOND"].map(
    (text) => lines.findIndex((line) => line.includes(text)) + 1 - opensAbove,
  );
  expect((await tableOf(lines.join("\n"))).rows.map(({ line }) => line)).toEqual(expected);
});

describe("the encoding", () => {
  // The bytes are from Python's codecs.
  const CYRILLIC = [
    "Привет, как у тебя дела сегодня",
    "cff0e8e2e5f22c20eae0ea20f320f2e5e1ff20e4e5ebe020f1e5e3eee4edff",
  ];
  const JAPANESE = [
    "こんにちは、今日は元気ですか",
    "82b182f182c982bf82cd81418da193fa82cd8cb38b4382c582b782a9",
  ];
  const saved = (hex, before = "") =>
    Buffer.concat([Buffer.from(`prompt\n${before}`), Buffer.from(hex, "hex"), Buffer.from("\n")]);

  test.each([
    [...CYRILLIC, "Windows-1251"],
    [...JAPANESE, "SHIFT_JIS"],
  ])("of %s is detected and named", async (text, hex, name) => {
    const dataset = await load(saved(hex));
    expect([promptsOf(dataset), dataset.table.files[0].notes]).toEqual([
      [text],
      [expect.stringContaining(name)],
    ]);
  });

  test("is detected where the first letter that tells comes late", async () => {
    const before = `${"x".repeat(2 ** 18)}\n`.repeat(5);
    for (const hex of ["636166e92021", "636166c3a92021"])
      expect(promptsOf(await load(saved(hex, before))).at(-1)).toBe("café !");
  });

  test("is UTF-8 for English with one accent", async () => {
    const text = "It was the café on the corner of the street and the other one in the morning";
    expect(promptsOf(await load(`prompt\n${text}\n`))).toEqual([text]);
  });

  test("that is given is used", async () => {
    expect(promptsOf(await load({ ...file(saved("e9")), encoding: "cp1251" }))).toEqual(["й"]);
    await expect(load({ ...file("prompt\nq"), encoding: "klingon" })).rejects.toThrow(
      'the encoding "klingon"',
    );
  });
});
