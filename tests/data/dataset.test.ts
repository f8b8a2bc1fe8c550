import { expect, test } from "vitest";
import { buildDataset } from "../../src/data/dataset.ts";
import { examplesFile, setAsideFile } from "../../src/data/export-rows.ts";
import { decimalMarkOf, numberOf } from "../../src/data/numbers.ts";
import { assistant, errorsOf, jsonLines, load, parseLines, tableOf, user } from "./helpers.ts";

const scoredRows = (scores) => scores.map((score) => ({ prompt: "q", response: "a", score }));

test.each([
  [" 12 ", 12],
  ["1e-3", 0.001],
  ["+.5", 0.5],
  ["−3", -3],
  ["１２", 12],
  ["12,5", 12.5],
  ["0,125", 0.125],
  ["1,234.5", 1234.5],
  ["1.234,5", 1234.5],
  ["1\u00a0234,5", 1234.5],
  ["1,234,567", 1234567],
])("%j is %d", (text, value) => {
  expect(numberOf(text)).toBe(value);
});

test.each([
  [["1.234", "2"], "."],
  [["1,234", "2,5"], ","],
  [["1,234", "1,234.5"], "."],
  [["1.234", "1.234,5"], ","],
  [["1,234", "2.5"], undefined],
  [["1.234", "2,5"], undefined],
])("the decimal mark of %j is %j", (cells, mark) => {
  expect(decimalMarkOf(cells)).toBe(mark);
});

test("a label that is empty or no number is never 0", async () => {
  const labels = [
    "",
    " ",
    null,
    undefined,
    "n/a",
    "NaN",
    "Infinity",
    "0x10",
    "3-4",
    "12 apples",
    "1e999",
    1e39,
    [],
    [1],
    {},
  ];
  const dataset = await load(
    `${jsonLines(scoredRows([0, ...labels]))}{"prompt": "q", "response": "a", "score": NaN}`,
  );
  expect(dataset.examples.map(({ value }) => value)).toEqual([0]);
  expect(dataset.setAside.map(({ cause }) => cause)).toEqual(Array(labels.length + 1).fill("label"));
});

test("a number in doubt is set aside until the decimal mark is given", async () => {
  const table = await tableOf(scoredRows(["1,234", "7"]));
  const mapping = {
    kind: "scored",
    prompt: ["prompt"],
    response: "response",
    value: [{ column: "score", weight: 1 }],
  };
  const values = async (decimal) =>
    (await buildDataset(table, { ...mapping, decimal })).examples.map(({ value }) => value);
  expect([await values(undefined), await values("."), await values(",")]).toEqual([
    [7],
    [1234, 7],
    [1.234, 7],
  ]);
});

test("duplicates, identical sides and empty responses are kept, with their text as it is", async () => {
  const rows = [
    ["a", "b"],
    ["a", "b"],
    ["a", "a"],
    ["", " b\r\n"],
    ["q too", "q also"],
  ].map(([chosen, rejected]) => ({ prompt: "q", chosen, rejected }));
  const { examples } = await load(JSON.stringify(rows));
  expect(examples).toEqual(rows.map((row) => ({ ...row, kind: "pair", prompt: [user("q")] })));
});

test("each fault in a conversation has its reason", async () => {
  const good = [user("q"), assistant("a")];
  const sides = [
    good,
    good,
    good,
    good,
    good,
    [user("other"), assistant("b")],
    [user("q")],
    [user("q"), assistant(null)],
    [user([{ type: "image" }]), assistant("b")],
  ];
  expect(errorsOf(await load(sides.map((rejected) => ({ chosen: good, rejected }))))).toEqual([
    [6, '"chosen" and "rejected" differ before their last turn'],
    [7, 'no response: "rejected" does not end with an assistant turn'],
    [8, 'a turn in "rejected" has no text'],
    [9, 'a turn in "rejected" holds something other than text'],
  ]);
});

test("a role is read as people type it, and a list that is not messages is never read as text", async () => {
  const prompts = [
    [{ role: " Ｕｓｅｒ.", content: "q" }],
    [{ role: "user" }],
    [{ role: "user" }, user("q")],
    ["q", "r"],
  ];
  const dataset = await load(prompts.map((prompt) => ({ prompt, response: "a" })));
  expect(dataset.examples.map(({ prompt }) => prompt)).toEqual([[user("q")]]);
  expect(errorsOf(dataset)).toEqual([
    [2, expect.stringContaining("is a list")],
    [3, expect.stringContaining("has no text")],
    [4, expect.stringContaining("is a list")],
  ]);
});

test("the most votes win; an empty vote abstains", async () => {
  const votes = [
    [1, 1, 2],
    [2, "", null],
    [1, 2, 0],
    [0, 0, 1],
    [1, 2, ""],
    ["", "", ""],
    [2, 2, "maybe"],
  ];
  const dataset = await load(
    votes.map(([rater1, rater2, rater3]) => ({
      prompt: "q",
      response1: "x",
      response2: "y",
      rater1,
      rater2,
      rater3,
    })),
  );
  expect(dataset.examples.map(({ chosen }) => chosen)).toEqual(["x", "y"]);
  expect(dataset.setAside.map(({ cause }) => cause)).toEqual(["tie", "tie", "tie", "label", "label"]);
});

test("for scoring, labels are optional and every row has an outcome in order", async () => {
  const content = `${jsonLines([...scoredRows([1, ""]), { prompt: "q" }])}{broken\n${jsonLines(scoredRows(["n/a"]))}`;
  const { outcomes, examples } = await load(content, undefined, { labelsOptional: true });
  expect(outcomes.map((outcome) => outcome.cause ?? examples[outcome.example].kind)).toEqual([
    "scored",
    "demonstration",
    "text",
    "unreadable",
    "demonstration",
  ]);
  for (const row of [
    { prompt: "q", response: "a", warmth: 1, wit: 2 },
    { prompt: "q", response_a: "a", response_b: "b" },
  ]) {
    expect((await load([row], undefined, { labelsOptional: true })).examples).toHaveLength(1);
  }
});

test("an incomplete mapping says what it lacks", async () => {
  const table = await tableOf(scoredRows([1]));
  await expect(buildDataset(table, { kind: "pair", prompt: ["prompt"], chosen: "response" })).rejects.toThrow(
    "each of the two",
  );
  await expect(
    buildDataset(table, { kind: "scored", prompt: ["prompt"], response: "response" }),
  ).rejects.toThrow("a label column");
});

test("set-aside rows download whole, with place and reason, and read again once mended", async () => {
  const dataset = await load(`${jsonLines(scoredRows([1, "=high"]))}{broken`);
  const text = await setAsideFile(dataset).text();
  expect(parseLines(text)).toEqual([
    {
      ...scoredRows(["=high"])[0],
      set_aside: { version: 1, file: "data", line: 2, reason: '"=high" in "score" is not a number' },
    },
    {
      set_aside: {
        version: 1,
        file: "data",
        line: 3,
        reason: expect.stringContaining("JSON"),
        text: "{broken",
      },
    },
  ]);
  expect((await load(text.replace("=high", "5"))).examples).toMatchObject([{ response: "a", value: 5 }]);
});

test("exported examples read back as themselves", async () => {
  const { examples } = await load([{ system: "s", prompt: "q", chosen: "a", rejected: "b", margin: 2 }]);
  expect((await load(await examplesFile(examples).text())).examples).toEqual(examples);
});
